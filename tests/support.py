"""Data and shortcuts that many tests share."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fraudsieve import flows

BIN = Path(sys.executable).parent
QUICK = {"tuning.enabled": False, "model.centres": 32}
FIGURES = ("rows", "frauds", "average_precision", "roc_auc", "threshold", "tp", "fp")


def transactions(rows=3000, seed=0, fraud_rate=0.05):
    """Hourly rows whose frauds overlap with the rest. Every number has few digits, so that text holds it exactly."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < fraud_rate
    return pd.DataFrame(
        {
            "Time": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows), "h"),
            "Amount": rng.lognormal(4 + fraud, 1.3).round(2),
            "speed": rng.normal(1.5 * fraud).round(4),
            "distance": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(-1.5 * fraud).round(4)),
            "tries": rng.poisson(1 + fraud),
            "abroad": rng.random(rows) < 0.1 + 0.3 * fraud,
            "channel": np.where(rng.random(rows) < 0.2 + 0.4 * fraud, "web", rng.choice(["shop", "café", None], rows)),
            "Class": fraud.astype(int),
        }
    ).astype({"channel": "str"})


def write(frame, path, files=1):
    path.mkdir(parents=True, exist_ok=True)
    for n, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(path / f"part-{n:03}.parquet", index=False)
    return path


def train(data, store, test=None, **settings):
    """Settings are written with two underscores for the dot."""
    return flows.train(data, store, test, settings=QUICK | dotted(settings))


def dotted(settings):
    return {name.replace("__", "."): value for name, value in settings.items()}


def figures(metrics):
    return pytest.approx({name: metrics["test"][name] for name in FIGURES}, abs=5e-4)


def same_figures(one, other):
    assert {name: one["test"][name] for name in FIGURES} == figures(other)


def codes(metrics):
    return {finding["code"]: finding for finding in metrics["findings"]}


def uses(metrics):
    return {column["name"]: column["use"] for column in metrics["columns"]}


def cli(*arguments, env=None, cwd=None):
    command = [BIN / "fraudsieve", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd, timeout=300)


def quick_flags():
    return [f"--set={name}={value}" for name, value in QUICK.items()]


def program(name):
    """A program that CI installs, and that tests elsewhere do without."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not on PATH")
    pytest.skip(f"{name} is not on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=120):
    """Waits for the condition to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, env=None, cwd=None):
    with open(log, "ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=os.environ | (env or {}), cwd=cwd
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(40)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def dask_cluster(folder, workers=2, env=None, worker_command=(BIN / "dask", "worker")):
    """A scheduler and workers as separate processes. Yields its address and the workers."""
    port, loopback = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(running([BIN / "dask", "scheduler", "--port", port, *loopback], folder / "scheduler.log"))
        until(lambda: listening(port))
        command = [*worker_command, address, "--nthreads", 1, "--no-nanny", *loopback]
        yield address, [stack.enter_context(running(command, folder / "workers.log", env)) for _ in range(workers)]
