"""What a stage is given: the context of its run, and the results of the stages before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphgram.config import Config
from graphgram.graphs import Graphs
from graphgram.identities import joined_digests
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.matrix import KernelMatrix
from graphgram.model.features import StoredFeatures
from graphgram.store.catalogue import Catalogue
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, CombineResult, Dataset, Layer, Network, Plan
from graphgram.store.shard_index import ShardIndex
from graphgram.store.shards import read_graphs_at
from graphgram.support.arrays import Array, Ints, spread_sample
from graphgram.support.executors import Executor

MOST_SAMPLED = 1 << 20  # A larger collection is sampled by position before it is shuffled.

Matrix = TypeVar("Matrix", bound=KernelMatrix)


@dataclass(frozen=True)
class Context:
    """The settings, the store's files and the workers. It is the same for every stage of a run."""

    config: Config
    objects: Objects
    executor: Executor


class Shuffled(NamedTuple):
    """Some graphs in a seeded order, which does not depend on the order in which they came."""

    positions: Ints
    digests: Array  # A hash of each one's content, as far as the kernels see it.


@dataclass(frozen=True)
class Ingested:
    """The stored graphs: the result of `ingest`."""

    dataset: Dataset
    by_details: bool = False  # Whether the kernels can tell apart graphs with equal digests.
    _samples: dict[tuple[int, int], Shuffled] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def shards(self) -> ShardIndex:
        return ShardIndex.of(self.dataset.shards)

    def digests(self, objects: Objects, positions: Ints) -> Array:
        """Return a hash, as far as the kernels see it, of the graph at each rising position."""
        catalogue = Catalogue.read_at(objects, self.shards, positions)
        if self.by_details:
            return joined_digests(catalogue.digests, catalogue.details)
        return catalogue.digests

    def shuffled(self, context: Context) -> Shuffled:
        """Return all the graphs. This is for work whose memory grows with them in any case."""
        if self.dataset.graphs <= MOST_SAMPLED:
            return self.sample(context)
        return self._shuffle(context, np.arange(self.dataset.graphs))

    def sample(self, context: Context, among: int | None = None) -> Shuffled:
        """Return up to `MOST_SAMPLED` of the graphs, or of the first `among` of them."""
        key = count, seed = among or self.dataset.graphs, context.config.seed
        if key not in self._samples:
            positions = spread_sample(slice(0, count), MOST_SAMPLED, seed)
            self._samples[key] = self._shuffle(context, positions)
        return self._samples[key]

    def read(self, objects: Objects, positions: Ints) -> Graphs:
        return read_graphs_at(objects, self.dataset.shards, positions)

    def _shuffle(self, context: Context, positions: Ints) -> Shuffled:
        digests = self.digests(context.objects, positions)
        order = shuffle_by_content(digests, context.config.seed)
        return Shuffled(positions[order], digests[order])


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

    def identities(self, positions: Ints, digests: Array) -> Array:
        """Return values that are equal for graphs which no kernel of the stack can tell apart."""
        return positions if self.plan.id_blocks else digests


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
