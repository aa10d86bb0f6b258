"""Agreement with GraKeL, which is given the dataset's files as parsed here, not by our reader."""

from functools import partial

import grakel
import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone

import graphgram
import network_oracles
from builders import for_grakel
from graphgram.kernels.neighborhood_hash import NeighborhoodHash

PAIRS = {
    "vertex": (graphgram.VertexHistogramKernel(), grakel.VertexHistogram(normalize=True)),
    "edge": (graphgram.EdgeHistogramKernel(), grakel.EdgeHistogram(normalize=True)),
    "wl": (
        graphgram.WeisfeilerLehmanKernel(iterations=5),
        grakel.WeisfeilerLehman(n_iter=5, normalize=True),
    ),
    "wl-oa": (
        graphgram.WeisfeilerLehmanOAKernel(iterations=3),
        grakel.WeisfeilerLehmanOptimalAssignment(n_iter=3, normalize=True),
    ),
    "shortest-path": (graphgram.ShortestPathKernel(), grakel.ShortestPath(normalize=True)),
}
FRAMEWORKS = {
    "core": (graphgram.CoreKernel(), grakel.CoreFramework()),
    "core over wl": (
        graphgram.CoreKernel(base=graphgram.WeisfeilerLehmanKernel(iterations=2)),
        grakel.CoreFramework(base_graph_kernel=(grakel.WeisfeilerLehman, {"n_iter": 2})),
    ),
    "core over wl-oa": (
        graphgram.CoreKernel(base={"kind": "wl-oa", "iterations": 1}),
        grakel.CoreFramework(
            base_graph_kernel=(grakel.WeisfeilerLehmanOptimalAssignment, {"n_iter": 1})
        ),
    ),
    "wl over shortest-path": (
        graphgram.WeisfeilerLehmanKernel(iterations=2, base="shortest-path"),
        grakel.WeisfeilerLehman(n_iter=2, base_graph_kernel=grakel.ShortestPath),
    ),
}
assert_agrees = partial(np.testing.assert_allclose, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *[(name, kind) for name in ("MUTAG", "PTC_FM") for kind in PAIRS],
        *[
            pytest.param("ENZYMES", kind, marks=pytest.mark.slow)
            for kind in PAIRS
            if kind not in ("edge", "wl-oa")  # It has no edge labels, and GraKeL's is very slow.
        ],
    ],
)
def test_agrees_with_grakel(data, name, kind):
    ours, theirs = PAIRS[kind]
    path = data / f"tu/{name}.zip"
    expected = theirs.fit_transform(for_grakel(path))
    np.testing.assert_allclose(
        ours.fit_transform(graphgram.read_graphs(path)), expected, rtol=0, atol=1e-6
    )


@pytest.fixture
def both(data):
    """Return a function that reads a set's first graphs, for us and for GraKeL."""

    def read(name, count, attributes=False):
        path = data / f"tu/{name}.zip"
        return graphgram.read_graphs(path)[:count], for_grakel(path, attributes)[:count]

    return read


def cosines(raw):
    return raw / np.sqrt(np.outer(raw.diagonal(), raw.diagonal()))


@pytest.mark.filterwarnings("ignore:overriding existing:UserWarning:grakel")
@pytest.mark.parametrize("name", ["PTC_FM", "ENZYMES"])
@pytest.mark.parametrize("kind", PAIRS | FRAMEWORKS)
def test_raw_and_normalised_values(both, name, kind):
    ours, theirs = map(clone, (PAIRS | FRAMEWORKS)[kind])
    graphs, lists = both(name, 12)
    theirs.set_params(normalize=False)
    expected = theirs.fit_transform(lists)
    assert_agrees(ours.fit_transform(graphs), cosines(expected))
    ours.set_params(normalize=False)
    assert_agrees(ours.fit(graphs[:8]).transform(graphs[8:]), expected[8:, :8])


@pytest.mark.parametrize(
    ("settings", "kernel_type"),
    [({"node_kernel": "linear"}, "linear"), ({"gamma": 0.01}, ("gaussian", 0.01))],
)
def test_graph_hopper(both, settings, kernel_type):
    graphs, lists = both("ENZYMES", 8, attributes=True)
    expected = grakel.GraphHopper(kernel_type=kernel_type).fit_transform(lists)
    ours = graphgram.GraphHopperKernel(**settings)
    assert_agrees(ours.fit_transform(graphs), cosines(expected))
    assert_agrees(ours.set_params(normalize=False).fit_transform(graphs), expected)


@pytest.mark.parametrize(("series", "rate"), [("geometric", 0.1), ("exponential", 0.5)])
def test_labelled_random_walks(both, series, rate):
    graphs, lists = both("MUTAG", 5)
    settings = {"kernel_type": series, "lamda": rate, "method_type": "baseline"}
    found = grakel.RandomWalkLabeled(**settings).fit_transform(lists)
    # GraKeL counts every pair of nodes as a walk of length 0, and not only those of one label.
    matching = graphgram.VertexHistogramKernel(normalize=False).fit_transform(graphs)
    expected = found - np.outer(graphs.node_counts, graphs.node_counts) + matching
    ours = graphgram.RandomWalkKernel(series=series, lambda_=rate, node_labels=True)
    assert_agrees(ours.fit_transform(graphs), cosines(expected))
    assert_agrees(ours.set_params(normalize=False).fit_transform(graphs), expected)


def test_unlabelled_random_walks(both):
    graphs, lists = both("MUTAG", 5)
    expected = grakel.RandomWalk(method_type="baseline").fit_transform(lists)
    ours = graphgram.RandomWalkKernel(series="geometric", normalize=False)
    assert_agrees(ours.fit_transform(graphs), expected)


class GivenBits(np.random.RandomState):
    """Hands GraKeL our bits for the labels, in the order in which it asks for them."""

    def __init__(self, bits):
        super().__init__()
        self.bits = bits

    def choice(self, *arguments, **options):
        return self.bits


@pytest.mark.parametrize("nh_type", ["simple", "count_sensitive"])
@pytest.mark.parametrize("bits", [3, 8, 64])
def test_neighborhood_hashes_from_the_same_bits(both, nh_type, bits):
    graphs, lists = both("MUTAG", 40)
    labels = np.array(list({label for _, of_nodes, _ in lists for label in of_nodes.values()}))
    random_state = GivenBits(NeighborhoodHash(bits=bits).bit_labels(labels))
    theirs = grakel.NeighborhoodHash(nh_type=nh_type, bits=bits, random_state=random_state)
    ours = graphgram.NeighborhoodHashKernel(count_sensitive=nh_type != "simple", bits=bits)
    assert_agrees(ours.fit_transform(graphs), theirs.fit_transform(lists))


class CanonicalNSPD(grakel.NeighborhoodSubgraphPairwiseDistance):
    """GraKeL's kernel with the paper's invariant. Its own depends on the order of the nodes."""

    def _hash_neighborhoods(self, vertices, edges, node_labels, edge_labels, within, distances):
        graph = nx.Graph()
        graph.add_nodes_from((node, {"label": node_labels[node]}) for node in vertices)
        graph.add_edges_from((*edge, {"label": edge_labels[edge]}) for edge in edges)
        return {
            (radius, root): network_oracles.invariant(graph.subgraph(within[radius][root]), root)
            for radius in range(self.r + 1)
            for root in vertices
        }


def test_nspd(both):
    graphs, lists = both("MUTAG", 15)
    expected = CanonicalNSPD(r=2, d=2).fit_transform(lists)
    ours = graphgram.NSPDKernel(radius=2, distance=2)
    assert_agrees(ours.fit_transform(graphs), cosines(expected))
    assert_agrees(ours.set_params(normalize=False).fit_transform(graphs), expected)


def test_grakels_nspd_departs_from_the_paper_as_the_docs_say():
    def path(order):
        edges = {pair: 1 for a, b in nx.utils.pairwise(order) for pair in ((a, b), (b, a))}
        return [edges, dict(sorted(zip(order, "CNOCCNOOC", strict=False))), edges]

    theirs = grakel.NeighborhoodSubgraphPairwiseDistance(r=1, d=1, normalize=True)
    assert theirs.fit_transform([path([0, 1, 2, 3]), path([2, 0, 3, 1])])[0, 1] < 0.9
    within = grakel.Graph(*path(range(9))).produce_neighborhoods(3, purpose="dictionary")
    assert sorted(within[3][0]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "settings", "theirs"),
    [
        ("MUTAG", {"label_width": 0.5}, partial(grakel.Propagation, w=0.5)),
        ("MUTAG", {"label_width": 0.1, "metric": "l2"}, partial(grakel.Propagation, w=0.1, M="H")),
        ("BZR", {}, grakel.PropagationAttr),
        (
            "BZR",
            {"metric": "l2", "attribute_width": 1},
            partial(grakel.PropagationAttr, M="L2", w=1),
        ),
    ],
)
def test_propagation_agrees_within_sampling_error(both, name, settings, theirs):
    graphs, lists = both(name, 4, attributes=name == "BZR")
    seeds = range(300)
    ours = partial(graphgram.PropagationKernel, normalize=False, **settings)
    a = np.array([ours(seed=seed).fit_transform(graphs) for seed in seeds])
    b = np.array([theirs(random_state=seed).fit_transform(lists) for seed in seeds])
    standard_errors = np.sqrt((a.var(axis=0) + b.var(axis=0)) / len(seeds))
    assert np.all(np.abs(a.mean(axis=0) - b.mean(axis=0)) < 4 * standard_errors)
    assert np.all(standard_errors < 0.06 * b.mean(axis=0))
