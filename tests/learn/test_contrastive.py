"""InfoGraph and GraphCL, against the same networks built from torch's own modules."""

import math

import networkx as nx
import numpy as np
import pytest
import torch
from torch.nn import functional

import graphgram
import oracles
from builders import random_graphs
from graphgram.kernels.trainable import Checkpoint, TrainingJob
from graphgram.learn.contrastive import training
from graphgram.learn.contrastive.kernels import GraphCL, InfoGraph
from graphgram.learn.contrastive.views import View, augmented
from graphgram.learn.deep.state import TrainingState

SMALL = {"features": "attributes", "levels": 2, "width": 5}
DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
    ),
]
both_kinds = pytest.mark.parametrize("kind", [InfoGraph, GraphCL])


def trained(kernel, graphs, device="cpu"):
    job = TrainingJob.of(kernel.fit([graphs]), graphs.ids, graphs.digests())
    return job, job.train_in_memory(graphs, device)


def layers_of(checkpoint):
    return [torch.tensor(layer) for layer in TrainingState.from_checkpoint(checkpoint).layers]


def linear(x, layer):
    return functional.linear(x, layer[:-1].T, layer[-1])


def gin(graphs, layers):
    """Return each graph's nodes' vectors, from dense matrices and torch's batch normalisation."""
    links = torch.block_diag(*(torch.tensor(oracles.adjacency(graph)) for graph in graphs))
    x, levels = torch.tensor(graphs.node_attributes), []
    for first, second, (factors, shifts) in (layers[:3], layers[3:6]):
        x = linear(linear(x + links @ x, first).relu(), second).relu()
        x = functional.batch_norm(x, None, None, factors, shifts, training=True)
        levels.append(x)
    return torch.hstack(levels).split(graphs.node_counts.tolist())


@both_kinds
def test_the_kernel_is_a_gaussian_on_the_summed_nodes(kind):
    graphs = random_graphs(0, 20)
    job, checkpoint = trained(kind(epochs=3, gamma=2, **SMALL), graphs)
    vectors = torch.stack([nodes.sum(dim=0) for nodes in gin(graphs, layers_of(checkpoint))])
    distances = torch.cdist(vectors, vectors).square().numpy()
    kernel = job.trained_kernel(checkpoint)
    features = kernel.encode(graphs)
    expected = np.exp(-2 * distances / distances.mean())
    np.testing.assert_allclose(kernel.compare(features, features)[0], expected, atol=1e-6)


def test_infographs_loss_is_the_jensen_shannon_estimate():
    graphs = random_graphs(1, 6)
    job, checkpoint = trained(InfoGraph(epochs=2, **SMALL), graphs)
    layers = layers_of(checkpoint)

    def head(x, w):
        return linear(linear(linear(x, w[0]).relu(), w[1]).relu(), w[2]).relu() + linear(x, w[3])

    own, others = [], []
    by_graph = gin(graphs, layers)
    for i, nodes in enumerate(by_graph):
        for j, whole in enumerate(by_graph):
            scores = head(nodes, layers[6:10]) @ head(whole.sum(dim=0), layers[10:])
            (own if i == j else others).extend(scores.tolist())
    expected = np.logaddexp(0, -np.array(own)).mean() + np.logaddexp(0, others).mean() - math.log(4)
    found = training.batch_loss(job.kernel, layers, graphs, np.random.default_rng(0))
    assert found.item() == pytest.approx(expected)


def test_graphcls_loss_contrasts_each_graph_with_the_others():
    graphs = random_graphs(1, 6)
    undamaged = GraphCL(epochs=2, augmentations="features", share=1e-12, temperature=0.5, **SMALL)
    job, checkpoint = trained(undamaged, graphs)
    layers = layers_of(checkpoint)
    z = [linear(linear(x.sum(dim=0), layers[6]).relu(), layers[7]) for x in gin(graphs, layers)]
    s = np.exp([[torch.cosine_similarity(a, b, dim=0).item() / 0.5 for b in z] for a in z])
    expected = -np.log(s.diagonal() / (s.sum(axis=1) - s.diagonal())).mean()
    found = training.batch_loss(job.kernel, layers, graphs, np.random.default_rng(0))
    assert found.item() == pytest.approx(expected)


@pytest.mark.parametrize("how", ["nodes", "edges", "features", "subgraph"])
def test_an_augmentation_damages_its_share_and_stays_within_each_graph(how):
    graphs = graphgram.as_graphs([nx.cycle_graph(50)] * 40 + [nx.empty_graph(1)] * 30)
    whole = View.of(graphs, GraphCL().fit([graphs]).inputs(graphs))
    view = augmented(graphs, whole, how, 0.3, np.random.default_rng(0))
    assert np.diff(view.offsets).min() == 1
    between_graphs = (view.pooling @ view.links @ view.pooling.T).toarray()
    assert not np.triu(between_graphs, 1).any()
    if how == "edges":
        kept = (view.links.multiply(whole.links).sum() - 2030) / 4000
        assert view.links.sum() == pytest.approx(whole.links.sum(), rel=0.03)
    else:
        kept = view.inputs.sum() / whole.inputs.sum()
    assert kept == pytest.approx(0.7, abs=0.035)
    if how == "subgraph":
        assert nx.number_connected_components(nx.Graph(view.links)) == len(graphs)


@both_kinds
def test_resuming_and_reordering_change_nothing(kind):
    graphs = random_graphs(2, 30)
    kernel = kind(epochs=4, batch_size=8, epoch_size=24, **SMALL)
    job, last = trained(kernel, graphs)
    first = next(job.train(job.kernel.first_checkpoint(), graphs.__getitem__, "cpu"))
    *_, resumed = job.train(Checkpoint.from_npz(first.to_npz()), graphs.__getitem__, "cpu")
    _, reordered = trained(kernel, graphs[::-1])
    assert len({job.trained_kernel(end).key for end in (last, resumed, reordered)}) == 1
    assert job.trained_kernel(first).key != job.trained_kernel(last).key


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("estimator", [graphgram.InfoGraphKernel, graphgram.GraphCLKernel])
def test_training_lowers_the_loss_and_finds_neighbours_in_the_same_family(estimator, device):
    makers = (nx.path_graph, nx.ladder_graph, lambda size: nx.grid_2d_graph(3, size))
    graphs = [make(size) for make in makers for size in range(20, 28)]
    kernel = estimator(width=8, epochs=30, device=device)
    nearest = (kernel.fit_transform(graphs) - np.eye(24)).argmax(axis=1)
    assert np.array_equal(nearest // 8, np.arange(24) // 8)
    losses = kernel.fit(random_graphs(0, 40)).loss_curve_
    assert losses[-5:].mean() < losses[:2].mean() - 0.2


def test_too_few_graphs_are_refused():
    with pytest.raises(graphgram.InputError, match="graphcl: training takes at least 3"):
        graphgram.GraphCLKernel().fit(random_graphs(0, 2))
