"""What every mode does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

from graphgram.config import Config
from graphgram.context import Combined, Context, Factor, Matrix, Stack, TileCounts
from graphgram.learn.clustering.clusters import Choice, Placement
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.matrix import KernelMatrix
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.cost import Cost
from graphgram.modes.lists import Entries
from graphgram.store.manifest import PlannedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import (
    CombineResult,
    Dataset,
    Layer,
    ModeName,
    NeighborResult,
    Part,
    Plan,
    StoredFile,
)
from graphgram.store.shuffle import Lines
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import Executor

Search = Callable[[Ints, int], NeighborLists]
"""Finds so many nearest graphs for those at some rising positions, who may be among them."""


class LearningSet(NamedTuple):
    """The members' matrices over the graphs from which the weights are learned."""

    matrices: Mapping[str, KernelMatrix]
    positions: Ints  # The position in the collection of each row of the matrices.
    shuffled: Ints  # A seeded order of those rows.
    executor: Executor  # Where passes over the matrices should run.


@dataclass(frozen=True)
class Missing:
    """The parts of a combined kernel that are still to be computed."""

    tiles: Array  # This is true for each such tile.
    strips: list[int]  # These are the numbers of such strips of the factor.

    def __bool__(self) -> bool:
        return bool(self.tiles.any() or self.strips)


class Clusters(NamedTuple):
    """A clustering that has just been learned."""

    model: list[Part]  # It is stored already.
    placements: Iterator[Placement]  # Where it puts the stored graphs, some at a time.
    eigenvalues: Floats
    passes: int
    warnings: list[str]
    stability: float
    choice: Choice | None = None


class Recall(NamedTuple):
    """The share of the true neighbours that the lists hold, as measured on a sample."""

    overall: float
    old: float | None = None  # After an append, these two are for the earlier and the new graphs.
    new: float | None = None

    @property
    def least(self) -> float:
        return min(share for share in self if share is not None)


class Reach(NamedTuple):
    """How far a graph must look for those within a threshold of it."""

    probes: int = 0  # This is how many cells of each layer it visits.
    recall: float | None = None  # This is the share that it then finds, or None if it finds all.


class FoundLinks(ABC):
    """The neighbour graph that a search has found."""

    @abstractmethod
    def cluster(self, context: Context, combined: Combined[Any], probes: int) -> Clusters:
        """Learn its clusters. A later graph will seek its place in so many cells, if any."""


@dataclass(frozen=True)
class Neighbors:
    entries: Sequence[Lines]  # These give tables of `Entries`, less those that are listed already.
    recall: Recall | None = None  # This and the next are None if the lists are exact.
    probes: int | None = None  # This is how many cells of each layer a later graph visits.
    links: FoundLinks | None = None  # These are for clustering, if they were asked for.


class Mode(ABC, Generic[Matrix]):
    """A way to build the combined kernel, to cluster it and to find neighbours under it."""

    name: ClassVar[ModeName]
    cost: ClassVar[type[Cost]]

    def needs_factor(self, config: Config) -> bool:
        return self.cost.has_factor(config)

    @abstractmethod
    def member_matrix(self, objects: Objects, manifest: PlannedManifest, name: str) -> KernelMatrix:
        """Return the exact matrix of one member of a store."""

    @abstractmethod
    def learning_set(self, context: Context, stack: Stack) -> LearningSet:
        """Return the matrices from which to learn the weights."""

    @abstractmethod
    def combined_matrix(
        self,
        objects: Objects,
        dataset: Dataset,
        plan: Plan,
        combination: CombineResult,
        factor: Factor | None,
    ) -> Matrix:
        """Return the combined kernel as it is stored, whether or not it is finished."""

    @abstractmethod
    def find_missing(self, combined: Combined[Matrix]) -> Missing:
        """Clear away the stale parts of the combined kernel, and say which parts it lacks."""

    @abstractmethod
    def build(self, context: Context, combined: Combined[Matrix], missing: Missing) -> TileCounts:
        """Compute the missing parts, and count those that stand in for the members' tiles."""

    def wanted_layers(
        self, config: Config, combined: Combined[Matrix], stored: Sequence[Layer]
    ) -> dict[str, slice]:
        """Return the graphs of each layer of cells that the search needs, by the layer's key."""
        return {}

    @abstractmethod
    def cluster(self, context: Context, combined: Combined[Matrix]) -> Clusters:
        """Learn clusters of all the graphs, by k-means or from the dense affinity."""

    @abstractmethod
    def place(
        self, context: Context, combined: Combined[Matrix], model: StoredFile, start: int
    ) -> Iterator[Placement]:
        """Put the graphs from position `start` on into the clusters of a stored model."""

    @abstractmethod
    def place_by_neighbors(
        self, context: Context, combined: Combined[Matrix], model: NeighborModel, start: int
    ) -> Iterator[Placement]:
        """Do the same for a model of the neighbour graph, which has no graph from `start` on."""

    @abstractmethod
    def find_neighbors(
        self,
        context: Context,
        combined: Combined[Matrix],
        earlier: NeighborResult | None,
        links: int = 0,
    ) -> Neighbors:
        """Find each graph's nearest others. Pairs that `earlier` covers are not compared again.

        A search from nothing can also give `links` neighbours of each graph, for clustering.
        """

    @abstractmethod
    def search_from(
        self, context: Context, combined: Combined[Matrix], rows: slice, probes: int
    ) -> Search:
        """Return a search for graphs in a range, which is small enough for a task to carry."""

    def measure_reach(
        self, context: Context, combined: Combined[Matrix], threshold: float
    ) -> Reach:
        return Reach()

    @abstractmethod
    def find_close(
        self,
        context: Context,
        combined: Combined[Matrix],
        threshold: float,
        start: int,
        probes: int,
    ) -> Iterator[Entries]:
        """Yield the graphs within a threshold of each graph from `start` on, itself included.

        All the entries of one owner come together.
        """

    def search_key(self, combined: Combined[Matrix]) -> str | None:
        """Return a digest of whatever the neighbours depend on besides the kernel itself."""
        return None

    @abstractmethod
    def graphs_per_query(self, dataset: Dataset, plan: Plan) -> int:
        """Return how many new graphs a query should compare with the store at a time."""
