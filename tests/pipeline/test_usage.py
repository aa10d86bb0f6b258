"""Seeing a run: what its stages took, Dask's dashboard, and how many workers it starts."""

import logging
import re
import socket
import time
from urllib.request import urlopen

import numpy as np
import psutil
import pytest

import graphgram
from graphgram.compute.settings import ComputeSettings
from graphgram.model.workers import workers_for
from graphgram.report.terminal import usage_rows
from graphgram.store.objects import Objects
from graphgram.support.usage import measuring
from running import run


def bytes_below(folder, pattern):
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def test_a_peak_that_has_passed_is_seen_and_is_not_the_next_blocks():
    with measuring() as first:
        held = np.ones(200_000_000, np.uint8)
        time.sleep(0.3)
        del held
    with measuring() as second:
        pass
    assert first.peak_memory - second.peak_memory == pytest.approx(200e6, rel=0.1)


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_each_stage_records_what_it_took(source, out, workers):
    store = run(source, out, {"compute.workers": workers, "report": True})
    last_run = store.summary()["last_run"]
    assert list(last_run["usage"]) == list(last_run["seconds"])
    gram = last_run["usage"]["gram"]
    tiles = bytes_below(out, "kernels.zarr/[mw]*/c/**/*")
    assert 0 < tiles <= gram["bytes_written"] < bytes_below(out, "**/*")
    assert last_run["usage"]["combine"]["bytes_read"] >= tiles / 2
    assert (gram["worker_peak_memory"] > 50e6) == (gram["worker_seconds"] > 0) == bool(workers)
    assert gram["worker_seconds"] < last_run["seconds"]["gram"]
    assert any(
        re.fullmatch(r"gram +[\d.]+ .B .* kB", text) for _, text in usage_rows(store.summary())
    )
    assert "<th>stage</th>" in (out / "report.html").read_text()


@pytest.mark.slow
def test_the_dashboard_is_on_loopback_at_the_address_in_the_log(out, caplog):
    caplog.set_level(logging.INFO, "graphgram")
    compute = ComputeSettings(workers=1, dashboard=True)
    with workers_for(Objects.at(out), compute, writing=False) as workers:
        assert workers.gather(abs, [-1]) == [1]
        with urlopen(re.search(r"dashboard is at (\S+)", caplog.text)[1]) as page:
            assert b"Bokeh" in page.read()
        sockets = psutil.Process().net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_there_is_no_dashboard_without_a_cluster_of_our_own(source, out):
    with pytest.raises(graphgram.InputError, match="with no workers there is none"):
        run(source, out, {"compute.dashboard": True})


def test_a_port_that_is_taken_is_refused(source, out):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        compute = {"workers": 1, "dashboard": True, "dashboard_port": taken.getsockname()[1]}
        with pytest.raises(graphgram.InputError, match="dashboard_port: Address already in use"):
            run(source, out, {"compute": compute})


@pytest.mark.parametrize(
    ("gigabytes", "settings", "workers"),
    [(256, {}, 64), (16, {}, 12), (16, {"memory": "5 GB"}, 3), (1, {}, 1), (1, {"workers": 4}, 4)],
)
def test_the_default_workers_fit_in_memory(monkeypatch, gigabytes, settings, workers):
    monkeypatch.setattr("graphgram.compute.settings.usable_cores", lambda: 64)
    monkeypatch.setattr("graphgram.compute.settings.usable_memory", lambda: gigabytes * 10**9)
    assert ComputeSettings(device="cpu", **settings).local_workers() == workers
