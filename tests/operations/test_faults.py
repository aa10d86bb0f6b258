"""A seeded campaign against a run on a real cluster and S3 server. Each case must end in the clean run's result.

GRAPHGRAM_KILLS is how often the driver is killed: 20 in `make faults`. Damaged tiles are in test_integrity.py.
"""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import graphgram
from graphgram.store.manifest import STAGES
from graphgram.store.objects import Objects
from graphgram.support import remote
from running import COMMAND, QUICK, cli, everything, flags, run, wait_until
from services import Cluster, execute, need_root

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("GRAPHGRAM_KILLS", "3"))
SETTINGS = {"gram.tile": 6, "source.shard_size": 7}


@pytest.fixture(scope="module")
def clean(source, tmp_path_factory):
    return everything(run(source, tmp_path_factory.mktemp("clean"), SETTINGS))


@pytest.fixture(scope="module")
def seconds(minio_server, cluster, source):
    """Of each stage."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in minio_server.client.items():
            patch.setenv(name, value)
        return run(source, minio_server.place(), SETTINGS | cluster.settings).summary()["last_run"][
            "seconds"
        ]


@contextmanager
def driving(source, store, settings):
    command = [
        *COMMAND,
        "run",
        source,
        "--store",
        store,
        "--log-format=json",
        *flags(QUICK | SETTINGS | settings),
    ]
    with psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as driver:
        try:
            yield driver
        finally:
            with suppress(psutil.NoSuchProcess):
                driver.kill()


def reach(driver, stage):
    """Returns as it starts."""
    for line in map(json.loads, driver.stderr):
        if line.get("stage") == STAGES[STAGES.index(stage) - 1] or (
            stage == "ingest" and "cluster has" in line["message"]
        ):
            return
    pytest.fail(f"the run ended before {stage}")


def ending(driver):
    """The exit code and the last message. Every line is JSON, so none is a traceback."""
    lines = list(driver.stderr)
    assert [line for line in lines if not line.startswith("{")] == []
    return driver.wait(), json.loads(lines[-1])["message"]


@pytest.mark.parametrize("case", range(KILLS))
def test_the_driver_is_killed(minio, cluster, source, clean, seconds, case):
    stage, store = STAGES[(3 * case) % len(STAGES)], minio.place()
    with driving(source, store, cluster.settings) as driver:
        reach(driver, stage)
        time.sleep(np.random.default_rng(case).uniform(0, seconds[stage]))
    assert not graphgram.open(store).summary()["running"]
    assert everything(run(source, store, SETTINGS | cluster.settings)) == clean


def test_workers_are_killed_and_then_the_scheduler(minio, source, clean, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    with Cluster(tmp_path, minio.client) as cluster:
        victim, _ = cluster.add_worker(), cluster.add_worker()
        with driving(source, store := minio.place(), cluster.wait().settings) as driver:
            reach(driver, "gram")
            wait_until(lambda: any(Objects.at(store).list("receipts")))
            victim.kill()
            reach(driver, "cluster")
            cluster.scheduler.kill()
            code, message = ending(driver)
    assert (code, message.startswith("Lost the Dask scheduler")) == (1, True)
    assert graphgram.open(store).summary()["heartbeat"] is None
    assert everything(run(source, store, SETTINGS)) == clean


def test_the_storage_is_down_for_ten_seconds(minio, cluster, source, clean):
    with driving(source, store := minio.place(), cluster.settings) as driver:
        reach(driver, "gram")
        wait_until(lambda: any(Objects.at(store).list("receipts")))
        minio.kill()
        time.sleep(10)
        minio.start()
        assert driver.poll() is None
        assert ending(driver)[0] == 0
    assert everything(graphgram.open(store)) == clean


def test_the_storage_goes_silent(minio, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.5)
    monkeypatch.setattr(remote, "_SILENCE", 0.2)
    minio.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(graphgram.GraphgramError, match="Cannot read"):
            graphgram.open(minio.place())
    finally:
        minio.process.send_signal(signal.SIGCONT)


def test_the_disk_fills_up(source, clean, tmp_path):
    need_root()
    execute("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path)
    try:
        with driving(source, store := tmp_path / "out", {}) as driver:
            reach(driver, "gram")
            with suppress(OSError):
                (tmp_path / "filler").write_bytes(bytes(16 << 20))
            code, message = ending(driver)
        assert (code, "No space left on device" in message, "finished work is kept" in message) == (
            1,
            True,
            True,
        )
        assert cli("inspect", store).returncode == 3
        (tmp_path / "filler").unlink()
        assert everything(run(source, store, SETTINGS)) == clean
    finally:
        execute("umount", tmp_path)


def test_two_runs_start_at_once(minio, cluster, source, clean):
    store = minio.place()
    with (
        driving(source, store, cluster.settings) as first,
        driving(source, store, cluster.settings) as second,
    ):
        codes = sorted(ending(driver)[0] for driver in (first, second))
    assert codes in ([0, 4], [0, 0])  # The second is refused, or finds the work done.
    assert everything(graphgram.open(store)) == clean
    assert codes == [0, 4] or graphgram.open(store).summary()["last_run"]["tiles_computed"] == 0
