"""The weighted and directed kernels, against slow float64 versions of their definitions."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from builders import random_graphs, renumbered, weighted_graphs
from graphgram import InputError
from graphgram.graphs import without_edge_data
from graphgram.kernels.edge_view import EdgeUse
from graphgram.kernels.mmd.edge_features import edge_features
from graphgram.kernels.registry import expand

USES = [{"weights": True}, {"directed": True}, {"weights": True, "directed": True}]
BOTH = USES[-1]
each_use = pytest.mark.parametrize("use", USES, ids=lambda use: "-".join(use))
ENTRIES = [
    {"kind": "mmd", "features": "both"},
    {"kind": "mmd", "features": "both", "embedding": 64, "weight_unit": "auto"},
    {"kind": "mmd", "features": "structure", "levels": 1},
    {"kind": "wl", "edge_labels": True},
    {"kind": "wl-oa", "node_labels": False},
    {"kind": "minmax"},
    {"kind": "tanimoto"},
    {"kind": "wwl", "features": "labels"},
    {"kind": "wwl", "features": "attributes"},
    {"kind": "shortest-path"},
    {"kind": "edge", "node_labels": True},
]
each_kernel = pytest.mark.parametrize(
    "entry", ENTRIES, ids=lambda e: "-".join(map(str, e.values()))
)


def fitted(entry, graphs):
    ((_, kernel),) = expand([entry])
    return kernel.fit([graphs[:5], graphs[5:]])


def gram(entry, graphs):
    kernel = fitted(entry, graphs)
    kernel.check(graphs)
    features = kernel.encode(graphs)
    return kernel.compare(features, features)[0]


def arcs_of(graph, weights=False, directed=False):
    """Return the weight of each arc, as a kernel with these settings should see it."""
    arcs = {}
    for (u, v), values, runs in zip(
        graph.edges.tolist(), graph.edge_weights, graph.edge_directions, strict=True
    ):
        values = values if weights else np.ones(2)
        if not directed:
            values, runs = [values[runs].mean()] * 2, [True, True]
        arcs |= {arc: values[n] for n, arc in enumerate([(u, v), (v, u)]) if runs[n]}
    return arcs


def matrix_of(graph, **use):
    matrix = np.zeros((graph.node_counts[0],) * 2)
    for arc, weight in arcs_of(graph, **use).items():
        matrix[arc] = weight
    return matrix


def cosines(histograms):
    products = np.array(
        [[sum(a[key] * b[key] for key in a) for b in histograms] for a in histograms]
    )
    has_any = products.diagonal() > 0
    norms = np.sqrt(np.where(has_any, products.diagonal(), 1))
    return products / np.outer(norms, norms), np.ix_(has_any, has_any)


def assert_cosines(entry, graphs, histograms):
    expected, where = cosines(histograms)
    np.testing.assert_allclose(gram(entry, graphs)[where], expected[where], atol=1e-6)


@each_use
@pytest.mark.parametrize("embedding", [None, 1 << 16])
def test_mmd_propagates_by_weight_and_along_edges(use, embedding):
    graphs = weighted_graphs(0)
    clouds = []
    for graph in graphs:
        looped = matrix_of(graph, **use).T / (2 if "weights" in use else 1)
        looped += np.eye(len(looped))
        step = looped / np.sqrt(np.outer(np.abs(looped).sum(axis=1), np.abs(looped).sum(axis=0)))
        start = np.hstack([graph.node_labels[:, None] == [-1, 0, 1], graph.node_attributes])
        clouds.append(step @ step @ start)
    means = np.array([[np.exp(-cdist(a, b, "sqeuclidean")).mean() for b in clouds] for a in clouds])
    expected = np.exp(2 * means - means.diagonal() - means.diagonal()[:, None])
    entry = {"kind": "mmd", "features": "both", "bandwidths": 1, "weight_unit": 2} | use
    found = gram(entry | {"embedding": embedding}, graphs)
    np.testing.assert_allclose(found, expected, atol=0.01 if embedding else 2e-6)


def mean(values, shares):
    return np.dot(values, shares) / np.sum(shares) if np.sum(shares) else 0


def features_by_hand(graph):
    plain, runs = matrix_of(graph), matrix_of(graph, directed=True)
    weights, flows = matrix_of(graph, weights=True), np.abs(matrix_of(graph, **BOTH))
    sizes, slopes, degrees = np.abs(weights), runs - runs.T, plain.sum(axis=1)
    strength = np.log((1 + weights.clip(min=0).sum(axis=1)) / (1 + degrees))
    log_sizes = np.log1p(sizes.sum(axis=1))
    balance = slopes.sum(axis=1) / np.maximum(degrees, 1)
    for i, degree in enumerate(degrees):
        pairs = list(combinations(np.flatnonzero(plain[i]), 2))
        closed = [(j, k) for j, k in pairs if plain[j, k]]
        products = sum(weights[i, j] * weights[j, k] * weights[k, i] for j, k in closed)
        closure = products / sum(sizes[i, j] * sizes[i, k] for j, k in pairs) if pairs else 0
        sides = [(slopes[i, j], slopes[j, k], slopes[k, i]) for j, k in closed]
        out, into = flows[i].sum(), flows[:, i].sum()
        yield [
            strength[i],
            np.log1p(-weights[i].clip(max=0).sum()),
            mean(strength, plain[i]),
            np.log(degree * (sizes[i] ** 2).sum() / sizes[i].sum() ** 2) if degree else 0,
            mean(log_sizes, sizes[i]) - mean(log_sizes, plain[i]),
            np.arcsinh(closure) - np.arcsinh(len(closed) / max(len(pairs), 1)),
            np.log((1 + runs[i].sum()) / (1 + degree)),
            np.log((1 + runs[:, i].sum()) / (1 + degree)),
            mean(np.abs(slopes[i]), plain[i]),
            mean(balance, runs[i]),
            mean(balance, runs[:, i]),
            np.mean([(a * b + b * c + c * a) / 3 for a, b, c in sides] or [0]),
            np.log((1 + out) / (1 + runs[i].sum())),
            np.log((1 + into) / (1 + runs[:, i].sum())),
            (out - into) / (out + into) if degree else 0,
        ]


def test_the_features_of_weights_and_direction():
    graphs = weighted_graphs(1, count=20)
    expected = [row for graph in graphs for row in features_by_hand(graph)]
    found = np.column_stack(edge_features(graphs, EdgeUse(weights=True, directed=True)))
    np.testing.assert_allclose(found, expected, atol=1e-10)


@each_use
def test_colours_see_each_direction_by_its_bin_and_sign(use):
    graphs = weighted_graphs(2, count=30, most_nodes=5, labels=1)
    entry = {"kind": "wl", "iterations": 2, "bins": 2} | use
    cuts = fitted(entry, graphs).state.get("cuts", [])
    weights = [w for graph in graphs for w in arcs_of(graph, **use).values()]
    assert "weights" not in use or np.mean(np.array(weights) <= cuts) == pytest.approx(0.5, abs=0.1)
    histograms = []
    for graph in graphs:
        kinds = {
            arc: (sum(w > cut for cut in cuts), w < 0) for arc, w in arcs_of(graph, **use).items()
        }
        colours = list(map(str, graph.node_labels))
        histograms.append(Counter(colours))
        for _ in range(2):
            seen = [
                sorted(
                    str((other, kinds.get((u, v)), kinds.get((v, u))))
                    for v, other in enumerate(colours)
                    if (u, v) in kinds or (v, u) in kinds
                )
                for u in range(len(colours))
            ]
            colours = list(map(str, zip(colours, seen, strict=True)))
            histograms[-1].update(colours)
    assert_cosines(entry, graphs, histograms)


def test_a_rare_weight_gets_a_bin_of_its_own():
    graphs = random_graphs(0, count=30)
    weights = np.where(np.arange(len(graphs.edges)) % 20, 5.0, 1.0)[:, None].repeat(2, axis=1)
    assert fitted({"kind": "wl", "weights": True}, replace(graphs, edge_weights=weights)).state == {
        "cuts": [1.0]
    }


@each_use
def test_shortest_paths_follow_edges_and_add_up_lengths(use):
    graphs = weighted_graphs(3, signed=False)
    histograms = []
    for graph in graphs:
        network = nx.DiGraph([(*arc, {"weight": w}) for arc, w in arcs_of(graph, **use).items()])
        labels = graph.node_labels
        histograms.append(
            Counter(
                (labels[u], labels[v], round(length / 0.5))
                for u, lengths in nx.all_pairs_dijkstra_path_length(network)
                for v, length in lengths.items()
                if u != v
            )
        )
    assert_cosines({"kind": "shortest-path", "resolution": 0.5} | use, graphs, histograms)


@each_use
def test_edges_between_labelled_ends_count_as_they_weigh(use):
    graphs = weighted_graphs(4)
    histograms = []
    for graph in graphs:
        labels = dict(zip(map(frozenset, graph.edges.tolist()), graph.edge_labels, strict=True))
        histograms.append(Counter())
        for (u, v), weight in arcs_of(graph, **use).items():
            key = (*graph.node_labels[[u, v]], labels[frozenset((u, v))], weight < 0)
            histograms[-1][key] += abs(weight)
    assert_cosines({"kind": "edge", "node_labels": True} | use, graphs, histograms)


@each_kernel
@each_use
def test_unit_weights_and_edges_both_ways_give_the_plain_kernel(entry, use):
    graphs = random_graphs(5)
    shape = graphs.edges.shape
    spelled_out = replace(graphs, edge_weights=np.ones(shape), edge_directions=np.ones(shape, bool))
    for same in (graphs, spelled_out):
        np.testing.assert_allclose(gram(entry | use, same), gram(entry, graphs), atol=2e-6)


@each_kernel
def test_they_count_only_if_asked_for_and_not_by_the_order_of_nodes_or_the_batch(entry):
    graphs = weighted_graphs(6, signed=False)
    plain = gram(entry, without_edge_data(graphs))
    np.testing.assert_array_equal(gram(entry, graphs), plain)
    assert fitted(entry, graphs).key == fitted(entry, without_edge_data(graphs)).key

    kernel = fitted(entry | BOTH, graphs)
    features = kernel.encode(graphs)
    whole = kernel.compare(features, features)[0]
    assert np.abs(whole - plain).max() > 0.01
    others = kernel.encode(renumbered(graphs[3:7], seed=0))
    np.testing.assert_allclose(kernel.compare(others, features)[0], whole[3:7], atol=1e-4)


@pytest.mark.parametrize(
    "entry",
    [
        {"kind": "mmd", "features": "edges", "weight_unit": "auto"},
        {"kind": "minmax"},
        {"kind": "shortest-path"},
        {"kind": "edge", "node_labels": True},
    ],
    ids=lambda entry: entry["kind"],
)
def test_the_unit_of_the_weights_need_not_matter(entry):
    graphs = weighted_graphs(7, signed=False)
    in_cents = replace(graphs, edge_weights=100 * graphs.edge_weights)
    np.testing.assert_allclose(gram(entry | BOTH, in_cents), gram(entry | BOTH, graphs), atol=1e-5)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(InputError, match=r"graph 'g\d+' has a negative weight"):
        gram({"kind": "shortest-path", "weights": True}, weighted_graphs(0))
    with pytest.raises(InputError, match="Add 'weights: true', 'directed: true' or both"):
        expand([{"kind": "mmd", "features": "edges"}])
    with pytest.raises(InputError, match="deep-mmd trains on plain graphs"):
        expand([{"kind": "deep-mmd", "weights": True}])
