"""Adam over seeded mini-batches, an epoch at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_for
from graphgram.kernels.mmd.deep import DeepMMD
from graphgram.learn.deep.batch_mmd import log_similarities
from graphgram.learn.deep.checkpoint import Checkpoint
from graphgram.learn.deep.lesson import Lesson
from graphgram.learn.deep.losses import batch_loss
from graphgram.learn.deep.network import node_vectors
from graphgram.support.arrays import Floats, Ints


def train(
    lesson: Lesson, start: Checkpoint, fetch: Callable[[Ints], Graphs], device: Device
) -> Iterator[Checkpoint]:
    """The checkpoint after each epoch that remains. `fetch` gives the graphs at some positions."""
    kernel, place = lesson.kernel, gpu_for(device) or "cpu"
    layers = [torch.tensor(layer, device=place, requires_grad=True) for layer in start.layers]
    adam = torch.optim.Adam(layers, lr=kernel.learning_rate)
    for layer, mean, square in zip(layers, start.means, start.squares, strict=True):
        moments = {"exp_avg": layer.new_tensor(mean), "exp_avg_sq": layer.new_tensor(square)}
        adam.state[layer] = {"step": torch.tensor(float(start.steps)), **moments}

    steps, curve = start.steps, start.loss_curve
    for epoch in range(start.epochs, kernel.epochs):
        drawn = lesson.draw(epoch)
        graphs, losses = fetch(lesson.positions[drawn]), []
        for batch in lesson.batches(len(drawn)):
            classes = (
                None
                if lesson.classes is None
                else torch.tensor(lesson.classes[drawn[batch]], device=place)
            )
            adam.zero_grad()
            losses.append(
                backpropagate(kernel, layers, graphs[batch], classes, on_host=place == "cpu")
            )
            adam.step()
        steps, curve = steps + len(losses), [*curve, float(np.mean(losses))]
        if not all(layer.isfinite().all() for layer in layers):
            raise InputError(
                f"deep-mmd: the weights overflowed in epoch {epoch + 1}. Lower the learning_rate, or set "
                "'standardize: true' if the attributes are huge."
            )
        means, squares = (
            _arrays([adam.state[layer][name] for layer in layers])
            for name in ("exp_avg", "exp_avg_sq")
        )
        yield Checkpoint(_arrays(layers), means, squares, steps, curve)


def backpropagate(
    kernel: DeepMMD,
    layers: Sequence[Tensor],
    graphs: Graphs,
    classes: Tensor | None,
    on_host: bool = True,
) -> float:
    """A batch's loss, with its gradient added to the layers'. Unless `on_host`, all is in torch, on any device."""
    points = node_vectors(kernel, layers, graphs, on_host)
    loss = batch_loss(
        kernel, log_similarities(kernel, points, graphs.node_offsets, on_host), classes
    )
    loss.backward()  # type: ignore[no-untyped-call]
    return loss.item()


def _arrays(tensors: Sequence[Tensor]) -> list[Floats]:
    return [tensor.detach().cpu().numpy().copy() for tensor in tensors]
