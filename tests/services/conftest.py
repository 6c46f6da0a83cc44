import secrets
from contextlib import ExitStack
from dataclasses import dataclass, field

import httpx
import pytest
import s3fs
from support import BIN, free_port, program, running, until


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@dataclass
class Minio:
    folder: object
    port: int = field(default_factory=free_port)
    secret: str = field(default_factory=lambda: secrets.token_hex(16))
    stack: ExitStack = field(default_factory=ExitStack)

    @property
    def env(self):
        endpoint = f"http://127.0.0.1:{self.port}"
        return {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": self.secret, "AWS_ENDPOINT_URL": endpoint}

    @property
    def files(self):
        endpoint = self.env["AWS_ENDPOINT_URL"]
        return s3fs.S3FileSystem(key="tester", secret=self.secret, endpoint_url=endpoint, use_listings_cache=False)

    def start(self):
        env = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": self.secret, "HOME": str(self.folder)}
        env |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
        command = [program("minio"), "server", self.folder / "objects", "--address", f"127.0.0.1:{self.port}"]
        self.process = self.stack.enter_context(running(command, self.folder / "minio.log", env))
        until(lambda: answers(f"{self.env['AWS_ENDPOINT_URL']}/minio/health/cluster"))


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    with server.stack:
        server.start()
        server.files.mkdir("fraud")
        yield server


@pytest.fixture(scope="module")
def prefect_api(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prefect"), free_port()
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    with running(command, folder / "server.log", {"PREFECT_HOME": str(folder)}):
        until(lambda: answers(f"http://127.0.0.1:{port}/api/health"))
        yield f"http://127.0.0.1:{port}/api"
