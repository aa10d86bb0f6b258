"""The classical kernels against brute force, and their refusals."""

from collections import Counter
from functools import partial
from itertools import combinations
from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import graphgram
import oracles
from builders import make_graphs, random_graphs, renumbered
from graphgram.kernels.graphlet.exact import count_exactly
from graphgram.kernels.graphlet.sampled import class_of

seeds = given(seed=st.integers(0, 10_000))
few = settings(max_examples=8)


def assert_gives(estimator, graphs, expected, atol=1e-6):
    np.testing.assert_allclose(estimator.fit_transform(graphs), expected, rtol=0, atol=atol)


def pairwise(graphs, function):
    return np.array([[function(a, b) for b in graphs] for a in graphs])


def complete(nodes):
    return nodes, list(combinations(range(nodes), 2))


@pytest.mark.parametrize(
    ("estimator", "first", "mean"),
    [
        (graphgram.VertexHistogramKernel(), 0.986918, 0.966897),
        (graphgram.ShortestPathKernel(), 0.910556, 0.850134),
        (graphgram.RandomWalkKernel(lambda_=0.1), 0.999711, 0.998993),
    ],
)
def test_reference_values(mutag, estimator, first, mean):
    matrix = estimator.fit_transform(mutag)
    assert (matrix[0, 1], matrix.mean(dtype=float)) == pytest.approx((first, mean), abs=1e-6)


@seeds
def test_label_histograms(seed):
    graphs = random_graphs(seed)
    for estimator, field in [
        (graphgram.VertexHistogramKernel(), "node"),
        (graphgram.EdgeHistogramKernel(), "edge"),
    ]:
        counts = [Counter(getattr(graph, f"{field}_labels").tolist()) for graph in graphs]
        assert_gives(estimator, graphs, oracles.normalised(counts, oracles.dot))


def test_unlabelled_edges_share_one_label_and_no_edges_is_no_features():
    graphs = make_graphs([complete(2), complete(5), (1, []), (4, [])])
    assert_gives(graphgram.EdgeHistogramKernel(), graphs, np.kron(np.eye(2), np.ones((2, 2))))


@pytest.mark.parametrize(("labels", "node_labels"), [(3, True), (3, False), (0, True), (500, True)])
@few
@seeds
def test_shortest_path(seed, labels, node_labels):
    graphs = random_graphs(seed, most_nodes=40, labels=labels)
    counts = [oracles.path_counts(graph, node_labels) for graph in graphs]
    estimator = graphgram.ShortestPathKernel(node_labels=node_labels)
    assert_gives(estimator, graphs, oracles.normalised(counts, oracles.dot))
    # Encoded alone, the largest graph has more distinct paths than the first arrays can hold.
    largest = graphs[graphs.node_counts.argmax()]
    assert_gives(estimator, largest, [[1]])


@pytest.mark.parametrize("size", [3, 4, 5])
@few
@seeds
def test_graphlets_counted_in_full(seed, size):
    graphs = random_graphs(seed)
    counts = [oracles.graphlet_counts(graph, size) for graph in graphs]
    assert_gives(
        graphgram.GraphletKernel(size=size), graphs, oracles.normalised(counts, oracles.dot)
    )
    if size < 5:
        found = [sorted(row[row != 0]) for row in count_exactly(graphs, size)]
        assert found == [sorted(classes.values()) for classes in counts]


def test_exact_graphlet_counts_survive_a_hub_beyond_64_bits():
    leaves = 200_000
    (counts,) = count_exactly(make_graphs([(leaves + 1, [(0, n + 1) for n in range(leaves)])]), 4)
    assert counts[counts != 0].tolist() == [float(comb(leaves, 3)), float(comb(leaves, 4))]


def test_graphlet_classes_are_the_isomorphism_classes():
    """Every graph on n nodes extends one on n - 1, so this meets every class.

    A hash that ignores the nodes' order and gives the known number of classes is exact.
    """

    def word(matrix):
        rows = np.packbits(matrix, axis=1, bitorder="little").tobytes()
        return int.from_bytes(rows, "little", signed=len(matrix) == 8)

    rng = np.random.default_rng(0)
    for size, known in {5: 34, 6: 156, 7: 1044, 8: 12346}.items():
        classes = set()
        for smaller in (graph for graph in nx.graph_atlas_g() if len(graph) == size - 1):
            matrix = np.pad(nx.to_numpy_array(smaller, dtype=bool), (0, 1))
            for links in range(2 ** (size - 1)):
                matrix[-1] = matrix[:, -1] = links >> np.arange(size) & 1
                classes.add(class_of(word(matrix), size))
            order = rng.permutation(size)
            assert class_of(word(matrix[order][:, order]), size) == class_of(word(matrix), size)
        assert len(classes) == known


@pytest.mark.parametrize("size", [5, 8])
def test_sampled_graphlets_approach_the_full_count(size):
    graphs = random_graphs(1, count=40, most_nodes=19)
    graphs = graphs[graphs.node_counts > 16]
    full = graphgram.GraphletKernel(size=size, samples=80_000).fit_transform(graphs)
    errors = []
    for samples in (100, 6000):
        estimator = graphgram.GraphletKernel(size=size, samples=samples)
        errors.append(np.abs(estimator.fit_transform(renumbered(graphs, 0)) - full).max())
    assert 0 < errors[1] < min(errors[0], 0.04)
    first, second = (
        graphgram.GraphletKernel(size=size, seed=seed).fit_transform(graphs) for seed in (0, 1)
    )
    assert (first != second).any()


@pytest.mark.parametrize(
    ("series", "rate"), [("exponential", 0.1), ("exponential", 3), ("geometric", 0.02)]
)
@few
@seeds
def test_random_walk_matches_the_kronecker_product(seed, series, rate):
    graphs = random_graphs(seed, count=8, most_nodes=7)
    expected = oracles.normalised(
        list(graphs), partial(oracles.random_walk, series=series, rate=rate)
    )
    assert_gives(graphgram.RandomWalkKernel(series=series, lambda_=rate), graphs, expected)


def test_a_geometric_walk_close_to_its_limit():
    graphs = make_graphs(
        [complete(4), (10, [(0, n) for n in range(1, 10)]), (5, complete(4)[1][1:])]
    )
    expected = oracles.normalised(
        list(graphs), partial(oracles.random_walk, series="geometric", rate=0.998 / 9)
    )
    assert_gives(
        graphgram.RandomWalkKernel(series="geometric", lambda_=0.998 / 9), graphs, expected
    )


def test_an_exponential_walk_whose_counts_overflow_floats():
    dense = [nx.gnp_random_graph(60, 0.9, seed=seed) for seed in range(4)]
    spectra = [np.linalg.eigh(nx.to_numpy_array(graph)) for graph in dense]

    def log_kernel(a, b):
        weights = np.outer(a.eigenvectors.sum(axis=0), b.eigenvectors.sum(axis=0)) ** 2
        return logsumexp(0.8 * np.outer(a.eigenvalues, b.eigenvalues), b=weights)

    logs = pairwise(spectra, log_kernel)
    assert logs.min() > 2000
    expected = np.exp(logs - (logs.diagonal()[:, None] + logs.diagonal()) / 2)
    assert_gives(graphgram.RandomWalkKernel(lambda_=0.8), dense, expected)


@pytest.mark.parametrize("edge_labels", [False, True])
@few
@seeds
def test_wwl_on_labels_matches_a_transport_solver(seed, edge_labels):
    graphs = random_graphs(seed, count=8, labels=2)
    distances = pairwise(
        graphs, partial(oracles.wwl_on_labels, iterations=2, edge_labels=edge_labels)
    )
    estimator = graphgram.WassersteinWLKernel(
        features="labels", iterations=2, edge_labels=edge_labels, lambda_=3
    )
    assert_gives(estimator, graphs, np.exp(-3 * distances))


@few
@seeds
def test_wwl_on_attributes(seed):
    graphs = random_graphs(seed, count=8)
    distances = pairwise(graphs, partial(oracles.wwl_on_attributes, iterations=3))
    assert_gives(graphgram.WassersteinWLKernel(lambda_=0.5), graphs, np.exp(-0.5 * distances))


@pytest.mark.parametrize(("dimensions", "levels"), [(6, 4), (2, 0), (3, 1)])
@few
@seeds
def test_pyramid_match(seed, dimensions, levels):
    graphs = random_graphs(seed, count=20)
    graphs = graphs[[oracles.has_simple_spectrum(graph) for graph in graphs]]
    expected = oracles.normalised(
        list(graphs), partial(oracles.pyramid_match, dimensions=dimensions, levels=levels)
    )
    assert_gives(
        graphgram.PyramidMatchKernel(dimensions=dimensions, levels=levels), graphs, expected
    )


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (
            graphgram.RandomWalkKernel(series="geometric", lambda_=0.04),
            r"diverge.*graph 'g1', whose spectral radius is 5:.*exceed 0.999.*under 0.0398",
        ),
        (graphgram.RandomWalkKernel(lambda_=1e5), r"millions of terms on graph 'g1'.*under"),
        (
            graphgram.ShortestPathKernel(max_nodes=5),
            "'g1' has 6 nodes, over the limit of 5.*Raise the kernel's max_nodes",
        ),
        (graphgram.GraphletKernel(max_steps=100), "'g1' is so dense.*limit of 1e\\+02.*max_steps"),
        (graphgram.PyramidMatchKernel(max_nodes=5), "'g1' has 6 nodes, over the limit of 5"),
        (graphgram.WassersteinWLKernel(max_nodes=5), "'g1' has 6 nodes, over the limit of 5"),
    ],
)
def test_a_graph_beyond_a_kernel_is_refused_by_name(estimator, message):
    graphs = make_graphs([complete(3), complete(6)], node_attributes=np.ones((9, 1)))
    with pytest.raises(graphgram.InputError, match=message):
        estimator.fit(graphs)
    with pytest.raises(graphgram.InputError, match=message):
        estimator.fit(graphs[:1]).transform(graphs)


def test_wwl_needs_the_attributes_that_it_is_told_to_use():
    with pytest.raises(
        graphgram.InputError, match="wwl with 'features: attributes' needs node attributes"
    ):
        graphgram.WassersteinWLKernel(features="attributes").fit(make_graphs([complete(3)]))
