"""Real processes, really killed."""

import json
import signal
import subprocess

import numpy as np
import pytest

import graphgram
from builders import random_graphs, write_tu
from running import (
    COMMAND,
    QUICK,
    all_gone,
    cli,
    flags,
    kill_midway,
    matrices,
    run,
    start_cli,
    tiles,
    wait_until,
)

pytestmark = pytest.mark.slow

SETTINGS = QUICK | {"kernels": [{"kind": "mmd", "features": "attributes"}], "gram.tile": 10}
TILES = 14 * 15 // 2


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_tu(tmp_path_factory.mktemp("large"), random_graphs(0, count=140, most_nodes=300))


@pytest.fixture(scope="module")
def clean(source, tmp_path_factory):
    return run(source, tmp_path_factory.mktemp("clean"), SETTINGS)


@pytest.fixture
def arguments(source, out):
    return ["run", source, "--store", out, *flags(SETTINGS | {"compute.workers": 2})]


@pytest.fixture
def midway(arguments, out):
    """Yield a run that has stored some tiles, and the processes that it has started."""
    driver = start_cli(*arguments)
    wait_until(lambda: receipts(out) >= 10)
    children = driver.children(recursive=True)
    yield driver, children
    for process in [driver, *children]:
        if process.is_running():
            process.kill()
    driver.wait()


def receipts(store):
    return sum("#" not in path.name for path in store.glob("receipts/mmd/*/*"))


def assert_same(store, clean):
    np.testing.assert_array_equal(matrices(store), matrices(clean))
    assert store.clusters == clean.clusters


def test_a_killed_worker_is_replaced(midway, out, clean):
    driver, children = midway
    worker = next(child for child in children if "--multiprocessing-fork" in child.cmdline())
    kill_midway(worker, lambda: receipts(out) < TILES)
    assert driver.wait(timeout=300) == 0
    assert_same(graphgram.open(out), clean)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
def test_a_killed_run_leaves_no_process_and_resumes_with_the_missing_tiles(
    midway, arguments, out, clean, how
):
    driver, children = midway
    kill_midway(driver, lambda: receipts(out) < TILES, how)
    assert driver.wait(timeout=60) != 0
    wait_until(lambda: all_gone(children), seconds=30)
    done = receipts(out)
    assert done < TILES

    with pytest.raises(graphgram.StoreError, match="not finished"):
        graphgram.open(out).kernel("mmd")[:]
    inspected = cli("inspect", out, "--json")
    assert (inspected.returncode, json.loads(inspected.stdout)["complete"]) == (3, False)

    assert cli(*arguments).returncode == 0
    assert tiles(graphgram.open(out)) == (TILES - done, done)
    assert_same(graphgram.open(out), clean)
    assert not list(out.rglob("*#*"))


def test_ctrl_c_prints_no_traceback(arguments, out):
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, process_group=0
    ) as driver:
        wait_until(lambda: receipts(out))
        kill_midway(driver, lambda: receipts(out) < TILES, signal.SIGINT, group=True)
        printed = driver.stderr.read()
    assert driver.returncode == 130
    assert printed.endswith("repeat the command to resume.\n")
    assert "Traceback" not in printed


def test_a_live_run_listens_on_loopback_alone_and_keeps_others_out(midway, arguments, out):
    driver, children = midway
    listening = [
        c.laddr.ip for p in [driver, *children] for c in p.net_connections() if c.status == "LISTEN"
    ]
    assert set(listening) == {"127.0.0.1"}
    driver.suspend()
    assert cli("inspect", out).returncode == 4
    second = cli(*arguments)
    assert second.returncode == 4
    assert f"process {driver.pid}" in second.stderr
