import sys
import threading

import pytest
from distributed import Client
from support import cli, dask_cluster, free_port, same_figures, train, until

from fraudsieve import InputError, StorageError, flows

# Hides the package from a worker, as if it had been started in another environment.
BARE_WORKER = """
import importlib.metadata as metadata, dask.__main__
metadata.distribution = lambda name, real=metadata.distribution: real(name.replace("fraudsieve", "not-installed"))
dask.__main__.main()
"""


def test_a_shared_cluster_gives_the_local_result_even_if_a_worker_is_killed(tmp_path):
    data = flows.generate(tmp_path / "data", 600_000, rows_per_file=50_000)["data"]["path"]
    local = train(data, tmp_path / "local", tuning__enabled=True)
    with dask_cluster(tmp_path) as (address, workers), Client(address, set_as_default=False) as client:

        def kill_one_in_mid_run():
            until(lambda: client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 30)
            until(lambda: all(client.processing().values()))
            workers[0].kill()

        killer = threading.Thread(target=kill_one_in_mid_run, daemon=True)
        killer.start()
        shared = train(data, tmp_path / "shared", tuning__enabled=True, cluster={"scheduler": address, "workers": 2})
        assert workers[0].poll() is not None
        same_figures(shared, local)

        threading.Timer(1.5, workers[1].kill).start()
        with pytest.raises(StorageError, match="no worker"):
            flows.generate(tmp_path / "endless", 10**9, settings={"cluster": {"scheduler": address, "wait": 2}})


def test_a_missing_scheduler_or_package_is_named_at_the_start(tmp_path):
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        flows.generate(tmp_path, 10, settings={"cluster": {"scheduler": f"tcp://127.0.0.1:{free_port()}", "wait": 1}})
    with dask_cluster(tmp_path, 1, worker_command=(sys.executable, "-c", BARE_WORKER, "worker")) as (address, _):
        done = cli("generate", tmp_path / "data", "--scheduler", address)
    assert (done.returncode, "does not have fraudsieve installed" in done.stderr) == (2, True)
