"""What a finished store holds."""

import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import graphgram
from builders import make_graphs, random_graphs, write_tu
from running import matrices, run


@pytest.mark.parametrize("sample", [2048, "all"])
@pytest.mark.parametrize("calibrate", [True, False])
def test_tiled_and_in_memory_results_agree(data, mutag, out, calibrate, sample):
    store = run(
        data / "tu/MUTAG.zip",
        out,
        {"gram.tile": 50, "combine.calibrate": calibrate, "combine.sample": sample},
    )
    *stack, combined = matrices(store)
    np.testing.assert_array_equal(stack[1], graphgram.MMDKernel(gamma=10).fit_transform(mutag))

    umkl = graphgram.UMKLG(calibrate=calibrate, steps=20).fit(stack)
    np.testing.assert_allclose(list(store.weights.values()), umkl.weights_, atol=1e-9)
    np.testing.assert_allclose(store.loss_curve, umkl.loss_curve_, rtol=1e-8)
    np.testing.assert_allclose(combined, umkl.transform(stack), atol=1e-6)

    theirs = SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(
        combined.astype(float)
    )
    assert adjusted_rand_score(theirs, store.clusters["cluster"]) == 1
    assert store.summary()["scores"]["nmi"] == pytest.approx(
        normalized_mutual_info_score(mutag.classes, theirs)
    )
    assert (
        store.ids
        == store.clusters["id"].to_pylist()
        == store.embedding["id"].to_pylist()
        == list(mutag.ids)
    )


@pytest.mark.slow
def test_shards_tiles_workers_and_order_change_nothing(tmp_path):
    graphs = random_graphs(3, count=70)
    order = np.random.default_rng(0).permutation(70)
    kernels = [
        {"kind": "mmd", "features": "both", "standardize": True, "distance": "root"},
        "wl",
        "wl-oa",
    ]
    shared = {"kernels": kernels, "cluster.k": 5, "combine.sample": 40}
    plain = run(write_tu(tmp_path / "a", graphs), tmp_path / "plain", shared | {"gram.tile": 128})
    other = run(
        write_tu(tmp_path / "b", graphs[order]),
        tmp_path / "other",
        shared | {"gram.tile": 24, "source.shard_size": 9, "compute.workers": 2},
    )
    np.testing.assert_allclose(
        matrices(other), matrices(plain)[:, order][:, :, order], rtol=0, atol=1e-6
    )
    assert (
        other.clusters["cluster"].to_pylist() == plain.clusters["cluster"].take(order).to_pylist()
    )


def test_classes_steer_nothing(tmp_path, graphs, source):
    scored = run(source, tmp_path / "scored")
    (source / "DS_graph_labels.txt").unlink()
    blind = run(source, tmp_path / "blind")
    assert blind.summary()["scores"] is None
    assert blind.weights == scored.weights
    assert blind.clusters["cluster"] == scored.clusters["cluster"]


@pytest.mark.slow
def test_xarray_opens_the_matrices_without_graphgram(source, out):
    store = run(source, out)
    script = """
import sys, numpy, xarray
sys.modules["graphgram"] = None
kernels = xarray.open_zarr(sys.argv[1] + "/kernels.zarr")
assert all(array.dtype == "float32" for array in kernels.data_vars.values())
arrays = {name: array.values for name, array in kernels.data_vars.items()}
numpy.savez(sys.argv[2], ids=kernels["id"].values.tolist(), **arrays)
"""
    subprocess.run(
        [sys.executable, "-W", "error", "-c", script, out, out.parent / "seen.npz"], check=True
    )
    with np.load(out.parent / "seen.npz") as seen:
        assert set(seen) == {"ids", "combined", *store.kernel_names}
        assert seen["ids"].tolist() == store.ids
        np.testing.assert_array_equal(
            [seen[name] for name in [*store.kernel_names, "combined"]], matrices(store)
        )


def test_the_graphs_are_plain_parquet(graphs, source, out):
    store = run(source, out, {"source.shard_size": 7})
    table = pq.read_table(out / "graphs")
    assert table["id"].to_pylist() == store.ids
    assert table["class"].to_pylist() == graphs.classes.tolist()
    last, graph = table.to_pylist()[-1], graphs[-1]
    assert last["node_attributes"] == graph.node_attributes.tolist()
    assert last["node_labels"] == graph.node_labels.tolist()
    assert [last["sources"], last["targets"]] == graph.edges.T.tolist()


@pytest.mark.parametrize(
    "index",
    [
        np.s_[3:37, 15:17],
        np.s_[5, 39],
        np.s_[-1],
        np.s_[::-7, [39, 0, 0]],
        np.s_[4:4, :],
        np.s_[..., 20],
        np.s_[np.arange(40) % 3 == 0, 30:99],
    ],
)
def test_a_stored_kernel_indexes_like_an_array(graphs, source, out, index):
    stored = run(source, out, {"kernels": ["wl"]}).kernel("wl")
    expected = graphgram.WeisfeilerLehmanKernel().fit_transform(graphs)
    np.testing.assert_array_equal(stored[index], expected[index], strict=True)


def test_an_unknown_kernel_name_suggests_the_nearest(source, out):
    with pytest.raises(graphgram.InputError, match="Did you mean 'combined'"):
        run(source, out).kernel("combine")


def test_rejects_are_kept_and_scores_use_the_graphs_with_a_class(tmp_path, out):
    rows = [
        "name,smiles,kind",
        "a,CCCC,x",
        "b,C1CC,x",
        "c,CCCCC,x",
        "d,c1ccncc1N,y",
        "e,c1ccncc1,",
        "f,c1cnccc1N,y",
    ]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    store = run(
        tmp_path / "m.csv", out, {"source.id_column": "name", "source.class_column": "kind"}
    )
    assert store.ids == list("acdef")
    assert store.rejects.select(["id", "line"]).to_pylist() == [{"id": "b", "line": 3}]
    assert store.summary()["scores"]["acc"] == 1
    assert "1 record was rejected" in store.summary()["warnings"][0]


def test_a_constant_kernel_is_named_and_gets_no_weight(tmp_path, out):
    source = write_tu(
        tmp_path / "paths", make_graphs([(n, [(0, 1)]) for n in range(2, 12)], node_labels=[1] * 65)
    )
    store = run(source, out, {"kernels": [{"kind": "wl", "iterations": [0, 1]}]})
    assert store.weights == {"wl_iterations-0": 0, "wl_iterations-1": 1}
    assert "'wl_iterations-0' is constant" in store.summary()["warnings"][0]


def test_an_outlier_is_named(tmp_path, out):
    (tmp_path / "m.smi").write_text("CCO a\nCCCO b\nCCN c\nCCCN d\n[Xe] xenon\n")
    store = run(tmp_path / "m.smi", out, {"kernels": ["wl"], "combine.calibrate": False})
    assert store.clusters["outlier"].to_pylist() == [False] * 4 + [True]
    assert store.clusters["cluster"].to_pylist() in ([0, 0, 1, 1, 0], [1, 1, 0, 0, 0])
    assert "xenon" in store.summary()["warnings"][0]


@pytest.mark.slow
def test_every_graph_kernel_tiles_on_workers_as_it_computes_in_memory(graphs, source, out):
    estimators = [
        getattr(graphgram, name)
        for name in graphgram.__all__
        if name.endswith("Kernel") and name != "Kernel"
    ]
    for_other_input = ("precomputed", "vectors", "ecfp", "torsions", "atom-pairs")
    by_kind = {each._kind: each() for each in estimators if each._kind not in for_other_input}
    trained = ("deep-mmd", "infograph", "graphcl")
    for kind in trained:
        by_kind[kind].epochs = 3
    kernels = [{"kind": kind, "epochs": 3} if kind in trained else kind for kind in by_kind]
    store = run(source, out, {"kernels": kernels, "source.shard_size": 7, "compute.workers": 2})
    assert len(store.kernel_names) == 21
    for kind, estimator in by_kind.items():
        np.testing.assert_allclose(
            store.kernel(kind), estimator.fit_transform(graphs), atol=1e-6, err_msg=kind
        )


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({"method": "average"}, graphgram.AverageMKL()),
        ({"method": "umkl", "neighbors": 3}, graphgram.UMKL(neighbors=3)),
        ({"method": "sparse-umkl", "calibrate": False}, graphgram.SparseUMKL(calibrate=False)),
        (
            {"optimizer": "converging", "power": 4, "sample": "all"},
            graphgram.UMKLG(optimizer="converging", power=4),
        ),
        (
            {"start": "eigengap", "steps": 5},
            graphgram.UMKLG(start="eigengap", steps=5, n_clusters=2),
        ),
        ({"start": "dirichlet", "steps": 5}, graphgram.UMKLG(start="dirichlet", steps=5)),
    ],
    ids=str,
)
def test_every_combination_is_its_estimators(source, out, graphs, settings, model):
    store = run(source, out, {"combine": settings, "source.shard_size": 7})
    given = {"vectors": graphs} if settings.get("method") == "umkl" else {}
    np.testing.assert_allclose(
        store.kernel("combined")[:], model.fit_transform(matrices(store)[:-1], **given), atol=1e-4
    )


def test_an_eigengap_start_follows_the_number_of_clusters(source, out):
    weights = [
        run(source, out, {"combine.start": "eigengap", "cluster.k": k}).weights for k in (2, 5)
    ]
    assert weights[0] != pytest.approx(weights[1], abs=0.01)
