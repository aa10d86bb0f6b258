"""Deep MMD-GK as its authors' code trains it without classes, which departs from their paper.

The network adds up each node with its neighbours, with no normalisation and no activation. The
kernel takes the root of d2, at one bandwidth. Each step takes all of a random 80% of the graphs.
"""

from collections.abc import Iterator

import numpy as np
import torch

import graphgram
from graphgram.learn.contrastive.views import View
from graphgram.learn.deep.batch_mmd import log_similarities
from graphgram.learn.deep.kernel import DeepMMD
from graphgram.learn.deep.sparse import sparse_product
from graphgram.support.arrays import Floats

EPOCHS = 100
LEARNING_RATE = 0.1
TRAINING_SHARE = 0.8


def training_graphs(graphs: "graphgram.Graphs") -> "graphgram.Graphs":
    shuffled = np.random.default_rng(0).permutation(len(graphs))
    return graphs[shuffled[: round(TRAINING_SHARE * len(graphs))]]


def kernels_by_epoch(
    graphs: "graphgram.Graphs", levels: int, gamma: float, bandwidth: float
) -> Iterator[Floats]:
    """Yield the Gram matrix that each epoch's step is computed from."""
    features = "labels" if graphs.node_attributes is None else "both"
    kernel = DeepMMD(features=features, gamma=gamma, bandwidths=bandwidth, distance="root")
    view = View.of(graphs, kernel.fit([graphs]).inputs(graphs))
    inputs = torch.tensor(view.inputs.toarray())
    torch.manual_seed(0)
    width = inputs.shape[1]
    layers = [torch.nn.Linear(width, width, bias=False, dtype=inputs.dtype) for _ in range(levels)]
    biases = inputs.new_zeros(levels, width, requires_grad=True)
    adam = torch.optim.Adam([*(layer.weight for layer in layers), biases], lr=LEARNING_RATE)

    for _ in range(EPOCHS):
        nodes = inputs
        for layer, bias in zip(layers, biases, strict=True):
            nodes = sparse_product(view.links, layer(nodes), on_host=True) + bias
        s = log_similarities(kernel, nodes, graphs.node_offsets, on_host=True).exp()
        yield s.detach().numpy()

        # Their divergence has s where log s belongs, so it falls as any similarity rises.
        sharpened = s**2 / s.sum(dim=0)
        target = (sharpened / sharpened.sum(dim=1, keepdim=True)).clamp(min=1e-300)
        adam.zero_grad()
        (target * (target.log() - s)).sum(dim=1).mean().backward()
        adam.step()
