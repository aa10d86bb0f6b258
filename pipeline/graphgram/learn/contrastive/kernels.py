"""InfoGraph and GraphCL: their settings, and encoding with a trained network, without torch.

Both train a graph isomorphism network (Xu et al. 2019). A level adds up each node with its
neighbours, applies two ReLU layers, and normalises. A graph's vector is the sum of its nodes' at
every level, side by side. A layer is one matrix, whose last row is its bias.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, OneOrMore
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.kernels.vector_table import gaussians, to_vector_table
from graphgram.learn.contrastive.views import Augmentation, View
from graphgram.learn.deep.base import NetworkKernel
from graphgram.learn.deep.selection import check_enough_graphs
from graphgram.learn.deep.state import TrainingState, random_layer
from graphgram.support.arrays import Array, Floats, Ints

ARRAYS_PER_LEVEL = 3  # Two layers, and then the normalisation's factors over its shifts.


class Statistics(NamedTuple):
    """What is measured after an epoch, so that a graph's vector does not depend on its batch."""

    centres: Floats  # Levels x width: the mean over the nodes, before normalising.
    spreads: Floats  # Likewise the standard deviation.
    mean_vector: Floats  # Levels x width: the mean of the graphs' vectors.
    mean_squared_distance: Floats  # Between two graphs' vectors.

    def checkpoint(self, state: TrainingState) -> Checkpoint:
        return Checkpoint({**state.to_checkpoint().arrays, **self._asdict()}, state.loss_curve)


class ContrastiveKernel(NetworkKernel):
    """exp(-gamma |x - y|^2) between graphs' vectors, in units of their mean squared distance."""

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    levels: int = Field(default=3, ge=1, le=20)
    width: int = Field(default=32, ge=1, le=1024)
    gamma: PositiveFloat = 1.0
    epochs: PositiveInt = 20

    @property
    @abstractmethod
    def head_layers(self) -> int:
        """How many layers follow the encoder. Only the loss uses them."""

    def choose_graphs(self, ids: Array, candidates: Ints, classes: Sequence[object]) -> Ints:
        check_enough_graphs(self.kind, len(candidates))
        return candidates

    def first_checkpoint(self) -> Checkpoint:
        rng = np.random.default_rng(self.seed)
        size = self.levels * self.width
        shapes = self._encoder_shapes() + [(size + 1, size)] * self.head_layers
        layers = [random_layer(rng, shape) for shape in shapes]
        for layer in layers:
            layer[-1] = 0
        for level in range(self.levels):
            layers[ARRAYS_PER_LEVEL * level + 2][0] = 1
        zeros = np.zeros((self.levels, self.width))
        statistics = Statistics(zeros, zeros + 1, zeros, np.array(1.0))
        return statistics.checkpoint(TrainingState.starting_from(layers))

    def train_epochs(
        self, job: TrainingJob, start: Checkpoint, fetch: FetchGraphs, device: Device
    ) -> Iterator[Checkpoint]:
        from graphgram.learn.contrastive.training import train_epochs  # This imports torch.

        return train_epochs(self, job, start, fetch, device)

    def with_checkpoint(self, checkpoint: Checkpoint) -> Self:
        encoder = TrainingState.from_checkpoint(checkpoint).layers[: ARRAYS_PER_LEVEL * self.levels]
        return self._with_weights(
            encoder + [checkpoint.arrays[name] for name in Statistics._fields]
        )

    def encode(self, graphs: Graphs) -> pa.Table:
        shapes = self._encoder_shapes() + [(self.levels, self.width)] * 3 + [(1, 1)]
        *layers, centres, spreads, mean_vector, squared_unit = self._weights(shapes)
        view = View.of(graphs, self.inputs(graphs))
        nodes = view.inputs
        sums = []
        for level in range(self.levels):
            first, second, (factors, shifts) = layers[ARRAYS_PER_LEVEL * level :][:ARRAYS_PER_LEVEL]
            # A sparse product treats each row alike. BLAS would round a row differently in
            # another batch.
            nodes = np.maximum(view.links @ (csr_array(nodes) @ first[:-1]) + first[-1], 0)
            nodes = np.maximum(csr_array(nodes) @ second[:-1] + second[-1], 0)
            nodes = (nodes - centres[level]) / spreads[level] * factors + shifts
            sums.append(view.pooling @ nodes - mean_vector[level])
        return to_vector_table(np.hstack(sums) / np.sqrt(squared_unit))

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        return gaussians(a, b, self.gamma)

    def _encoder_shapes(self) -> list[tuple[int, int]]:
        shapes = []
        for inputs in [self.state["inputs"]] + [self.width] * (self.levels - 1):
            shapes += [(inputs + 1, self.width), (self.width + 1, self.width), (2, self.width)]
        return shapes


class InfoGraph(ContrastiveKernel):
    """The network learns to tell a graph's own nodes from those of others (Sun et al. 2020)."""

    kind = "infograph"

    @property
    def head_layers(self) -> int:
        return 8  # Three layers and a shortcut for the nodes, and the same for the graphs.


class GraphCL(ContrastiveKernel):
    """The network learns to match two damaged copies of each graph (You et al. 2020)."""

    kind = "graphcl"
    list_valued = ("augmentations",)

    augmentations: OneOrMore[Augmentation] = ("nodes", "subgraph")
    share: float = Field(default=0.2, gt=0, lt=1)
    temperature: PositiveFloat = 0.2

    @property
    def head_layers(self) -> int:
        return 2
