"""Which worker gets which GPU, and what becomes of one that cannot use it."""

import logging
import os
from contextlib import closing

import pytest
import torch
from distributed import LocalCluster

import graphgram
from graphgram.compute import gpus
from graphgram.compute.executor import DaskExecutor
from graphgram.compute.settings import ComputeSettings
from graphgram.kernels import devices
from running import run


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(devices, "_count_gpus", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-abc")


@pytest.fixture
def cluster():
    """Two workers in this process, so that its patches reach them. One offers a GPU."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    local |= {"processes": False, "protocol": "tcp://"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        cluster.sync(cluster.workers[0].set_resources, GPU=1)
        yield cluster


def test_there_is_a_worker_for_each_core_or_each_visible_gpu(two_cards, monkeypatch):
    assert devices.gpus_for_workers("auto") == ["3", "GPU-abc"]
    assert devices.gpus_for_workers("cpu") == []
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert devices.gpus_for_workers("cuda") == ["0", "1"]
    monkeypatch.setattr("graphgram.compute.settings.usable_memory", lambda: 10**12)
    for cores, workers in ((64, 64), (1, 2)):
        monkeypatch.setattr("graphgram.compute.settings.usable_cores", lambda cores=cores: cores)
        assert ComputeSettings().local_workers() == workers
    assert ComputeSettings(workers=9).local_workers() == 9


def test_a_card_that_torch_cannot_compute_on_is_not_used(two_cards, monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    monkeypatch.setattr(devices, "_gpu_obstacle", devices._gpu_obstacle.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "arange", no_kernel)
    assert devices.gpu_for("auto") is None
    assert "The GPU is not used" in caplog.text
    with pytest.raises(graphgram.InputError, match=r"no kernel image is available\)"):
        devices.gpu_for("cuda")


@pytest.mark.slow
def test_each_local_gpu_has_one_worker_and_the_other_workers_see_none(two_cards):
    with closing(DaskExecutor(ComputeSettings(workers=3))) as executor:
        seen = executor._client.run(
            lambda dask_worker: (
                os.environ["CUDA_VISIBLE_DEVICES"],
                dask_worker.state.total_resources,
            )
        )
    assert dict(seen.values()) == {"3": {"GPU": 1}, "GPU-abc": {"GPU": 1}, "": {}}
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3,GPU-abc"


@pytest.mark.slow
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_real_gpu_is_tried_and_gets_its_work(caplog):
    caplog.set_level(logging.INFO, "graphgram")
    workers = torch.cuda.device_count() + 1
    with closing(DaskExecutor(ComputeSettings(workers=workers, device="cuda"))) as executor:
        found = executor.map(lambda _: devices.gpu_for("auto"), range(8), lambda _: True)
        assert {device for _, device in found} == {"cuda"}
    assert torch.cuda.get_device_name() in caplog.text
    assert "the CPU serves 1 worker" in caplog.text


@pytest.mark.slow
def test_a_worker_that_cannot_use_its_gpu_keeps_no_work_to_itself(
    cluster, source, out, monkeypatch, caplog
):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: "it fell out")
    settings = {"compute.scheduler": cluster.scheduler_address}
    with pytest.raises(graphgram.InputError, match="offers a GPU that it cannot use: it fell out"):
        run(source, out, settings | {"compute.device": "cuda"})
    with closing(DaskExecutor(ComputeSettings(scheduler=cluster.scheduler_address))) as executor:
        executor.examine_workers()
        assert not executor.has_gpus
    assert "it fell out. So all workers share all work" in caplog.text


@pytest.mark.slow
def test_a_worker_that_joins_later_is_tried_at_its_first_task_for_a_gpu(
    cluster, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "graphgram")
    monkeypatch.setattr(gpus, "try_gpu", lambda: (True, "a fine card"))
    with closing(DaskExecutor(ComputeSettings(scheduler=cluster.scheduler_address))) as executor:
        executor.examine_workers()
        assert "uses a fine card" in caplog.text
        monkeypatch.setattr(gpus, "try_gpu", lambda: (False, "it fell out"))
        assert executor.gather(abs, [-1]) == [1]
        with pytest.raises(graphgram.InputError, match="cannot use: it fell out"):
            list(executor.map(abs, [-1], on_gpu=lambda _: True))


@pytest.mark.slow
@pytest.mark.parametrize(("fewest_operations", "waits"), [(1 << 26, False), (0, True)])
def test_only_large_exact_tiles_wait_for_a_gpu(
    cluster, source, out, monkeypatch, fewest_operations, waits
):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: None)
    monkeypatch.setattr(devices, "_gpu_name", lambda: "a fine card")
    monkeypatch.setattr(devices, "_GPU", "cpu")
    monkeypatch.setattr(devices, "_FEWEST_GPU_OPERATIONS", fewest_operations)
    submit, waiting = DaskExecutor._submit, set()

    def watched(executor, function, item, use_gpu):
        if use_gpu:
            waiting.add(item.kernel.embedding)
        return submit(executor, function, item, use_gpu)

    monkeypatch.setattr(DaskExecutor, "_submit", watched)
    kernels = ["mmd", {"kind": "mmd", "name": "embedded", "embedding": 100}]
    run(source, out, {"compute.scheduler": cluster.scheduler_address, "kernels": kernels})
    assert waiting == ({None} if waits else set())
