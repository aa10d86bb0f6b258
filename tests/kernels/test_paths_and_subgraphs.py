"""The kernels of GraKeL's that go beyond plain counts, against their papers, on awkward graphs."""

from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import graphgram
import network_oracles
import oracles
from builders import bare, make_graphs, random_graphs, weighted_graphs, wheel
from graphgram.kernels.registry import expand

seeds = pytest.mark.parametrize("seed", range(3))


def assert_raw_and_normalised(estimator, graphs, kernel, items=None):
    items = list(graphs) if items is None else items
    raw = np.array([[kernel(a, b) for b in items] for a in items], float)
    found = estimator.set_params(normalize=False).fit_transform(graphs)
    np.testing.assert_allclose(found, raw, rtol=1e-6, atol=1e-9)
    expected = oracles.normalised(range(len(raw)), lambda i, j: raw[i, j])
    found = estimator.set_params(normalize=True).fit_transform(graphs)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@seeds
@pytest.mark.parametrize(("radius", "distance"), [(0, 3), (3, 1), (2, 4)])
def test_nspd(seed, radius, distance):
    graphs = random_graphs(seed, labels=2)
    features = [network_oracles.nspd_features(graph, radius, distance) for graph in graphs]
    estimator = graphgram.NSPDKernel(radius=radius, distance=distance)
    assert_raw_and_normalised(estimator, graphs, oracles.dot, features)


def test_nspd_can_ignore_edge_labels():
    graphs = random_graphs(0)
    expected = graphgram.NSPDKernel().fit_transform(replace(graphs, edge_labels=None))
    np.testing.assert_allclose(
        graphgram.NSPDKernel(edge_labels=False).fit_transform(graphs), expected
    )


@seeds
@pytest.mark.parametrize("node_kernel", ["gaussian", "linear"])
@pytest.mark.parametrize("features", ["labels", "attributes", "both"])
def test_graph_hopper(seed, features, node_kernel):
    def kernel(a, b):
        x, y = a.node_attributes, b.node_attributes
        values = x @ y.T if node_kernel == "linear" else np.exp(-cdist(x, y, "sqeuclidean") / 2)
        same = np.equal.outer(a.node_labels, b.node_labels)
        chosen = {"labels": same, "attributes": values, "both": same * values}[features]
        return network_oracles.graph_hopper(a, b, chosen)

    estimator = graphgram.GraphHopperKernel(features=features, node_kernel=node_kernel)
    assert_raw_and_normalised(estimator, random_graphs(seed, 6, most_nodes=7), kernel)


@seeds
@pytest.mark.parametrize("edge_labels", [False, True])
@pytest.mark.parametrize(("series", "rate"), [("exponential", 0.8), ("geometric", 0.02)])
def test_labelled_random_walks(seed, series, rate, edge_labels):
    estimator = graphgram.RandomWalkKernel(
        series=series, lambda_=rate, node_labels=True, edge_labels=edge_labels
    )
    kernel = partial(
        network_oracles.labelled_random_walk, series=series, rate=rate, edge_labels=edge_labels
    )
    assert_raw_and_normalised(estimator, random_graphs(seed, 8), kernel)


@pytest.mark.parametrize(("series", "rate"), [("exponential", 499 / 9), ("geometric", 0.998 / 9)])
def test_with_one_label_walks_are_the_unlabelled_ones_up_to_the_limit(series, rate):
    graphs = graphgram.as_graphs([nx.complete_graph(4), nx.petersen_graph(), nx.wheel_graph(4)])
    graphs = replace(graphs, node_labels=np.zeros(graphs.node_offsets[-1], np.int64))
    kernel = partial(graphgram.RandomWalkKernel, series=series, lambda_=rate)
    expected = kernel().fit_transform(graphs)
    np.testing.assert_allclose(kernel(node_labels=True).fit_transform(graphs), expected, atol=1e-6)


@seeds
@pytest.mark.parametrize(
    ("features", "blocks", "layers", "aggregation", "jumps"),
    [
        ("labels", 2, 2, "sum", True),
        ("attributes", 3, 1, "mean", False),
        ("both", 1, 3, "sum", False),
    ],
)
def test_gntk(seed, features, blocks, layers, aggregation, jumps):
    def inputs(graph):
        one_hot = np.eye(3)[graph.node_labels]
        parts = {"labels": [one_hot], "attributes": [graph.node_attributes]}
        return np.hstack(parts.get(features, [one_hot, graph.node_attributes]))

    def kernel(a, b):
        return network_oracles.gntk(a, b, inputs(a), inputs(b), blocks, layers, aggregation, jumps)

    estimator = graphgram.GNTKKernel(
        features=features,
        blocks=blocks,
        layers=layers,
        aggregation=aggregation,
        jumping_knowledge=jumps,
    )
    assert_raw_and_normalised(estimator, random_graphs(seed), kernel)


@pytest.mark.parametrize(
    "estimator", [graphgram.GNTKKernel(), graphgram.GraphHopperKernel(node_kernel="linear")]
)
def test_graphs_whose_attributes_are_zero_match_only_each_other(estimator):
    graphs = make_graphs([(2, [(0, 1)]), (1, []), (1, [])], node_attributes=[[0], [0], [0], [2]])
    assert estimator.fit_transform(graphs).tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_an_isolated_node_keeps_its_label_as_it_propagates():
    graphs = make_graphs([(1, []), (1, []), (2, [(0, 1)])], node_labels=[5, 6, 5, 5])
    kernel = graphgram.PropagationKernel(iterations=2, label_width=1e-9, normalize=False)
    assert kernel.fit_transform(graphs).tolist() == [[3, 0, 6], [0, 3, 0], [6, 0, 12]]


def subgraph(graph, nodes):
    nodes = sorted(nodes)
    edges = np.argwhere(np.triu(oracles.adjacency(graph)[np.ix_(nodes, nodes)])).tolist()
    columns = {
        "node_labels": graph.node_labels[nodes],
        "node_attributes": graph.node_attributes[nodes],
    }
    return make_graphs([(len(nodes), edges)], **columns)


@seeds
@pytest.mark.parametrize(
    "base",
    [
        graphgram.ShortestPathKernel(normalize=False),
        graphgram.GraphletKernel(size=3, normalize=False),
        graphgram.MinMaxKernel(iterations=1),
        graphgram.MMDKernel(bandwidths=1),
        graphgram.GNTKKernel(normalize=False),
    ],
    ids=lambda base: base._kind,
)
def test_the_core_framework_adds_up_any_kernel_over_the_cores(seed, base):
    def kernel(a, b):
        return sum(base.fit(y).transform(x).item() for x, y in zip(a, b, strict=False))

    graphs = random_graphs(seed, 6)
    cores = [[subgraph(g, nodes) for nodes in network_oracles.cores(g)] for g in graphs]
    assert max(map(len, cores)) > 2
    assert_raw_and_normalised(graphgram.CoreKernel(base=base), graphs, kernel, cores)


@pytest.mark.parametrize("settings", [{}, {"edge_labels": True}, {"directed": True}])
def test_wl_over_the_vertex_kernel_is_wl(settings):
    graphs = weighted_graphs(0)
    ((_, over),), ((_, plain),) = (
        expand([{"kind": "wl", "iterations": [3, 1], **settings, **base}])
        for base in ({"base": "vertex"}, {})
    )
    found, expected = ((k.encode(graphs), k) for k in (over.fit([graphs]), plain))
    np.testing.assert_allclose(*(k.compare(f, f) for f, k in (found, expected)), atol=1e-6)


def test_a_base_that_could_use_attributes_sees_the_colours():
    graphs = random_graphs(0)
    kernel = graphgram.WeisfeilerLehmanKernel(base="graph-hopper")
    expected = kernel.fit_transform(replace(graphs, node_attributes=None))
    np.testing.assert_array_equal(kernel.fit_transform(graphs), expected)


def test_a_framework_passes_weights_to_its_base():
    graphs = weighted_graphs(0, signed=False)
    kernel = graphgram.CoreKernel(base={"kind": "shortest-path", "weights": True, "directed": True})
    plain = replace(graphs, edge_weights=None, edge_directions=None)
    assert np.abs(kernel.fit_transform(graphs) - kernel.fit_transform(plain)).max() > 0.1


def test_raw_graphlets_are_frequencies():
    graphs = bare(random_graphs(0))
    counts = [oracles.graphlet_counts(graph, 3) for graph in graphs]

    def kernel(a, b):
        return oracles.dot(a, b) / max(1, a.total() * b.total())

    assert_raw_and_normalised(graphgram.GraphletKernel(size=3), graphs, kernel, counts)


def test_raw_pyramid_matches():
    graphs = random_graphs(0, 20)
    graphs = graphs[[oracles.has_simple_spectrum(graph) for graph in graphs]]
    kernel = partial(oracles.pyramid_match, dimensions=6, levels=4)
    assert_raw_and_normalised(graphgram.PyramidMatchKernel(), graphs, kernel)


def test_raw_edges_count_their_weights():
    graphs = make_graphs([(3, [(0, 1), (1, 2)])], edge_weights=[3, 0.5])
    kernel = graphgram.EdgeHistogramKernel(weights=True, normalize=False)
    assert kernel.fit_transform(graphs).item() == (2 * 3.5) ** 2


def test_a_raw_value_that_overflows_is_refused():
    with pytest.raises(graphgram.InputError, match="no finite value"):
        graphgram.RandomWalkKernel(normalize=False).fit_transform([nx.complete_graph(200)])


@pytest.mark.parametrize(
    ("estimator", "nodes", "remedy"),
    [
        (graphgram.NSPDKernel(), 100_000, "lower its radius"),
        (graphgram.PropagationKernel(max_steps=1e3), 100, "use wl"),
        (graphgram.GraphHopperKernel(), 2001, "max_nodes"),
        (graphgram.GraphHopperKernel(max_diameter=1), 9, "diameter of 2"),
        (graphgram.GNTKKernel(), 2001, "max_nodes"),
        (graphgram.RandomWalkKernel(node_labels=True), 2100, "leave out the labels"),
        (graphgram.RandomWalkKernel(node_labels=True, lambda_=1), 600, "Lower lambda"),
        (graphgram.CoreKernel(), 20_001, "max_nodes"),
        (graphgram.WeisfeilerLehmanKernel(base="nspd"), 100_000, "lower its radius"),
    ],
)
def test_a_costly_graph_is_refused_by_name(estimator, nodes, remedy):
    with pytest.raises(graphgram.InputError, match=f"graph 'wheel'.*{remedy}"):
        estimator.fit(wheel(nodes))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "core", "base": "wll"}, "kernels.0.base: .*Did you mean 'wl'"),
        ({"kind": "core", "base": 3}, "should be a kind"),
        ({"kind": "core", "base": {"kind": "wl", "iterations": -1}}, "base: iterations: got -1"),
        ({"kind": "core", "base": {"kind": "wl", "iterations": [1, 2]}}, "a single value"),
        ({"kind": "core", "base": "ecfp"}, "whole molecules"),
        ({"kind": "wl", "base": "infograph"}, "is trained"),
        ({"kind": "wl", "base": "graphlet"}, "ignores node labels"),
        ({"kind": "wl", "base": "edge"}, "'node_labels: true'"),
        ({"kind": "wl", "base": "shortest-path", "weights": True}, "Give 'weights' to the base"),
        ({"kind": "wl-oa", "base": "vertex"}, "no such setting"),
        ({"kind": "minmax", "normalize": False}, "is a ratio"),
    ],
)
def test_bad_settings_are_refused(entry, message):
    with pytest.raises(graphgram.InputError, match=message):
        expand([entry])
