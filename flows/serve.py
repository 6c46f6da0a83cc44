"""Runs training and scoring on schedules, with a Prefect server of its own if none is configured."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import prefect
import tenacity
from prefect import settings as prefect_settings
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

from fraudsieve.errors import InputError, StorageError, quoted
from fraudsieve.flows.job import Overrides, configure, required
from fraudsieve.flows.score import score
from fraudsieve.flows.tracked import require_server
from fraudsieve.flows.train import train
from fraudsieve.settings import Schedule, Settings
from fraudsieve.tasks import progress
from fraudsieve.tasks.listing import list_data
from fraudsieve.tasks.storage import Location


def serve(config: str | None = None, settings: Overrides = None) -> None:
    """Serve the schedules in the settings until the process is stopped."""
    resolved = configure(config, settings, {}, base={"score.only_new": True})
    deployments = list(_deployments(resolved))
    if not deployments:
        raise InputError(
            "nothing is scheduled; pass --cron or --interval for training, or --score-cron or --score-interval"
        )
    with _server(resolved.schedule.port):
        progress.tell(f"Serving {len(deployments)} schedule(s) through {prefect_settings.PREFECT_API_URL.value()}")
        prefect.serve(*deployments, print_starting_message=False, query_seconds=3)


def _deployments(settings: Settings) -> Iterator[Any]:
    # Each run takes its window from its own scheduled time.
    parameters = settings.model_dump(mode="json", exclude={"window": {"as_of"}, "schedule": True})
    if schedule := _schedule(settings.schedule.train):
        list_data(required(settings.paths.data, "the training data as paths.data in the settings"))
        Location(settings.paths.store).require_writable()
        # Every window is trained in its turn.
        yield _deployment(train, settings, schedule, parameters, ConcurrencyLimitStrategy.ENQUEUE)
    if schedule := _schedule(settings.schedule.score):
        paths = {
            "data": settings.score.data,
            "out": settings.score.out,
            "model": settings.score.model or settings.paths.store,
        }
        paths = {name: Location.of(required(path, f"score.{name} in the settings")).url for name, path in paths.items()}
        Location.of(str(paths["out"])).require_writable()
        # A scoring run that finds another under way can be dropped: the next one takes up its files.
        yield _deployment(
            score,
            settings,
            schedule,
            parameters | {"score": parameters["score"] | paths},
            ConcurrencyLimitStrategy.CANCEL_NEW,
        )


def _deployment(
    flow: Any, settings: Settings, schedule: Any, parameters: dict[str, Any], clash: ConcurrencyLimitStrategy
) -> Any:
    return flow.to_deployment(
        settings.schedule.name,
        schedule=schedule,
        parameters={"settings": parameters},
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=clash),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _schedule(when: Schedule) -> Any:
    try:
        if when.cron:
            CronSchedule(cron=when.cron, timezone=when.timezone)
            return Cron(when.cron, timezone=when.timezone)
        if when.interval:
            IntervalSchedule(interval=timedelta(seconds=when.interval), timezone=when.timezone)
            return Interval(when.interval, timezone=when.timezone)
    except ValueError:
        raise InputError(
            f"{quoted(when.cron or when.interval)} in {quoted(when.timezone)} is no schedule; give five cron fields, "
            "such as '0 2 * * *', and a time zone such as Europe/Brussels"
        ) from None
    return None


@contextmanager
def _server(port: int) -> Iterator[None]:
    if prefect_settings.PREFECT_API_URL.value():
        require_server()
        yield
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise InputError(
            f"port {port} is taken; set PREFECT_API_URL to use a server there, or pick another with --port"
        ) from None
    origin = f"http://127.0.0.1:{port}"
    # By default the server would answer any web page that the user has open.
    environment = {"PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin, **os.environ}
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    # In a session of its own, so that Ctrl-C stops the runner first, while the server can still hear from it.
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True) as server:
        try:
            with prefect_settings.temporary_settings({prefect_settings.PREFECT_API_URL: f"{origin}/api"}):
                _await_server(server)
                yield
        finally:
            server.terminate()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(StorageError),
    stop=tenacity.stop_after_delay(180),
    wait=tenacity.wait_fixed(0.5),
    reraise=True,
)
def _await_server(server: subprocess.Popen[bytes]) -> None:
    if server.poll() is not None:
        raise InputError("the Prefect server did not start; `prefect server start` shows why")
    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise StorageError("the Prefect server did not answer within three minutes")
