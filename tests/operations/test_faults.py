"""Faults in a run on a real cluster and S3 server. Each must end in the clean run's result.

GRAPHGRAM_KILLS is how often the driver is killed: 20 in `make faults`. Damaged tiles are in
test_integrity.py, sequences of commands and crashes in test_crash_sequences.py, a walltime in
test_slurm.py, and a restart of Prefect in test_prefect.py.
"""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import psutil
import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.modes.low_rank import partition
from graphgram.store.manifest import STAGES
from graphgram.store.objects import Objects
from graphgram.support import remote
from graphgram.support.progress import listening
from running import (
    COMMAND,
    MODES,
    QUICK,
    cli,
    everything,
    flags,
    is_incomplete,
    kill_midway,
    run,
    wait_until,
)
from services import Cluster, execute, need_root

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("GRAPHGRAM_KILLS", "2"))
SETTINGS = {"gram.tile": 6, "source.shard_size": 7}


@pytest.fixture(scope="module")
def clean(source, tmp_path_factory):
    return everything(run(source, tmp_path_factory.mktemp("clean"), SETTINGS))


@pytest.fixture(scope="module")
def seconds(minio_server, cluster, source):
    """Return how long each stage takes."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in minio_server.client.items():
            patch.setenv(name, value)
        store = run(source, minio_server.place(), SETTINGS | cluster.settings)
        return store.summary()["last_run"]["seconds"]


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
    """Wait until the driver starts a stage."""
    for line in map(json.loads, driver.stderr):
        if line.get("stage") == STAGES[STAGES.index(stage) - 1] or (
            stage == "ingest" and "cluster has" in line["message"]
        ):
            return
    pytest.fail(f"the run ended before {stage}")


def ending(driver):
    """Return the exit code and the last message. Every line is JSON, so none is a traceback."""
    lines = list(driver.stderr)
    assert [line for line in lines if not line.startswith("{")] == []
    return driver.wait(), json.loads(lines[-1])["message"]


@pytest.mark.parametrize("case", range(KILLS))
def test_the_driver_is_killed(minio, cluster, source, clean, seconds, case):
    stage = STAGES[(3 * case) % len(STAGES)]
    delay = np.random.default_rng(case).uniform(0, seconds[stage])
    # A run may be quicker than the one that was timed. If it ends first, another is killed sooner.
    for share in (1, 0.5, 0.25, 0):
        store = minio.place()
        with driving(source, store, cluster.settings) as driver:
            reach(driver, stage)
            time.sleep(share * delay)
            driver.suspend()
            if is_incomplete(store):
                kill_midway(driver, partial(is_incomplete, store))
                break
    else:
        pytest.fail("every run ended before it could be killed")
    assert not graphgram.open(store).summary()["running"]
    assert everything(run(source, store, SETTINGS | cluster.settings)) == clean


def test_workers_are_killed_and_then_the_scheduler(minio, source, clean, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    with Cluster(tmp_path, minio.client) as cluster:
        victim = cluster.add_worker()
        cluster.add_worker()
        store = minio.place()
        with driving(source, store, cluster.wait().settings) as driver:
            reach(driver, "gram")
            wait_until(lambda: any(Objects.at(store).list("receipts")))
            kill_midway(victim.process, partial(is_incomplete, store), group=True)
            reach(driver, "cluster")
            kill_midway(cluster.scheduler.process, partial(is_incomplete, store), group=True)
            code, message = ending(driver)
    assert code == 1
    assert message.startswith("Lost the Dask scheduler")
    assert graphgram.open(store).summary()["heartbeat"] is None
    assert everything(run(source, store, SETTINGS)) == clean


TINY_CELLS = (
    "from graphgram.modes.low_rank import partition; "
    "vars(partition).update(CELL_SIZE=8, _MOST_CELLS_IN_REGION=8, _MOST_PARTS=4)"
)


@pytest.mark.campaign
def test_workers_leave_and_join_during_the_partitioned_search(minio, tmp_path, monkeypatch):
    for name, value in {"CELL_SIZE": 8, "_MOST_CELLS_IN_REGION": 8, "_MOST_PARTS": 4}.items():
        monkeypatch.setattr(partition, name, value)
    source = write_named(tmp_path / "many.parquet", random_graphs(3, count=500))
    settings = MODES["lowrank"] | {"kernels": ["minmax"], "gram.tile": 256}
    steps = []

    def replace_the_worker(what, done, total):
        """The only worker dies as each of the first two steps gives its first result."""
        if what.startswith("neighbors: graphs") and what not in steps and len(steps) < 2:
            steps.append(what)
            kill_midway(cluster.workers[-1].process, lambda: done < total, group=True)
            cluster.add_worker("--preload", TINY_CELLS)

    with Cluster(tmp_path, minio.client) as cluster, listening(replace_the_worker):
        cluster.add_worker("--preload", TINY_CELLS)
        store = run(source, minio.place(), settings | cluster.wait().settings)
    assert len(steps) == 2
    assert everything(store) == everything(run(source, tmp_path / "clean", settings))


def test_the_storage_is_down_for_ten_seconds(minio, cluster, source, clean):
    store = minio.place()
    with driving(source, store, cluster.settings) as driver:
        reach(driver, "gram")
        wait_until(lambda: any(Objects.at(store).list("receipts")))
        assert is_incomplete(store)
        kill_midway(minio.process, lambda: driver.poll() is None, group=True)
        minio.process.wait()
        time.sleep(10)
        minio.start()
        assert driver.poll() is None
        assert ending(driver)[0] == 0
    assert everything(graphgram.open(store)) == clean


def test_the_storage_goes_silent(minio, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.5)
    monkeypatch.setattr(remote, "_SILENCE", 0.2)
    assert minio.process.poll() is None
    minio.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(graphgram.GraphgramError, match="Cannot read"):
            graphgram.open(minio.place())
    finally:
        minio.process.send_signal(signal.SIGCONT)


def test_the_disk_fills_up(source, clean, tmp_path):
    need_root()
    execute("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path)
    store = tmp_path / "out"
    try:
        with driving(source, store, {}) as driver:
            reach(driver, "gram")
            with suppress(OSError):
                (tmp_path / "filler").write_bytes(bytes(16 << 20))
            code, message = ending(driver)
        assert code == 1
        assert "No space left on device" in message
        assert "finished work is kept" in message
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
