"""Runs that cluster the neighbour graph, and what every run says about its clusters."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

import graphgram
from builders import write_named
from graphgram import as_graphs
from graphgram.modes.exact.mode import Exact
from graphgram.modes.low_rank.mode import LowRankMode
from graphgram.report.terminal import result_rows
from running import MODES, append, column, run

DEGREES = {"kernels": [{"kind": "wl", "iterations": 0, "node_labels": False}], "cluster.k": "auto"}
COUNTS = {"kernels": [{"kind": "minmax", "iterations": 0, "node_labels": False}]}


@pytest.fixture(params=["exact-neighbors", "lowrank-neighbors"])
def linked(request):
    return MODES[request.param]


@pytest.fixture
def families():
    makers = [nx.path_graph, nx.wheel_graph, nx.star_graph]
    return as_graphs([make(size) for size in range(8, 26) for make in makers])


@pytest.fixture
def paths(tmp_path):
    graphs = as_graphs([nx.path_graph(size) for size in range(5, 85)])
    return write_named(tmp_path / "paths.parquet", graphs)


def described(store):
    return "\n".join(line for _, line in result_rows(store.summary()))


@pytest.mark.slow
def test_groups_are_counted_and_later_graphs_join_them(families, out, tmp_path, linked):
    store = run(write_named(tmp_path / "old.parquet", families[:45]), out, DEGREES | linked)
    facts = store.summary()["clustering"]
    assert (facts["affinity"], facts["case"], facts["stability"]) == ("neighbors", "groups", 1)
    assert (facts["size_explained"] < 0.05, "distinct groups" in described(store)) == (True, True)

    new = write_named(tmp_path / "new.parquet", families[45:])
    assigned = column(store.assign(new), "cluster")
    clusters = column(append(new, out).clusters, "cluster")
    assert adjusted_rand_score(clusters, np.arange(54) % 3) == 1
    np.testing.assert_array_equal(assigned, clusters[45:])


@pytest.mark.slow
def test_series_that_follow_size_draw_a_warning(paths, out, linked):
    store = run(paths, out, COUNTS | linked | {"cluster.k": "auto", "report": True})
    summary = store.summary()
    assert summary["clustering"]["case"] == "continuum"
    assert "series cut from a continuum" in described(store)
    assert any("mostly follow size" in warning for warning in summary["warnings"])
    page = (out / "report.html").read_text()
    assert "They are series" in page
    assert f"explain {summary['clustering']['size_explained']:.0%} of the variance in size" in page


@pytest.mark.slow
def test_arbitrary_clusters_draw_a_warning(out, tmp_path):
    graphs = as_graphs([nx.path_graph(3 + number) for number in range(120)])
    np.save(tmp_path / "gram.npy", rbf_kernel(np.random.default_rng(0).normal(size=(120, 200))))
    (tmp_path / "ids.txt").write_text("\n".join(graphs.ids))
    files = {"path": str(tmp_path / "gram.npy"), "ids": str(tmp_path / "ids.txt")}
    settings = MODES["exact-neighbors"] | {"kernels": [{"kind": "precomputed", **files}]}
    settings |= {"cluster.k": "auto", "gram.tile": 128}
    summary = run(write_named(tmp_path / "noise.parquet", graphs), out, settings).summary()
    assert summary["clustering"]["stability"] < 0.6
    assert any("clusters are unstable" in warning for warning in summary["warnings"])


@pytest.mark.slow
def test_one_search_serves_the_lists_and_the_clusters(paths, out, tmp_path, linked, monkeypatch):
    expected = run(paths, tmp_path / "dense", COUNTS | linked | {"cluster.affinity": "dense"})
    mode, searches = LowRankMode if "gram.mode" in linked else Exact, []
    search = mode.find_neighbors

    def counted(*arguments, **options):
        searches.append(options)
        return search(*arguments, **options)

    monkeypatch.setattr(mode, "find_neighbors", counted)
    store = run(paths, out, COUNTS | linked)
    assert (len(searches), store.neighbor_lists) == (1, expected.neighbor_lists)


def test_the_estimator_gives_the_runs_clusters(source, out):
    store = run(source, out, MODES["exact-neighbors"] | COUNTS | {"cluster.k": "auto"})
    model = graphgram.GraphClustering(kernels=COUNTS["kernels"], affinity="neighbors")
    model.fit(graphgram.read_graphs(source))
    np.testing.assert_array_equal(model.labels_, column(store.clusters, "cluster"))
    assert model.size_explained_ == store.summary()["clustering"]["size_explained"]


def test_k_means_refuses_the_neighbour_graph(source, out):
    with pytest.raises(graphgram.InputError, match="is for spectral clustering"):
        run(source, out, MODES["exact-neighbors"] | {"cluster.method": "kmeans"})
