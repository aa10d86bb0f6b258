"""The summary of each cluster, duplicates, and real-valued targets."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem
from scipy.stats import false_discovery_control, fisher_exact, iqr
from sklearn.kernel_ridge import KernelRidge

from builders import bare, make_graphs, random_graphs, renumbered, to_networkx, write_named
from graphgram.learn.evaluation import regression
from graphgram.learn.evaluation.enrichment import enrichment
from graphgram.learn.isomorphism import isomorphic_groups
from graphgram.packing import concatenate
from running import column, run


def test_enrichment_is_fishers_test_with_benjamini_and_hochbergs_correction():
    table = np.random.default_rng(0).poisson(np.outer([1, 3, 9, 20, 2], [0.3, 1, 2]))
    table[:, 2] += 1
    table[1, 0] += 15
    raw = np.empty(table.shape)
    for (cluster, name), count in np.ndenumerate(table):
        inside, of_class = table[cluster].sum() - count, table[:, name].sum() - count
        cells = [[count, inside], [of_class, table.sum() - count - inside - of_class]]
        raw[cluster, name] = fisher_exact(cells, "greater").pvalue
    expected = false_discovery_control(raw.ravel()).reshape(table.shape)
    found = enrichment(*table.nonzero(), table[table > 0])
    np.testing.assert_allclose(found.p_values, expected[table > 0])
    assert (table == 0).any()


def test_the_active_series_comes_first_with_its_scaffold(screened):
    first, *others = screened.describe_clusters().to_pylist()
    members = column(screened.clusters, "cluster") == first["cluster"]
    assert members[:30].all()
    assert not members[30:120].any()
    assert (first["class"], first["count"], first["size"]) == ("active", 25, members.sum())
    assert first["enrichment"] == pytest.approx((25 / members.sum()) / (25 / 123))
    assert first["p_value"] < 1e-12
    assert first["scaffold"] == Chem.CanonSmiles("c1ccccc1S(=O)(=O)Nc1ncccn1")
    tightness = column(screened.clusters, "similarity")[members].mean()
    assert first["tightness"] == pytest.approx(tightness)
    assert [row["share_active"] for row in others] == [0, 0, 0]


def test_other_graphs_are_told_apart_by_labels_and_shape(tmp_path, out):
    sizes = list(range(8, 18))
    rings = [(n, [(i, (i + 1) % n) for i in range(n)]) for n in sizes]
    stars = [(n, [(0, i) for i in range(1, n)]) for n in sizes]
    labels = np.repeat([3, 3, 7], sum(sizes))
    graphs = make_graphs(rings + stars + rings, node_labels=labels)
    store = run(write_named(tmp_path / "g.parquet", graphs), out, {"cluster.k": 3})
    lines = store.describe_clusters().to_pylist()
    by_kind = {store.positions([row["representative"]])[0] // 10: row for row in lines}
    assert "share of leaves" in by_kind[1]["distinctive"]
    assert "share of label 7: 1 against 0.333" in by_kind[2]["distinctive"]


@pytest.mark.slow
def test_a_real_target_has_a_median_and_is_scored_by_regression(tmp_path, out):
    graphs = random_graphs(2, count=60, most_nodes=12)
    targets = (
        np.add.reduceat(graphs.node_labels == 1, graphs.node_offsets[:-1]) / graphs.node_counts
    )
    targets += np.random.default_rng(0).normal(0, 0.01, 60)
    graphs = replace(graphs, classes=np.array([str(value) for value in targets], object))
    store = run(
        write_named(tmp_path / "g.parquet", graphs), out, {"kernels": ["vertex", "graphlet"]}
    )
    for row in store.describe_clusters().to_pylist():
        own = targets[column(store.clusters, "cluster") == row["cluster"]]
        assert (row["median"], row["iqr"]) == pytest.approx((np.median(own), iqr(own)))
    scores = store.evaluate(repeats=1)
    r2 = {row["name"]: row["r2"]["mean"] for row in scores["kernels"] + scores["baselines"]}
    assert scores["task"] == "regression"
    assert r2.pop("vertex") > 0.9
    assert max(r2.values()) < 0.2


def test_the_regression_is_scikit_learns_kernel_ridge(monkeypatch):
    monkeypatch.setattr(regression, "RIDGES", np.array([0.1]))
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(40, 3)), rng.normal(size=40)
    kernel = np.exp(-np.square(points[:, None] - points).sum(axis=2))
    folds, errors = np.random.default_rng(5).permutation(40) % 10, []
    for test in (folds == fold for fold in range(10)):
        mean = targets[~test].mean()
        model = KernelRidge(0.1, kernel="precomputed")
        model.fit(kernel[~test][:, ~test], targets[~test] - mean)
        errors += list(mean + model.predict(kernel[test][:, ~test]) - targets[test])
    found = regression.regression_scores(kernel, targets, [5])["rmse"]["mean"]
    assert found == pytest.approx(np.sqrt(np.mean(np.square(errors))))


@pytest.mark.parametrize("labelled", [True, False])
def test_isomorphic_graphs_are_those_that_networkx_finds(labelled):
    graphs = random_graphs(4, count=50, most_nodes=5, labels=2, attributes=0)
    graphs = graphs if labelled else bare(graphs)
    graphs = concatenate([graphs, renumbered(graphs[:15], 0)])
    converted = to_networkx(graphs)
    expected = [
        next(
            n
            for n, other in enumerate(converted)
            if nx.is_isomorphic(graph, other, dict.__eq__, dict.__eq__)
        )
        for graph in converted
    ]
    assert isomorphic_groups(graphs).tolist() == expected


def test_graphs_that_colours_cannot_tell_apart_and_other_directions_are_no_duplicates():
    hexagon = [(n, (n + 1) % 6) for n in range(6)]
    triangles = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)]
    assert isomorphic_groups(make_graphs([(6, hexagon), (6, triangles)])).tolist() == [0, 1]
    paths = [(3, [(0, 1), (1, 2)]), (3, [(0, 1), (2, 1)]), (3, [(2, 1), (1, 0)])]
    assert isomorphic_groups(make_graphs(paths, directed=True)).tolist() == [0, 1, 0]
    weighted = make_graphs(paths, edge_weights=[1, 2, 2, 1, 1, 3])
    assert isomorphic_groups(weighted).tolist() == [0, 0, 2]


def test_duplicate_molecules_are_flagged_where_their_classes_differ(tmp_path, out):
    rows = ["a,CCO,1", "b,C[C@H](N)O,1", "c,c1ccccc1,0", "d,OCC,0", "e,C[C@@H](N)O,1"]
    rows += ["f,C1=CC=CC=C1,0", "g,C(C)O,"]
    (tmp_path / "m.csv").write_text("\n".join(["name,smiles,y", *rows]))
    store = run(tmp_path / "m.csv", out, {"source.id_column": "name", "source.class_column": "y"})
    found = store.duplicates().to_pydict()
    assert (found["id"], found["group"]) == (list("adgcf"), [0, 0, 0, 1, 1])
    assert found["classes_differ"] == [True, True, True, False, False]
