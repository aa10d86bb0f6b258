"""What a stage is given: the context of its run, and the results of the stages before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphgram.config import Config
from graphgram.graphs import Graphs, joined_digests
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.matrix import KernelMatrix
from graphgram.model.features import StoredFeatures
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, CombineResult, Dataset, Layer, Network, Plan
from graphgram.store.shards import Catalogue, read_graphs_at
from graphgram.support.arrays import Array, Ints
from graphgram.support.executors import Executor

Matrix = TypeVar("Matrix", bound=KernelMatrix)


@dataclass(frozen=True)
class Context:
    """The settings, the store's files and the workers. It is the same for every stage of a run."""

    config: Config
    objects: Objects
    executor: Executor


@dataclass(frozen=True)
class Ingested:
    """The stored graphs: the result of `ingest`."""

    dataset: Dataset
    catalogue: Catalogue
    by_structure: bool = False  # Whether the kernels can tell apart molecules with equal graphs.

    @property
    def digests(self) -> Array:
        """A hash of each graph's content, as far as the kernels see it."""
        if self.by_structure:
            return joined_digests(self.catalogue.digests, self.catalogue.structures)
        return self.catalogue.digests

    def shuffled(self, seed: int) -> Ints:
        """Return the graphs' positions in a seeded order that does not depend on the input's."""
        return shuffle_by_content(self.digests, seed)

    def read(self, objects: Objects, positions: Ints) -> Graphs:
        return read_graphs_at(objects, self.dataset.shards, positions)


@dataclass(frozen=True)
class Stack:
    """The fitted kernels, and the plan of their matrices: the result of `train`."""

    graphs: Ingested
    plan: Plan
    kernels: list[NamedKernel]
    networks: dict[str, Network]

    @property
    def dataset(self) -> Dataset:
        return self.graphs.dataset

    @property
    def identities(self) -> Array:
        """A value for each graph, equal for graphs that no kernel of the stack can tell apart."""
        if self.plan.id_blocks:
            return np.arange(self.dataset.graphs)
        return self.graphs.digests


class Factor(NamedTuple):
    """The low-rank factor of the combined kernel, and the landmarks that it comes from."""

    rows: StoredFactor
    approximation: Approximation


@dataclass(frozen=True)
class Combined(Generic[Matrix]):
    """The combined kernel: the result of `combine`."""

    stack: Stack
    combination: CombineResult
    features: StoredFeatures  # These give its exact value for any pair of graphs.
    matrix: Matrix  # This is how the mode stores it.
    factor: Factor | None
    layers: Sequence[Layer] = ()  # In low rank, these hold the cells that a search visits.

    @property
    def graphs(self) -> Ingested:
        return self.stack.graphs

    @property
    def dataset(self) -> Dataset:
        return self.stack.dataset


class TileCounts(NamedTuple):
    computed: int = 0
    reused: int = 0
