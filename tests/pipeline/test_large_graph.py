"""Clustering the neighbour graph on the workers. Tiny limits make a small store a large one."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import graphgram
from builders import make_graphs, write_named
from graphgram.learn.clustering import choosing
from graphgram.modes.low_rank import coarsening, partition
from graphgram.store import manifest_file, partitioned
from graphgram.store.objects import Objects
from running import append, column, run, verify

pytestmark = pytest.mark.slow

SETTINGS = {
    "kernels": [{"kind": "minmax", "iterations": 0}],
    "gram.mode": "lowrank",
    "gram.landmarks": 48,
    "gram.tile": 256,
    "combine.sample": 64,
    "combine.calibrate": False,
    "cluster.affinity": "neighbors",
    "cluster.k": "auto",
}


@pytest.fixture(autouse=True)
def tiny_limits(monkeypatch):
    monkeypatch.setattr(partition, "CELL_SIZE", 32)
    monkeypatch.setattr(partition, "_MOST_CELLS_IN_REGION", 4)
    monkeypatch.setattr(partitioned, "GRAPHS_PER_PART", 128)
    monkeypatch.setattr(coarsening, "MOST_SUPERNODES", 40)
    monkeypatch.setattr(coarsening, "_SUPERNODES_PER_CLUSTER", 1)
    monkeypatch.setattr(coarsening, "_EDGES_PER_BLOCK", 2000)
    monkeypatch.setattr(choosing, "GROUPS_SAMPLE", 200)


def bags(labels, classes, first=0):
    """Return graphs without edges, one for each array of node labels."""
    graphs = make_graphs(
        [(len(own), []) for own in labels],
        node_labels=np.concatenate(labels),
        classes=list(map(str, classes)),
    )
    return replace(graphs, ids=np.array([f"b{first + n}" for n in range(len(labels))], object))


def family_labels(families, seed=0):
    """Each family has four labels of its own, in varying numbers. All have label 0 once."""
    rng = np.random.default_rng(seed)
    return [
        np.repeat([0, *(4 * family + np.arange(1, 5))], [1, *rng.integers(3, 9, 4)])
        for family in families
    ]


@pytest.mark.parametrize("k", ["auto", 5])
def test_families_are_found_and_later_graphs_join_them(k, out, tmp_path):
    families = np.arange(660) % 5
    graphs = bags(family_labels(families), families)
    source = write_named(tmp_path / "in.parquet", graphs[:600])
    store = run(source, out, SETTINGS | {"cluster.k": k})
    assert store.summary()["scores"] == pytest.approx({"acc": 1, "nmi": 1, "ari": 1})
    assert len(manifest_file.load(Objects.at(out)).clustering.model) == 5

    clusters = column(store.clusters, "cluster")
    assert column(store.assign(graphs[600:]), "cluster").tolist() == clusters[:60].tolist()
    store = append(write_named(tmp_path / "more.parquet", graphs[600:]), out)
    assert column(store.clusters, "cluster").tolist() == [*clusters, *clusters[:60]]

    tables = (store.clusters, store.embedding)
    (out / "results/embedding.parquet/part-00002.parquet").unlink()
    (out / "model/clusters-00001.npz").unlink()
    assert len(verify(out, repair=True)) == 2
    assert (graphgram.open(out).clusters, graphgram.open(out).embedding) == tables


def test_many_small_families_become_series(out, tmp_path):
    families = np.arange(600) % 30
    source = write_named(tmp_path / "in.parquet", bags(family_labels(families), families))
    clusters = column(run(source, out, SETTINGS).clusters, "cluster")
    assert adjusted_rand_score(families, clusters) > 0.95


def test_copies_stay_together_and_a_stranger_is_an_outlier(out, tmp_path):
    families = np.arange(200) % 2
    labels = family_labels(families)
    labels += [labels[0]] * 300 + [np.array([99, 99])]
    source = write_named(tmp_path / "in.parquet", bags(labels, [0] * 501))
    store = run(source, out, SETTINGS | {"cluster.k": 3})
    clusters, points = column(store.clusters, "cluster"), column(store.embedding, "embedding")
    assert set(clusters[200:500]) == {clusters[0]} == {0}
    assert len(np.unique(points[[0, *range(200, 500)]], axis=0)) == 1
    assert np.flatnonzero(column(store.clusters, "outlier")).tolist() == [500]
    assert (clusters[500], points[500].any()) == (0, False)
    assert not set(clusters[:200:2]) & set(clusters[1:200:2])


@pytest.mark.parametrize(
    ("label_of", "warning"),
    [(lambda n: 0, "equally similar"), (lambda n: n, "No graph is similar")],
)
def test_graphs_with_nothing_to_divide_form_one_cluster(label_of, warning, out, tmp_path):
    graphs = bags([np.array([label_of(n)]) for n in range(300)], [0] * 300)
    kernels = {"kernels": [{"kind": "vertex"}], "combine.method": "average"}
    store = run(write_named(tmp_path / "in.parquet", graphs), out, SETTINGS | kernels)
    assert set(column(store.clusters, "cluster")) == {0}
    assert any(warning in text for text in store.summary()["warnings"])


def test_hubs_that_leave_few_supernodes_draw_a_warning(out, tmp_path):
    graphs = bags([np.array([0])] * 300, [0] * 300)
    np.save(tmp_path / "gram.npy", np.outer(*[np.linspace(1, 2, 300)] * 2))
    (tmp_path / "ids.txt").write_text("\n".join(graphs.ids))
    kernel = {"kind": "precomputed", "path": str(tmp_path / "gram.npy")}
    settings = {
        "kernels": [kernel | {"ids": str(tmp_path / "ids.txt")}],
        "combine.method": "average",
    }
    store = run(write_named(tmp_path / "in.parquet", graphs), out, SETTINGS | settings)
    assert any("so few groups (1)" in text for text in store.summary()["warnings"])
