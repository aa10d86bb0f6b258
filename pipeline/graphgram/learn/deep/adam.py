"""Training a network with Adam over seeded mini-batches, an epoch at a time."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.learn.deep.base import NetworkKernel
from graphgram.learn.deep.state import TrainingState
from graphgram.support.arrays import Floats, Ints

Step = Callable[[list[Tensor], Graphs, Tensor | None, np.random.Generator], float]
"""Given the layers, a batch and its classes, this adds to the gradients and returns the loss."""


def adam_epochs(
    kernel: NetworkKernel,
    job: TrainingJob,
    start: Checkpoint,
    fetch: FetchGraphs,
    torch_device: str,
    step: Step,
) -> Iterator[tuple[TrainingState, Graphs]]:
    """Yield the state after each epoch that remains, with the graphs that the epoch visited."""
    state = TrainingState.from_checkpoint(start)
    layers = [
        torch.tensor(layer, device=torch_device, requires_grad=True) for layer in state.layers
    ]
    adam = _restore_adam(layers, state, kernel.learning_rate)

    for epoch in range(start.epochs, kernel.epochs):
        rng = np.random.default_rng([kernel.seed, epoch + 1])
        drawn = rng.permutation(len(job.positions))[: kernel.epoch_size]
        graphs = fetch(job.positions[drawn])
        losses = []
        for batch in _even_batches(len(drawn), kernel.batch_size):
            classes = None
            if job.classes is not None:
                classes = torch.tensor(job.classes[drawn[batch]], device=torch_device)
            adam.zero_grad()
            losses.append(step(layers, graphs[batch], classes, rng))
            adam.step()

        if not all(layer.isfinite().all() for layer in layers):
            raise InputError(
                f"{kernel.kind}: the weights overflowed in epoch {epoch + 1}. Lower the "
                "learning_rate, or set 'standardize: true' if the attributes are huge."
            )
        state = TrainingState(
            layers=[_copy_to_numpy(layer) for layer in layers],
            means=[_copy_to_numpy(adam.state[layer]["exp_avg"]) for layer in layers],
            squares=[_copy_to_numpy(adam.state[layer]["exp_avg_sq"]) for layer in layers],
            steps=state.steps + len(losses),
            loss_curve=[*state.loss_curve, float(np.mean(losses))],
        )
        yield state, graphs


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


def _even_batches(count: int, batch_size: int) -> list[Ints]:
    """Split evenly, since a remnant of two or three graphs would give a step as large as any."""
    return np.array_split(np.arange(count), math.ceil(count / batch_size))


def _copy_to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy().copy()
