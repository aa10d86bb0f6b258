from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphgram
import oracles
from builders import make_graphs, random_graphs
from graphgram.kernels.wl import MinMax, OptimalAssignment, Tanimoto, WeisfeilerLehman


def whole(kernel, graphs):
    features = kernel.encode(graphs)
    return kernel.compare(features, features)


@pytest.mark.parametrize(
    ("kind", "first", "mean"),
    [(WeisfeilerLehman, 0.863883, 0.812516), (OptimalAssignment, 0.521321, 0.528353)],
)
def test_reference_values(mutag, kind, first, mean):
    (matrix,) = whole(kind(iterations=3), mutag)
    assert (matrix[0, 1], matrix.mean(dtype=float)) == pytest.approx((first, mean), abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "product"),
    [
        (WeisfeilerLehman, oracles.dot),
        (OptimalAssignment, oracles.intersection),
        (MinMax, oracles.min_over_max),
        (Tanimoto, lambda a, b: len(a.keys() & b.keys()) / len(a.keys() | b.keys())),
    ],
)
@given(seed=st.integers(0, 10_000), labels=st.sampled_from([0, 2, 50]), edge_labels=st.booleans())
def test_every_depth_matches_unfolding_trees(kind, product, seed, labels, edge_labels):
    graphs = random_graphs(seed, count=30, labels=labels)
    kernel = kind(iterations=[0, 1, 2, 3], edge_labels=edge_labels)
    for depth, matrix in enumerate(whole(kernel, graphs)):
        counts = [oracles.wl_counts(graph, depth, edge_labels) for graph in graphs]
        np.testing.assert_allclose(matrix, oracles.normalised(counts, product), atol=1e-6)


def test_edge_labels_count_only_when_asked_for():
    ethane_and_ethene = make_graphs([(2, [(0, 1)])] * 2, node_labels=[6] * 4, edge_labels=[1, 2])
    assert whole(WeisfeilerLehman(iterations=1), ethane_and_ethene)[0, 0, 1] == 1
    with_bonds = WeisfeilerLehman(iterations=1, edge_labels=True)
    assert whole(with_bonds, ethane_and_ethene)[0, 0, 1] == 0.5


@pytest.mark.parametrize("nodes", [4095, 4097], ids=["products fit float32", "they do not"])
def test_large_counts_give_the_same_bits_in_any_block(nodes):
    graphs = make_graphs([(nodes, []), (4001, [(0, 1)]), (3, [(0, 1)])])
    kernel = WeisfeilerLehman(iterations=0)
    counts = [oracles.wl_counts(graph, 0) for graph in graphs]
    expected = oracles.normalised(counts, oracles.dot).astype(np.float32)
    features = kernel.encode(graphs)
    np.testing.assert_array_equal(kernel.compare(features[1:], features)[0], expected[1:])
    np.testing.assert_array_equal(kernel.compare(features[1:], features[1:])[0], expected[1:, 1:])


def test_without_node_labels_colours_start_from_degrees():
    graphs = random_graphs(0)
    found = graphgram.MinMaxKernel(node_labels=False).fit_transform(graphs)
    np.testing.assert_array_equal(
        found, graphgram.MinMaxKernel().fit_transform(replace(graphs, node_labels=None))
    )
    assert not np.allclose(found, graphgram.MinMaxKernel().fit_transform(graphs))
