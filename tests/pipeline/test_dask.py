import logging
import os
import signal
import threading
from contextlib import closing

import pytest
from distributed import LocalCluster

import graphgram
from graphgram.compute.executor import DaskExecutor
from graphgram.compute.settings import ComputeSettings
from graphgram.support.executors import LocalFirst, Threads
from running import run, tiles

pytestmark = pytest.mark.slow


@pytest.fixture
def executor():
    executor = DaskExecutor(ComputeSettings(workers=2))
    yield executor
    executor.close()


def test_work_runs_on_other_processes_through_a_bounded_window(executor):
    drawn = []

    def items():
        for item in range(60):
            drawn.append(item)
            yield item

    results = executor.map(lambda item: (item, os.getpid()), items())
    seen = [next(results)]
    assert len(drawn) <= 10
    seen += results
    assert sorted((position, item) for position, (item, _) in seen) == [(n, n) for n in range(60)]
    assert os.getpid() not in {pid for _, (_, pid) in seen}


def test_a_task_that_kills_every_worker_gives_a_remedy(executor):
    with pytest.raises(graphgram.GraphgramError, match=r"Workers died repeatedly.*gram\.tile"):
        executor.gather(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0])


def test_a_run_attaches_to_a_scheduler(source, out):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=1, **local) as cluster:
        assert tiles(run(source, out, {"compute.scheduler": cluster.scheduler_address})) == (24, 0)
        assert cluster.scheduler.task_prefixes["compute_tiles"].state_counts["memory"] == 12


@pytest.mark.parametrize(("seconds", "here"), [(0, 0), (1e-9, 1), (60, 5)])
def test_a_cluster_gets_only_what_is_left_after_the_first_seconds(seconds, here):
    def where(item):
        return item, threading.current_thread() is threading.main_thread()

    with closing(LocalFirst(Threads(2), seconds)) as executor:
        assert executor.gather(where, range(5)) == [(item, item < here) for item in range(5)]
        assert list(executor.in_order(abs, range(0, -5, -1))) == list(range(5))
