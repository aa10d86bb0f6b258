"""Schedulers and workers that are processes of their own."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import pytest
from distributed import Client, get_task_stream

import graphgram
from builders import write_named
from graphgram.store import features
from graphgram.store.objects import Objects
from running import COMMAND, QUICK, everything, flags, kill_midway, run, tiles, wait_until
from services import ROOT, Cluster, Minio, execute, network

pytestmark = pytest.mark.slow


def test_workers_that_share_no_folder_give_the_local_result_and_gpu_work_goes_to_gpus(
    minio, cluster, source, clean
):
    with Client(cluster.settings["compute.scheduler"], set_as_default=False) as client:
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert everything(run(source, minio.place(), cluster.settings)) == clean
        after = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert all(after[worker] > before[worker] for worker in before)

        with get_task_stream(client) as stream:
            on_gpu = {"kernels": ["mmd"], "gram.tile": 8, "compute.device": "cuda"}
            run(source, minio.place(), cluster.settings | on_gpu)
        names = {
            address: worker["name"]
            for address, worker in client.scheduler_info()["workers"].items()
        }
    assert [names[task["worker"]] for task in stream.data if "compute_tiles" in task["key"]] == [
        "gpu"
    ] * 5


def test_the_same_over_tls_between_network_namespaces(source, clean, tmp_path, monkeypatch):
    execute(ROOT / "deploy/make-certificates", keys := tmp_path / "keys")
    execute(ROOT / "deploy/make-certificates", tmp_path / "strangers")
    with (
        network(3) as (hub, *hosts),
        Minio(tmp_path / "minio", **hub) as minio,
        Cluster(tmp_path, minio.client, certificates=keys, **hub) as cluster,
    ):
        for host in hosts:
            cluster.add_worker(**host)
        minio.wait()
        command = [*hub["within"], *COMMAND, "run", source, "--store", store := minio.place()]
        command += flags(QUICK | cluster.wait().settings)
        execute(*command, env=os.environ | minio.client)
        assert "tls://10.77.0.3" in cluster.scheduler.log

        stranger = {
            f"compute.tls.{key}": str(tmp_path / f"strangers/tls.{end}")
            for key, end in (("cert", "crt"), ("key", "key"))
        }
        with pytest.raises(AssertionError, match=r"no Dask scheduler answers.*compute\.tls"):
            execute(
                *command,
                *flags(stranger),
                env=os.environ | minio.client | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"},
            )
    with Minio(tmp_path / "minio") as minio:
        for name, value in minio.wait().client.items():
            monkeypatch.setenv(name, value)
        assert everything(graphgram.open(store)) == clean


def test_an_unfit_cluster_is_refused_before_any_work(minio, source, tmp_path):
    def refused(message, **settings):
        with pytest.raises(graphgram.GraphgramError, match=message):
            run(source, store := minio.place(), cluster.settings | settings)
        assert Objects.at(store).names() == {"lease", "manifest.json"}

    with Cluster(tmp_path, minio.client) as cluster:
        cluster.wait()
        refused("no worker for 0.1 s", **{"compute.wait": 0.1})
        cluster.add_worker(env={"AWS_SECRET_ACCESS_KEY": "mistyped"}).wait()
        refused("no worker offers a GPU", **{"compute.device": "cuda"})
        refused("cannot use the store")
        cluster.add_worker("--preload", "import graphgram; graphgram.__version__ = '0.0.1'").wait()
        refused(r"has graphgram 0\.0\.1, and this is")


def test_workers_may_leave_and_join_during_a_stage(source, out, tmp_path):
    settings = {"gram.tile": 4}
    with Cluster(tmp_path / "cluster") as cluster, ThreadPoolExecutor(1) as thread:
        first = cluster.add_worker().wait()
        running = thread.submit(run, source, out, settings | cluster.settings)
        wait_until(lambda: running.done() or any(out.glob("receipts/*/*/*")))
        kill_midway(
            first.process,
            lambda: "gram" not in graphgram.open(out).summary()["finished"],
            group=True,
        )
        cluster.add_worker()
        assert everything(running.result()) == everything(run(source, tmp_path / "local", settings))


def test_a_worker_fetches_a_shard_far_less_often_than_once_a_tile(
    graphs, out, tmp_path, monkeypatch
):
    """With room for half of the features."""
    settings = {"kernels": ["vertex"], "gram.tile": 1, "source.shard_size": 1, "combine.steps": 0}
    fetched, source = [], write_named(tmp_path / "graphs.parquet", graphs)
    counted = lambda objects, name: fetched.append(name) or features.read_whole(objects, name)  # noqa: E731
    monkeypatch.setattr(features, "_read_for_tiles", lru_cache(20)(counted))
    assert tiles(run(source, out, settings)) == (820, 0)
    assert len(fetched) < 820 / 5
