"""Training Deep MMD-GK with Adam over seeded mini-batches, an epoch at a time."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_for
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.learn.deep.batch_mmd import log_similarities
from graphgram.learn.deep.kernel import DeepMMD
from graphgram.learn.deep.losses import batch_loss
from graphgram.learn.deep.network import node_vectors
from graphgram.learn.deep.state import TrainingState
from graphgram.support.arrays import Floats, Ints


def train_epochs(
    kernel: DeepMMD, job: TrainingJob, start: Checkpoint, fetch: FetchGraphs, device: Device
) -> Iterator[Checkpoint]:
    """Yield the checkpoint after each epoch that remains."""
    torch_device = gpu_for(device) or "cpu"
    on_host = torch_device == "cpu"
    state = TrainingState.from_checkpoint(start, kernel.levels)
    layers = [
        torch.tensor(layer, device=torch_device, requires_grad=True) for layer in state.layers
    ]
    adam = _restore_adam(layers, state, kernel.learning_rate)

    for epoch in range(start.epochs, kernel.epochs):
        drawn = _draw_epoch(kernel, len(job.positions), epoch)
        graphs = fetch(job.positions[drawn])
        losses = []
        for batch in _even_batches(len(drawn), kernel.batch_size):
            classes = None
            if job.classes is not None:
                classes = torch.tensor(job.classes[drawn[batch]], device=torch_device)
            adam.zero_grad()
            losses.append(backpropagate(kernel, layers, graphs[batch], classes, on_host))
            adam.step()

        if not all(layer.isfinite().all() for layer in layers):
            raise InputError(
                f"deep-mmd: the weights overflowed in epoch {epoch + 1}. Lower the learning_rate, "
                "or set 'standardize: true' if the attributes are huge."
            )
        state = TrainingState(
            layers=[_copy_to_numpy(layer) for layer in layers],
            means=[_copy_to_numpy(adam.state[layer]["exp_avg"]) for layer in layers],
            squares=[_copy_to_numpy(adam.state[layer]["exp_avg_sq"]) for layer in layers],
            steps=state.steps + len(losses),
            loss_curve=[*state.loss_curve, float(np.mean(losses))],
        )
        yield state.to_checkpoint()


def backpropagate(
    kernel: DeepMMD,
    layers: Sequence[Tensor],
    graphs: Graphs,
    classes: Tensor | None,
    on_host: bool = True,
) -> float:
    """Return a batch's loss, and add its gradient to the layers' gradients.

    With `on_host`, the heavy parts run in SciPy and compiled code. Otherwise everything runs in
    torch, on any device.
    """
    points = node_vectors(kernel, layers, graphs, on_host)
    log_s = log_similarities(kernel, points, graphs.node_offsets, on_host)
    loss = batch_loss(kernel, log_s, classes)
    loss.backward()  # type: ignore[no-untyped-call]
    return loss.item()


def _restore_adam(
    layers: list[Tensor], state: TrainingState, learning_rate: float
) -> torch.optim.Adam:
    adam = torch.optim.Adam(layers, lr=learning_rate)
    for layer, mean, square in zip(layers, state.means, state.squares, strict=True):
        adam.state[layer] = {
            "step": torch.tensor(float(state.steps)),
            "exp_avg": layer.new_tensor(mean),
            "exp_avg_sq": layer.new_tensor(square),
        }
    return adam


def _draw_epoch(kernel: DeepMMD, count: int, epoch: int) -> Ints:
    """Return which of `count` training graphs an epoch visits, in a seeded order."""
    rng = np.random.default_rng([kernel.seed, epoch + 1])
    return rng.permutation(count)[: kernel.epoch_size]


def _even_batches(count: int, batch_size: int) -> list[Ints]:
    """Split evenly, since a remnant of two or three graphs would give a step as large as any."""
    return np.array_split(np.arange(count), math.ceil(count / batch_size))


def _copy_to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy().copy()
