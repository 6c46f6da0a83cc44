"""Runs that are killed or run out of space leave a store that works."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import BIN, cli, quick_flags, train, transactions, write

import fraudsieve

FRAME = transactions()


@pytest.mark.parametrize("storage", ["disk", "s3"])
def test_runs_killed_at_every_stage_and_every_write(storage, request, tmp_path):
    env = request.getfixturevalue("minio").env if storage == "s3" else {}
    root = "s3://fraud/killed" if storage == "s3" else tmp_path
    command = [sys.executable, Path(__file__).with_name("killing.py"), write(FRAME, tmp_path / "data", 2), root]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-3000:]
    assert int(done.stdout) >= (20 if storage == "disk" else 6)


def test_a_disk_that_fills_during_a_write(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root on Linux")
    try:
        data = write(FRAME, tmp_path / "data")
        first = train(data, disk / "runs")["run"]["id"]
        free = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - 20_000))
        commands = [
            ("train", data, "--out", disk / "runs", "--seed", 1, *quick_flags()),
            ("score", data, "--model", disk / "runs", "--out", disk / "scores"),
        ]
        for done in (cli(*command) for command in commands):
            assert (done.returncode, "No space left" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
        assert sorted(path.name for path in (disk / "runs").iterdir()) == [first, "index.html", "promotions"]
        assert len(fraudsieve.load_model(disk / "runs").score(FRAME)) == len(FRAME)
        (disk / "filler").unlink()
        assert [cli(*command).returncode for command in commands] == [0, 0]
        assert len(json.loads(cli("runs", disk / "runs", "--json").stdout)) == 2
        assert len(pd.read_parquet(disk / "scores")) == len(FRAME)
    finally:
        subprocess.run(["umount", disk], check=True)


def test_sigterm_stops_a_run_cleanly(tmp_path):
    command = [BIN / "fraudsieve", "train", write(FRAME, tmp_path / "data"), "--out", tmp_path / "runs"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert "load" in run.stderr.readline()
        run.send_signal(signal.SIGTERM)
        assert "Traceback" not in run.communicate(timeout=30)[1]
    assert run.returncode == 143
    assert not (tmp_path / "runs").exists()
