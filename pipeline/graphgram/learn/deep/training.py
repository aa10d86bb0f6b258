"""Training Deep MMD-GK."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_for
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.learn.deep.adam import adam_epochs
from graphgram.learn.deep.batch_mmd import log_similarities
from graphgram.learn.deep.kernel import DeepMMD
from graphgram.learn.deep.losses import batch_loss
from graphgram.learn.deep.network import node_vectors


def train_epochs(
    kernel: DeepMMD, job: TrainingJob, start: Checkpoint, fetch: FetchGraphs, device: Device
) -> Iterator[Checkpoint]:
    """Yield the checkpoint after each epoch that remains."""
    torch_device = gpu_for(device) or "cpu"

    def step(layers: list[Tensor], graphs: Graphs, classes: Tensor | None, _: object) -> float:
        return backpropagate(kernel, layers, graphs, classes, torch_device == "cpu")

    for state, _ in adam_epochs(kernel, job, start, fetch, torch_device, step):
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
