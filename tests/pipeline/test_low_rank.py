"""The factor, and what is learned from it, against the exact matrices."""

import gzip
import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.parquet as pq
import pytest
import xarray
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import graphgram
import oracles
from builders import make_graphs, random_graphs, write_named
from graphgram.modes.low_rank import partition
from running import SEMIDEFINITE, column, matrices, run, tiles, true_combined

LOW = {
    "gram.mode": "lowrank",
    "gram.landmarks": 24,
    "kernels": SEMIDEFINITE,
    "source.shard_size": 11,
}


def zinc(data, folder, count):
    with gzip.open(data / "smiles/zinc250k.smi.gz", "rt") as lines:
        (path := folder / "zinc.smi").write_text("".join(islice(lines, count)))
    return path


def factor_of(store):
    return xarray.open_zarr(store / "kernels.zarr")["factor"].to_numpy()


def test_the_factor_is_nystroms_and_base_kernels_stay_exact(source, out, tmp_path):
    low, exact = (
        run(source, out, LOW),
        run(source, tmp_path / "exact", LOW | {"gram.mode": "exact"}),
    )
    assert low.weights == pytest.approx(exact.weights, abs=1e-6)
    np.testing.assert_allclose(matrices(low)[:-1], matrices(exact)[:-1], atol=1e-6)
    name, picked = low.kernel_names[0], ([39, 2, 2, 17], [5, 33, 0])
    np.testing.assert_allclose(low.kernel(name)[picked], exact.kernel(name)[picked], atol=1e-6)

    kernel = exact.kernel("combined")[:].astype(float)
    chosen = [
        low.ids.index(name)
        for name in pq.read_table(out / "model/landmarks.parquet")["id"].to_pylist()
    ]
    expected = kernel[:, chosen] @ np.linalg.solve(kernel[np.ix_(chosen, chosen)], kernel[chosen])
    factor, plain = factor_of(out), xarray.open_zarr(out / "kernels.zarr")
    assert (list(plain.data_vars), plain["id"].to_numpy().tolist(), factor.shape) == (
        ["factor"],
        low.ids,
        (40, 24),
    )
    np.testing.assert_allclose(factor @ factor.T, expected, atol=1e-5)
    np.testing.assert_allclose(low.kernel("combined")[picked], expected[np.ix_(*picked)], atol=1e-5)


@pytest.mark.slow
def test_molecules_get_the_exact_cut_and_honest_figures(data, out, tmp_path, monkeypatch):
    monkeypatch.setattr(partition, "CELL_SIZE", 64)  # A graph then does not visit every cell.
    settings = {
        "recipe": "classic",
        "kernels": None,
        "gram.tile": 1024,
        "gram.landmarks": 192,
        "cluster.k": 6,
        "combine.sample": 512,
    }
    low = run(zinc(data, tmp_path, 3000), out, settings | {"gram.mode": "lowrank"})
    exact = run(tmp_path / "zinc.smi", tmp_path / "exact", settings | {"kernels": None})
    kernel, summary = exact.kernel("combined")[:], low.summary()
    error = np.linalg.norm(low.kernel("combined")[:] - kernel) / np.linalg.norm(kernel)
    assert summary["low_rank"]["error"] == pytest.approx(error, rel=0.1)
    assert (error < 0.05, summary["warnings"]) == (True, [])
    cuts = [
        oracles.normalised_cut(kernel, column(store.clusters, "cluster")) for store in (low, exact)
    ]
    assert cuts[0] == pytest.approx(cuts[1], rel=0.002)

    found, best = (column(store.neighbor_lists, "similarity", 10) for store in (low, exact))
    np.testing.assert_allclose(
        found, np.take_along_axis(kernel, column(low.neighbor_lists, "row", 10), 1), atol=1e-6
    )
    recall = np.mean(found >= best[:, -1:] - 1e-6)
    assert recall > 0.95
    assert summary["neighbors"]["recall"] == pytest.approx(recall, abs=0.015)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"kernels": [{"kind": "mmd", "reduce": "max"}], "gram.landmarks": 256},
            "is not semidefinite",
        ),
        ({"kernels": [{"kind": "wl", "iterations": 5}], "gram.landmarks": 2}, "has a large error"),
    ],
)
def test_a_poor_approximation_is_measured_and_warned_of(data, out, tmp_path, settings, message):
    store = run(
        zinc(data, tmp_path, 600),
        out,
        {"gram.mode": "lowrank", "gram.tile": 256, "combine.sample": 256} | settings,
    )
    kernel = true_combined(store)
    error = np.linalg.norm(store.kernel("combined")[:] - kernel) / np.linalg.norm(kernel)
    assert store.summary()["low_rank"]["error"] == pytest.approx(error, rel=0.25)
    assert any(message in warning for warning in store.summary()["warnings"])


def test_a_factor_that_only_guides_the_search_has_its_error_stated_without_a_warning(
    data, out, tmp_path
):
    settings = {"gram.mode": "lowrank", "gram.landmarks": 8, "cluster.affinity": "neighbors"}
    summary = run(zinc(data, tmp_path, 300), out, settings | {"kernels": ["ecfp"]}).summary()
    assert summary["low_rank"]["error"] > 0.05
    assert not any("large error" in warning for warning in summary["warnings"])


def test_with_every_graph_a_landmark_the_embedding_is_the_exact_one(source, out, tmp_path):
    settings = LOW | {"cluster.k": 3, "gram.landmarks": 40}
    low, exact = (
        run(source, out, settings),
        run(source, tmp_path / "exact", settings | {"gram.mode": "exact"}),
    )
    np.testing.assert_allclose(
        column(low.embedding, "embedding"), column(exact.embedding, "embedding"), atol=1e-4
    )


@pytest.mark.parametrize("entry", [{"kind": "mmd", "reduce": "mean"}, "wl", "vertex"], ids=str)
def test_an_odd_molecule_among_the_landmarks_gets_no_cluster_of_its_own(data, out, tmp_path, entry):
    source = zinc(data, tmp_path, 300)
    source.write_text(source.read_text() + "[Na+].[Cl-]\n[U]\n")
    settings = {"kernels": [entry], "gram.tile": 256}
    low, exact = (
        run(source, out, settings | {"gram.mode": "lowrank"}),
        run(source, tmp_path / "exact", settings),
    )
    assert low.summary()["cluster_sizes"] == pytest.approx(exact.summary()["cluster_sizes"], abs=5)


def test_copies_do_not_crowd_out_other_representatives(graphs, out, tmp_path):
    crowd = replace(graphs[[0] * 300 + [1, 2, 3]], ids=np.arange(303).astype(str).astype(object))
    store = run(
        write_named(tmp_path / "crowd.parquet", crowd),
        out,
        LOW | {"cluster.k": 1, "gram.tile": 256},
    )
    assert (
        store.representatives["rank"].to_pylist(),
        store.summary()["low_rank"]["landmarks"],
    ) == ([1, 2, 3], 4)


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_k_means_does_as_well_as_scikit_learn_on_the_factor(mode, out, tmp_path):
    settings = {
        "gram.mode": mode,
        "cluster.method": "kmeans",
        "cluster.k": 70,
        "gram.landmarks": 150,
        "gram.tile": 128,
    }
    store = run(
        write_named(tmp_path / "many.parquet", random_graphs(1, count=500)), out, LOW | settings
    )
    factor, clusters = factor_of(out), column(store.clusters, "cluster")
    spread = sum(
        np.square(factor[clusters == c] - factor[clusters == c].mean(axis=0)).sum()
        for c in range(70)
    )
    assert spread < 1.03 * KMeans(70, n_init=1, random_state=0).fit(factor).inertia_
    assert (np.diff(np.bincount(clusters)) <= 0).all()


def test_plain_groups_are_found_and_copies_not_split(mode, out, tmp_path):
    shapes = [
        (3, [(0, 1), (1, 2)]),
        (5, [(n, (n + 1) % 5) for n in range(5)]),
        (6, [(0, n) for n in range(1, 6)]),
    ]
    groups = np.random.default_rng(0).integers(3, size=50)
    source = write_named(
        tmp_path / "shapes.parquet", make_graphs([shapes[group] for group in groups])
    )
    store = run(source, out, mode | {"kernels": ["wl"], "cluster.k": 5})
    assert adjusted_rand_score(groups, column(store.clusters, "cluster")) == 1
    assert any("only 3 of the 5" in warning for warning in store.summary()["warnings"])
    assert store.representatives["rank"].to_pylist() == [1, 1, 1]


def test_equal_graphs_make_one_cluster(mode, out, tmp_path):
    source = write_named(tmp_path / "same.parquet", make_graphs([(2, [(0, 1)])] * 5))
    store = run(source, out, mode | {"kernels": ["wl"]})
    assert store.summary()["cluster_sizes"] == [5]
    assert store.assign(source)["novel"].to_pylist() == [False] * 5


def test_auto_chooses_by_the_budget_and_says_so(source, out, caplog):
    caplog.set_level("INFO", "graphgram")
    assert run(source, out, {"gram.budget": 5 * 4 * 48**2}).summary()["mode"] == "exact"
    assert run(source, out, {"gram.budget": "46 kB"}).summary()["mode"] == "lowrank"
    assert (
        "mode: lowrank (exact matrices would take 46.1 kB, over the gram.budget of 46.0 kB)"
        in caplog.text
    )
    assert tiles(run(source, out)) == (0, 24)
    assert "factor" not in xarray.open_zarr(out / "kernels.zarr")


def test_only_what_is_lost_or_changed_is_computed_again(source, out):
    first = run(source, out, LOW)
    before, lists = factor_of(out), first.neighbor_lists
    assert (tiles(first), tiles(run(source, out, LOW | {"cluster.k": 4}))) == ((3, 0), (0, 3))
    (out / "kernels.zarr/factor/c/1/0").unlink()
    next(out.glob("cells/*/0-0.parquet")).write_bytes(b"")
    with pytest.raises(graphgram.StoreError, match="c/1/0 is missing"):
        graphgram.open(out).kernel("combined")[:]
    with pytest.raises(graphgram.StoreError, match=r"0-0\.parquet fails its checksum"):
        graphgram.open(out).neighbors(source)
    mended = run(source, out, LOW)
    assert (tiles(mended), mended.neighbor_lists) == ((1, 2), lists)
    np.testing.assert_array_equal(factor_of(out), before)
    assert tiles(run(source, out, LOW | {"gram.landmarks": 10})) == (3, 0)
    assert factor_of(out).shape == (40, 10)


def test_classes_do_not_steer_it_and_it_can_be_evaluated(graphs, out, tmp_path):
    store = run(write_named(tmp_path / "a.parquet", graphs), out, LOW)
    graphs.classes[:] = graphs.classes[::-1].copy()
    assert (
        run(write_named(tmp_path / "b.parquet", graphs), tmp_path / "other", LOW).clusters
        == store.clusters
    )
    evaluation = store.evaluate(seeds=1, repeats=0)
    assert [row["name"] for row in evaluation["kernels"]] == store.kernel_names
    assert "low-rank approximation" in json.dumps(evaluation["notes"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"combine.sample": "all"}, "'all' needs exact matrices"),
        ({"cluster.k": 25}, "need as many landmarks"),
    ],
)
def test_what_low_rank_cannot_do_is_refused(source, out, settings, message):
    with pytest.raises(graphgram.InputError, match=message):
        run(source, out, LOW | settings)
