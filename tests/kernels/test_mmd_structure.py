"""The node features of `features: structure`, and the scales that `fit` takes from the data."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import graphgram
import oracles
from builders import bare, make_graphs, of_distinct_shapes, random_graphs
from graphgram.kernels import sampling
from graphgram.kernels.mmd import kernel as mmd
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.neighbourhoods import HUB_DEGREE, Neighbourhoods
from graphgram.kernels.mmd.structure import structural_features
from graphgram.kernels.registry import expand
from graphgram.support import interruption

SCALED = {"features": "structure", "levels": 0, "bandwidths": "auto", "gamma": "auto"}


@pytest.mark.parametrize("seed", range(5))
def test_the_features_match_dense_matrices(seed, monkeypatch):
    monkeypatch.setattr(interruption, "STEPS_PER_CALL", 100)  # So that a batch takes many calls.
    graphs = random_graphs(seed, most_nodes=30)
    expected = np.vstack([oracles.structure(graph) for graph in graphs])
    np.testing.assert_allclose(structural_features(graphs), expected, rtol=0, atol=1e-11)


def test_beside_a_hub_only_two_features_are_approximate():
    graph = nx.gnm_random_graph(400, 600, seed=0)
    graph.add_edges_from((hub, node) for hub in (0, 1) for node in range(50 + hub, 350 + 9 * hub))
    graphs = graphgram.as_graphs([graph])
    found, expected = structural_features(graphs), oracles.structure(graphs)
    np.testing.assert_allclose(found[:, :6], expected[:, :6], rtol=0, atol=1e-11)
    shortfall = expected[:, 6] - found[:, 6]
    assert shortfall.min() > -1e-11
    assert 1e-6 < shortfall.max() <= 2 / HUB_DEGREE
    excess = found[:, 7] - expected[:, 7]
    assert excess.min() > -1e-11
    assert 0 < excess.max() < np.log(2)


def test_a_star_with_too_many_walks_to_follow_is_exact():
    """It has 4e10 walks of two steps."""
    leaves = 200_000
    nodes = Neighbourhoods(make_graphs([(leaves + 1, [(0, n + 1) for n in range(leaves)])]))
    assert not nodes.triangles.any()
    np.testing.assert_array_equal(nodes.two_steps.reached, [0] + [leaves - 1] * leaves)
    np.testing.assert_allclose(nodes.two_steps.return_probability, [1] + [1 / leaves] * leaves)


@pytest.mark.parametrize(
    ("features", "levels"),
    [("structure", 0), ("structure", 2), ("labels", 0), ("labels", 3), ("both", 1)],
)
@pytest.mark.parametrize(("distance", "form"), [("squared", np.abs), ("root", np.sqrt)])
def test_auto_bandwidths_and_gamma_match_float64(features, levels, distance, form):
    graphs = of_distinct_shapes(random_graphs(1, count=20, most_nodes=15))
    points = np.vstack(oracles.node_vectors(graphs, features, levels))
    bandwidths = cdist(points, points, "sqeuclidean").mean() * 2.0 ** np.arange(-3, 2)
    d2 = oracles.mmd_d2(graphs, features, levels, bandwidths)
    distances = form(np.where(d2 > 1e-9, d2, 0))
    expected = np.exp(-distances / np.median(distances[distances > 0]))
    settings = SCALED | {"features": features, "levels": levels, "distance": distance}
    found = graphgram.MMDKernel(**settings).fit_transform(graphs)
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_auto_bandwidths_make_the_attributes_unit_irrelevant():
    graphs = random_graphs(2)
    in_microns = replace(graphs, node_attributes=1e6 * graphs.node_attributes)
    kernel = graphgram.MMDKernel(bandwidths="auto")
    np.testing.assert_allclose(
        kernel.fit_transform(in_microns), kernel.fit_transform(graphs), atol=1e-5
    )


def test_structure_sees_no_labels_or_attributes():
    graphs = random_graphs(3)
    kernel = graphgram.MMDKernel(**SCALED)
    np.testing.assert_array_equal(kernel.fit_transform(bare(graphs)), kernel.fit_transform(graphs))
    assert MMD.parse(SCALED).is_structural
    assert not MMD(features="labels").is_structural


@pytest.mark.parametrize("embedding", [None, 64])
def test_graphs_that_cannot_be_told_apart_have_similarity_one(embedding):
    rings = [nx.cycle_graph(nodes) for nodes in (5, 6, 7, 7)]
    kernel = graphgram.MMDKernel(**SCALED, embedding=embedding)
    np.testing.assert_array_equal(kernel.fit_transform(rings), 1)
    assert 0 < kernel.transform([nx.star_graph(4)]).max() < 0.9


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(mmd, "_GRAPHS_FOR_SCALES", 15), (sampling, "_MOST_NODES_AND_EDGES", 150)],
)
def test_the_sample_depends_on_the_seed_but_not_on_order_batches_or_copies(
    module, limit, value, monkeypatch
):
    graphs = random_graphs(4, count=60)
    kernel = MMD.parse(SCALED | {"embedding": 64})
    on_all = kernel.fit([graphs])
    monkeypatch.setattr(module, limit, value)
    fitted = kernel.fit([graphs])
    assert fitted.state["mean"] != on_all.state["mean"]
    shuffled = graphs[np.random.default_rng(0).permutation(60)]
    batches = [shuffled[start : start + 7] for start in range(0, 60, 7)]
    assert kernel.fit([*batches, graphs[:30]]).state == fitted.state
    assert kernel.model_copy(update={"seed": 1}).fit([graphs]).state["mean"] != fitted.state["mean"]


def test_scales_are_measured_on_few_large_graphs_but_never_on_too_few():
    graphs = make_graphs([(3, [(0, 1)])] * 10)
    assert len(sampling.first_graphs(graphs, nodes_and_edges=21, fewest=2)) == 5
    assert len(sampling.first_graphs(graphs, nodes_and_edges=21, fewest=7)) == 7
    assert len(sampling.first_graphs(graphs, nodes_and_edges=21, fewest=20)) == 10


def test_gamma_of_large_graphs_comes_from_an_embedding(monkeypatch):
    graphs = random_graphs(5, count=30, most_nodes=20)
    kernel = MMD.parse(SCALED | {"reduce": "mean"})
    exact = kernel.fit([graphs]).state["median_distance"]
    monkeypatch.setattr(mmd, "_MOST_NODES_FOR_EXACT_GAMMA", 10)
    estimate = kernel.fit([graphs]).state["median_distance"]
    assert estimate != exact
    assert estimate == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"bandwidths": "wide"}, "kernels.0.bandwidths: got 'wide'"),
        ({"embedding": 8}, "an embedding of 8 columns is too narrow"),
        ({"embedding": True}, "kernels.0.embedding: got True"),
        ({"kind": "deep-mmd", "embedding": 64}, "so it has no 'embedding'"),
        ({"kind": "deep-mmd", "bandwidths": "auto"}, "Give 'bandwidths' as numbers"),
    ],
)
def test_bad_settings_are_refused(entry, message):
    with pytest.raises(graphgram.InputError, match=message):
        expand([{"kind": "mmd"} | entry])
