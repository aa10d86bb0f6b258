import importlib
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import write_tu
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.store.objects import Objects
from running import (
    QUICK,
    cli,
    flags,
    is_incomplete,
    kill_midway,
    matrices,
    run,
    start_cli,
    tiles,
    wait_until,
)

DEEP = {"kind": "deep-mmd", "features": "both", "standardize": True, "epochs": 6, "batch_size": 8}


def deep(**settings):
    return {"kernels": [DEEP | settings, "wl"], "source.shard_size": 7}


def epochs_logged(caplog):
    return [message.split(" (")[0] for message in caplog.messages if message.startswith("train:")][
        -1
    ]


def trained_on(out):
    (file,) = out.glob("networks/*/trained_on-*.parquet")
    return pq.read_table(file)["id"].to_pylist()


def test_the_pipeline_trains_the_estimators_network_and_stores_plain_arrays(source, out, graphs):
    store = run(source, out, deep(epoch_size=24))
    model = graphgram.DeepMMDKernel(
        **{key: DEEP[key] for key in DEEP if key != "kind"}, epoch_size=24
    )
    np.testing.assert_allclose(store.kernel("deep-mmd")[:], model.fit_transform(graphs), atol=1e-6)
    assert store.training_curves == {"deep-mmd": pytest.approx(model.loss_curve_.tolist())}
    assert store.summary()["used_classes"] == []
    with np.load(next(out.glob("networks/*/checkpoint.npz")), allow_pickle=False) as arrays:
        np.testing.assert_allclose(arrays["layers_2"], model.layers_[1])


def test_an_interrupted_training_resumes_to_the_same_bits(
    source, out, tmp_path, monkeypatch, caplog
):
    clean, put, written = run(source, tmp_path / "clean", deep()), Objects.put, []

    def failing(objects, path, data):
        written.extend([path] * path.endswith("checkpoint.npz"))
        if len(written) == 3:
            raise KeyboardInterrupt
        put(objects, path, data)

    with monkeypatch.context() as patch:
        patch.setattr(
            importlib.import_module("graphgram.stages.train"), "SECONDS_BETWEEN_CHECKPOINTS", 0
        )
        patch.setattr(Objects, "put", failing)
        with pytest.raises(KeyboardInterrupt):
            run(source, out, deep())
    with pytest.raises(graphgram.StoreError, match="incomplete"):
        _ = graphgram.open(out).training_curves
    caplog.set_level("INFO", "graphgram")
    store = run(source, out, deep())
    assert epochs_logged(caplog) == "train: 4 epochs trained, 2 reused"
    np.testing.assert_array_equal(matrices(store), matrices(clean))
    assert store.training_curves == clean.training_curves


def test_a_network_is_trained_again_only_when_its_training_job_changes(source, out, caplog):
    caplog.set_level("INFO", "graphgram")
    run(source, out, deep())
    assert tiles(run(source, out, deep() | {"cluster.k": 3, "source.shard_size": 11})) == (0, 12)
    assert epochs_logged(caplog) == "train: 0 epochs trained, 6 reused"
    assert tiles(run(source, out, deep(seed=1))) == (6, 6)
    assert epochs_logged(caplog) == "train: 6 epochs trained, 0 reused"
    assert run(source, out, {"kernels": ["wl"]}).training_curves == {}


def test_a_damaged_checkpoint_is_named_and_rebuilt_once_deleted(source, out):
    before = matrices(run(source, out, deep()))
    file = next(out.glob("networks/*/checkpoint.npz"))
    data = bytearray(file.read_bytes())
    data[data.index(b"layers_1") + 200] ^= 1
    file.write_bytes(data)
    shutil.rmtree(out / "backup/networks")  # Otherwise the run would take the second copy.
    with pytest.raises(graphgram.StoreError, match=r"checkpoint\.npz fails its checksum"):
        run(source, out, deep())
    file.unlink()
    np.testing.assert_array_equal(matrices(run(source, out, deep())), before)


def test_scl_sees_only_the_listed_classes_and_the_result_says_so(source, out, graphs, tmp_path):
    def run_with(source, out):
        ids = graphgram.read_graphs(source).ids
        (tmp_path / "train.txt").write_text("\n".join(ids[:25]))
        return run(source, out, deep(loss="scl", train=str(tmp_path / "train.txt")))

    store = run_with(source, out)
    summary = store.summary()
    assert trained_on(out) == store.ids[:25]
    assert summary["used_classes"] == ["deep-mmd"]
    assert (
        "used classes: kernel 'deep-mmd' learned from those of 25 graphs" in summary["warnings"][0]
    )
    assert summary["scores"] == cluster_scores(
        graphs.classes[25:], store.clusters["cluster"].to_numpy()[25:]
    )

    others_changed = replace(graphs, classes=np.r_[graphs.classes[:25], ["7"] * 15])
    other = run_with(write_tu(tmp_path / "other", others_changed), tmp_path / "other-out")
    np.testing.assert_array_equal(matrices(other), matrices(store))


def test_copies_of_training_graphs_are_not_scored(graphs, tmp_path, out):
    source = write_tu(tmp_path / "twice", graphs[np.tile(np.arange(20), 2)])
    halves = np.split(graphgram.read_graphs(source).ids, 2)
    for name, ids in zip("ab", halves, strict=True):
        (tmp_path / name).write_text("\n".join(ids))
    kernels = [DEEP | {"name": name, "loss": "scl", "train": str(tmp_path / name)} for name in "ab"]
    assert run(source, out, {"kernels": kernels[:1]}).summary()["scores"] is None
    assert run(source, out, {"kernels": kernels}).summary()["used_classes"] == ["a", "b"]


def test_changed_classes_retrain_scl(source, out, graphs):
    before = run(source, out, deep(loss="scl", train="all")).kernel("deep-mmd")[:]
    store = run(
        write_tu(source, replace(graphs, classes=graphs.classes[::-1])),
        out,
        deep(loss="scl", train="all"),
    )
    assert tiles(store) == (6, 6)
    assert not np.allclose(store.kernel("deep-mmd")[:], before)
    assert store.summary()["scores"] is None


def test_a_share_of_the_graphs_is_drawn(source, out):
    run(source, out, deep(loss="scl", train=0.25))
    assert len(trained_on(out)) == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "scl"}, "kernels.0: the loss 'scl' learns from classes, so say which graphs"),
        ({"train": "ids.txt"}, "ids.txt: no graph has the id nobody"),
        ({"train": "absent.txt"}, "absent.txt: cannot read the ids"),
        ({"train": 0.01}, "at least 3 graphs, and it has 0"),
        ({"train": 2}, "kernels.0.train: got 2"),
    ],
)
def test_a_bad_training_job_leaves_the_store_as_it_was(
    source, out, settings, message, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ids.txt").write_text("nobody\n")
    before = run(source, out).summary()
    with pytest.raises(graphgram.InputError, match=message):
        run(source, out, deep(**settings))
    assert graphgram.open(out).summary() == before


@pytest.mark.slow
@pytest.mark.campaign
def test_workers_train_and_a_killed_run_resumes(source, out, tmp_path):
    kernels = [DEEP | {"epochs": [4, 80]}]
    arguments = [
        "run",
        source,
        "--store",
        out,
        *flags(QUICK | {"kernels": kernels, "compute.workers": 2}),
    ]
    driver = start_cli(*arguments)
    wait_until(lambda: list(out.glob("networks/*/checkpoint.npz")))
    kill_midway(driver, lambda: is_incomplete(out), children=True)
    driver.wait()
    assert cli("inspect", out).returncode == 3

    resumed = cli(*arguments)
    assert resumed.returncode == 0
    assert " 0 reused" not in next(
        line for line in resumed.stderr.splitlines() if "epochs trained" in line
    )
    clean = run(source, tmp_path / "clean", {"kernels": kernels})
    np.testing.assert_allclose(matrices(graphgram.open(out)), matrices(clean), atol=1e-5)
