"""The search through cells, against exact counts. Tiny cells make a small store a large one."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.model import parts
from graphgram.model.cells import Cells
from graphgram.modes.low_rank import partition, rounds, search
from graphgram.modes.low_rank.refinement import Refinement
from graphgram.modes.low_rank.visits import Visit
from graphgram.stages import neighbors
from graphgram.store import manifest_file
from graphgram.store.objects import Objects
from running import append, column, restore, run, true_combined, verify

pytestmark = pytest.mark.slow

SETTINGS = {
    "kernels": [{"kind": "minmax", "iterations": 2}],
    "gram.mode": "lowrank",
    "gram.landmarks": 48,
    "gram.tile": 256,
    "combine.sample": 64,
    "neighbors.candidates": 1,
}


@pytest.fixture(autouse=True)
def tiny_cells(monkeypatch):
    monkeypatch.setattr(partition, "CELL_SIZE", 8)
    monkeypatch.setattr(partition, "_MOST_CELLS_IN_REGION", 16)
    monkeypatch.setattr(partition, "_MOST_PARTS", 4)
    monkeypatch.setattr(search, "FEWEST_PROBES", 2)


@pytest.fixture(scope="module")
def many():
    graphs = random_graphs(3, count=900)
    return replace(graphs, ids=np.array([f"m{n}" for n in range(900)], object))


def shares_found(store):
    kernel = true_combined(store)
    rows, found = (column(store.neighbor_lists, name, 10) for name in ("row", "similarity"))
    np.testing.assert_allclose(found, np.take_along_axis(kernel, rows, 1), atol=1e-6)
    np.fill_diagonal(kernel, -1)
    return np.mean(found >= np.sort(kernel, axis=1)[:, -10:-9] - 1e-6, axis=1)


def manifest_of(store):
    return manifest_file.load(Objects.at(store))


def test_the_search_goes_on_until_the_recall_is_high_and_no_further(many, out, tmp_path):
    store = run(write_named(tmp_path / "many.parquet", many), out, SETTINGS)
    recall = shares_found(store).mean()
    assert recall > 0.95
    assert store.summary()["neighbors"]["recall"] == pytest.approx(recall, abs=0.02)
    manifest = manifest_of(out)
    assert 2 * search.FEWEST_PROBES < manifest.neighbors.probes < manifest.layers[0].cells

    rows = [pq.read_table(path)["row"].to_numpy() for path in out.glob("cells/*/*.parquet")]
    np.testing.assert_array_equal(np.sort(np.concatenate(rows)), np.arange(900))
    assert max(map(len, rows)) <= 16
    assert not (out / "cells/progress").exists()


def test_neighbors_of_neighbors_spare_cells_and_queries_keep_their_recall(
    many, out, tmp_path, monkeypatch
):
    source, visit, furthest = write_named(tmp_path / "many.parquet", many[:700]), Visit.search, []
    monkeypatch.setattr(
        Visit, "search", lambda *call: furthest.append(call[0].ranks.stop) or visit(*call)
    )
    store = run(source, out, SETTINGS)
    assert shares_found(store).mean() > 0.95
    with_refining = max(furthest)

    found, best = (
        column(store.neighbors(many[700:], k=k), "similarity", k)[:, :10] for k in (10, 700)
    )
    assert np.mean(found >= best[:, -1:] - 1e-6) > 0.94

    monkeypatch.setattr(search._Search, "refine", lambda self: None)
    run(source, tmp_path / "unrefined", SETTINGS)
    assert max(furthest) >= 2 * with_refining


def test_a_search_that_reaches_its_limit_says_how_much_it_missed(many, out, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MOST_PROBES", 5)
    monkeypatch.setattr(rounds, "NEIGHBORS_FOLLOWED", 1)
    store = run(write_named(tmp_path / "many.parquet", many), out, SETTINGS)
    summary = store.summary()
    assert summary["neighbors"]["recall"] == pytest.approx(shares_found(store).mean(), abs=0.04)
    assert any("of the true neighbours" in warning for warning in summary["warnings"])
    more = run(tmp_path / "many.parquet", out, SETTINGS | {"neighbors.candidates": 900})
    assert shares_found(more).mean() == 1


def test_copies_fill_several_regions_and_find_each_other(many, out, tmp_path):
    crowd = replace(many[[0] * 700 + list(range(1, 201))], ids=many.ids)
    store = run(write_named(tmp_path / "crowd.parquet", crowd), out, SETTINGS)
    assert column(store.neighbor_lists, "similarity", 10)[:700].min() == pytest.approx(1)
    assert max(len(pq.read_table(path)) for path in out.glob("cells/*/*.parquet")) <= 16


def test_a_store_that_began_small_grows_cells_and_measures_both_recalls(many, out, tmp_path):
    run(write_named(tmp_path / "first.parquet", many[:100]), out, SETTINGS)
    first_layer = manifest_of(out).layers
    for start, stop in [(100, 200), (200, 300), (300, 800), (800, 900)]:
        store = append(write_named(tmp_path / f"{start}.parquet", many[start:stop]), out)
    layers = manifest_of(out).layers
    assert [(layer.start, layer.graphs) for layer in layers] == [(0, 100), (100, 700), (800, 100)]
    assert layers[:1] == first_layer
    assert layers[1].cells > 50
    assert {path.name for path in out.glob("cells/*") if any(path.iterdir())} == {
        layer.key for layer in layers
    }

    shares, measured = shares_found(store), store.summary()["neighbors"]
    assert min(shares[:800].mean(), shares[800:].mean()) > 0.94
    assert measured["recall_new"] == pytest.approx(shares[800:].mean(), abs=0.001)
    assert measured["recall_old"] == pytest.approx(shares[:800].mean(), abs=0.02)
    assert verify(out) == {}


def test_a_query_reads_only_its_cells(many, out, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MOST_PROBES", 10)
    store = run(write_named(tmp_path / "many.parquet", many), out, SETTINGS)
    for path in out.glob("features/*/*.parquet"):
        path.unlink()
    read, cells_read = Cells.read_features, []
    monkeypatch.setattr(
        Cells, "read_features", lambda *call: cells_read.append(call[1]) or read(*call)
    )
    assert store.neighbors(many[5:6], k=1)["similarity"].to_pylist() == [pytest.approx(1)]
    assert len(cells_read) == 20
    assert len(set(store.neighbors(many[5:6], k=900)["neighbor"].to_pylist())) == 900


@pytest.mark.parametrize(("task", "method"), [(Visit, "search"), (Refinement, "compare")])
def test_a_search_that_is_cut_short_repeats_no_finished_part(
    many, out, tmp_path, monkeypatch, task, method
):
    source, work = write_named(tmp_path / "many.parquet", many[:500]), getattr(task, method)
    searched, limit = [], np.inf

    def counted(*call):
        if len(searched) == limit:
            raise KeyboardInterrupt
        searched.append(call[1])
        return work(*call)

    monkeypatch.setattr(task, method, counted)
    clean = run(source, tmp_path / "clean", SETTINGS)
    in_all = len(searched)
    searched.clear()
    limit = int(0.8 * in_all)
    with pytest.raises(KeyboardInterrupt):
        run(source, out, SETTINGS)
    receipts = max(out.glob("cells/progress/*/receipts/*"), key=lambda folder: int(folder.name))
    torn = list(receipts.glob("compared/*"))[:1]
    for path in torn:
        path.write_bytes(b"torn")
    limit = np.inf
    run(source, out, SETTINGS)
    assert len(searched) == in_all + len(torn)
    assert graphgram.open(out).neighbor_lists == clean.neighbor_lists


def interrupt(*arguments, **settings):
    raise KeyboardInterrupt


def test_a_search_whose_stored_lists_are_torn_starts_again(
    many, out, tmp_path, monkeypatch, caplog
):
    source = write_named(tmp_path / "many.parquet", many[:300])
    with monkeypatch.context() as patch:
        patch.setattr(neighbors, "_write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(source, out, SETTINGS)
    next(out.glob("cells/progress/*/rounds/*/settled/0.npz")).write_bytes(b"torn")
    lists = run(source, out, SETTINGS).neighbor_lists
    assert "the search starts again" in caplog.text
    assert lists == run(source, tmp_path / "clean", SETTINGS).neighbor_lists


@pytest.mark.parametrize("refit", [False, True])
def test_an_interrupted_append_keeps_its_search(many, out, tmp_path, monkeypatch, refit):
    run(write_named(tmp_path / "first.parquet", many[:200]), out, SETTINGS)
    later = write_named(tmp_path / "later.parquet", many[200:400])
    with monkeypatch.context() as patch:
        patch.setattr(neighbors, "_write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            append(later, out, refit=refit)
    monkeypatch.setattr(Visit, "search", lambda *call: pytest.fail("A region was searched again."))
    assert shares_found(append(later, out, refit=refit)).mean() > 0.94
    assert verify(out) == {}


def test_a_collection_with_several_layers_is_restored_without_its_embedding(many, out, tmp_path):
    run(write_named(tmp_path / "first.parquet", many[:200]), out, SETTINGS)
    clusters = append(write_named(tmp_path / "later.parquet", many[200:400]), out).clusters
    run(write_named(tmp_path / "other.parquet", many[:450]), out, SETTINGS)
    (out / "previous/1/results/embedding.parquet").unlink()
    parts.read_factor_clusters.cache_clear()  # Another process would not have the model at hand.
    restore(out)
    assert graphgram.open(out).clusters["cluster"] == clusters["cluster"]
    assert verify(out) == {}


def test_a_repair_gives_back_the_same_lists_and_clusters(many, out, tmp_path):
    source = write_named(tmp_path / "many.parquet", many[:600])
    settings = SETTINGS | {"cluster.affinity": "neighbors", "cluster.k": 8}
    store = run(source, out, settings)
    lists, clusters = store.neighbor_lists, store.clusters
    (out / "results/neighbors.parquet").unlink()
    verify(out, repair=True)
    assert graphgram.open(out).neighbor_lists == lists

    run(source, out, settings | {"neighbors.candidates": 600})
    (out / "results/embedding.parquet").unlink()
    verify(out, repair=True)
    assert graphgram.open(out).clusters == clusters
