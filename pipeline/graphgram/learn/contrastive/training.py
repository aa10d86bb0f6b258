"""The network of InfoGraph and GraphCL as a differentiable function, and their two losses."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_for
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.learn.contrastive.kernels import (
    ARRAYS_PER_LEVEL,
    ContrastiveKernel,
    GraphCL,
    Statistics,
)
from graphgram.learn.contrastive.views import View, augmented
from graphgram.learn.deep.adam import adam_epochs
from graphgram.learn.deep.sparse import sparse_product
from graphgram.support.arrays import owners

_GRAPHS_FOR_STATISTICS = 1024
_LEAST_VARIANCE = 1e-5


class Output(NamedTuple):
    nodes: Tensor  # Each node's vectors at every level, side by side.
    graphs: Tensor  # Their sums over each graph.
    centres: Tensor
    spreads: Tensor


def train_epochs(
    kernel: ContrastiveKernel,
    job: TrainingJob,
    start: Checkpoint,
    fetch: FetchGraphs,
    device: Device,
) -> Iterator[Checkpoint]:
    """Yield the checkpoint after each epoch that remains."""
    torch_device = gpu_for(device) or "cpu"

    def step(layers: list[Tensor], graphs: Graphs, _: object, rng: np.random.Generator) -> float:
        loss = batch_loss(kernel, layers, graphs, rng)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.item()

    for state, graphs in adam_epochs(kernel, job, start, fetch, torch_device, step):
        layers = [torch.tensor(layer, device=torch_device) for layer in state.layers]
        yield _measure(kernel, layers, graphs[:_GRAPHS_FOR_STATISTICS]).checkpoint(state)


def batch_loss(
    kernel: ContrastiveKernel, layers: Sequence[Tensor], graphs: Graphs, rng: np.random.Generator
) -> Tensor:
    head = layers[-kernel.head_layers :]
    whole = View.of(graphs, kernel.inputs(graphs))
    if not isinstance(kernel, GraphCL):
        output = forward(kernel.levels, layers, whole)
        scores = _residual(output.nodes, head[:4]) @ _residual(output.graphs, head[4:]).T
        return _jensen_shannon(scores, torch.tensor(owners(whole.offsets), device=scores.device))

    projections = []
    for how in rng.choice(kernel.augmentations, 2):
        view = augmented(graphs, whole, how, kernel.share, rng)
        vectors = forward(kernel.levels, layers, view).graphs
        projections.append(normalize(_affine(_affine(vectors, head[0]).relu(), head[1])))
    scores = projections[0] @ projections[1].T / kernel.temperature
    others = scores.diagonal_scatter(scores.new_full([len(scores)], -math.inf))
    return (others.logsumexp(dim=1) - scores.diagonal()).mean()


def forward(levels: int, layers: Sequence[Tensor], view: View) -> Output:
    """Run the encoder, and normalise each level by the view's own statistics."""
    on_host = not layers[0].is_cuda
    outputs: list[Tensor] = []
    centres, spreads = [], []
    for level in range(levels):
        first, second, (factors, shifts) = layers[ARRAYS_PER_LEVEL * level :][:ARRAYS_PER_LEVEL]
        if outputs:
            summed = sparse_product(view.links, outputs[-1] @ first[:-1], on_host)
        else:
            summed = sparse_product(view.links @ view.inputs, first[:-1], on_host)
        nodes = _affine((summed + first[-1]).relu(), second).relu()
        centres.append(nodes.mean(dim=0))
        nodes = nodes - centres[-1]
        spreads.append((nodes.square().mean(dim=0) + _LEAST_VARIANCE).sqrt())
        outputs.append(nodes * (factors / spreads[-1]) + shifts)
    nodes = torch.hstack(outputs)
    graphs = sparse_product(view.pooling, nodes, on_host)
    return Output(nodes, graphs, torch.stack(centres), torch.stack(spreads))


def _measure(kernel: ContrastiveKernel, layers: Sequence[Tensor], graphs: Graphs) -> Statistics:
    output = forward(kernel.levels, layers, View.of(graphs, kernel.inputs(graphs)))
    vectors, centres, spreads = (part.cpu().numpy() for part in output[1:])
    # The mean squared distance between two rows is twice their variance.
    distance = np.array(2 * (vectors.var(axis=0).sum() + _LEAST_VARIANCE))
    return Statistics(centres, spreads, vectors.mean(axis=0).reshape(centres.shape), distance)


def _affine(vectors: Tensor, layer: Tensor) -> Tensor:
    return torch.addmm(layer[-1], vectors, layer[:-1])


def _residual(vectors: Tensor, layers: Sequence[Tensor]) -> Tensor:
    """Return the sum of some ReLU layers and a linear shortcut, which is the last of `layers`."""
    hidden = vectors
    for layer in layers[:-1]:
        hidden = _affine(hidden, layer).relu()
    return hidden + _affine(vectors, layers[-1])


def _jensen_shannon(scores: Tensor, graph_of_node: Tensor) -> Tensor:
    """Return the negative of the estimate of mutual information, from scores as nodes x graphs."""
    own = scores.gather(1, graph_of_node[:, None])
    others = (softplus(scores).sum() - softplus(own).sum()) / (scores.numel() - len(own))
    return softplus(-own).mean() + others - 2 * math.log(2)
