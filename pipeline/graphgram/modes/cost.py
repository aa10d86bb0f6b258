"""What a run needs in disk, memory and time, from its size. The constants are fitted to runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

from graphgram.config import Config
from graphgram.context import MOST_SAMPLED
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.clustering.choosing import GROUPS_SAMPLE
from graphgram.learn.clustering.neighbor_clusters import links_needed
from graphgram.learn.weights.combine import DEFAULT_SAMPLE
from graphgram.modes.rates import (
    SECONDS_PER_FILE,
    SECONDS_PER_TASK,
    SECONDS_TO_READ_AN_ENTRY,
    SECONDS_TO_WRITE_AN_ENTRY,
    Rates,
)
from graphgram.store.partitioned import GRAPHS_PER_PART

SPARE_EIGENVECTORS = 15  # The eigensolver carries these beyond the number of clusters.
BYTES_PER_LINK = 80

_IDLE_WORKER_BYTES = 350e6
_IDLE_DRIVER_BYTES = 400e6
_FEATURE_BYTES_PER_NODE = 30
_KMEANS_PASSES = 8


@dataclass(frozen=True)
class Cost(ABC):
    """The cost of a run in one mode. Each mode fills in the parts that are its own."""

    config: Config
    kernels: Sequence[NamedKernel]
    graphs: int
    nodes: int
    tile: int
    reason: str  # Why the run is in this mode.

    @staticmethod
    @abstractmethod
    def has_factor(config: Config) -> bool:
        """Tell whether a run with these settings stores a factor."""

    @property
    @abstractmethod
    def tiles(self) -> int:
        """The number that `tiles_computed` would reach."""

    @property
    @abstractmethod
    def array_bytes(self) -> int:
        """The size of the Zarr arrays."""

    @property
    @abstractmethod
    def arrays_take(self) -> str:
        """The start of a sentence that goes on to give the arrays' size."""

    @property
    @abstractmethod
    def mode_memory(self) -> tuple[float, float]:
        """The bytes that a worker holds for this mode throughout, and in its largest task."""

    @abstractmethod
    def mode_seconds(self, rates: Rates) -> dict[str, float]:
        """Return the seconds on one core that this mode adds to each stage."""

    @property
    def contradiction(self) -> str | None:
        """What is wrong with the other settings in this mode, if anything."""
        return None

    def cell_bytes(self, rates: Rates) -> float:
        """Return the size of the cells that the search visits, if the mode has any."""
        return 0

    @property
    def members(self) -> int:
        return sum(len(names) for names, _ in self.kernels)

    @property
    def strips(self) -> int:
        return ceil(self.graphs / self.tile)

    @property
    def shards(self) -> int:
        return ceil(self.graphs / self.config.source.shard_size)

    @property
    def landmarks(self) -> int:
        """The number of landmarks, which is zero if there is no factor."""
        return min(self.config.gram.landmarks, self.graphs) if self.has_factor(self.config) else 0

    @property
    def sample(self) -> int:
        sample = self.config.combine.sample
        return min(self.graphs, DEFAULT_SAMPLE if sample == "all" else sample)

    @property
    def links(self) -> int:
        """The number of links in the neighbour graph, which is zero if that is not clustered."""
        cluster = self.config.cluster
        if not cluster.uses_neighbors(self.graphs):
            return 0
        return self.graphs * links_needed(self.graphs, cluster)

    @property
    def link_memory(self) -> float:
        """The bytes that it takes to cluster the neighbour graph in the driver."""
        return BYTES_PER_LINK * self.links

    @property
    def local_workers(self) -> int:
        compute = self.config.compute
        return 0 if compute.is_remote else compute.local_workers(self.nodes**2)

    @property
    def has_workers(self) -> bool:
        return self.local_workers > 0 or self.config.compute.is_remote

    @property
    def seconds_per_task(self) -> float:
        return SECONDS_PER_TASK if self.has_workers else 0.0

    @property
    def factor_bytes(self) -> int:
        return 4 * self.strips * self.tile * self.landmarks

    @property
    def feature_bytes_per_graph(self) -> float:
        widths = [kernel.embedding or 0 for _, kernel in self.kernels if isinstance(kernel, MMD)]
        return _FEATURE_BYTES_PER_NODE * self.nodes / self.graphs + 2 * sum(widths)

    @property
    def worker_memory(self) -> int:
        return int(_IDLE_WORKER_BYTES + self._task_memory)

    @property
    def driver_memory(self) -> int:
        """The driver's peak. The stages take turns, so it is the largest of them that counts."""
        most_clusters = self.config.cluster.most_clusters
        weights = (8 * self.members + 16) * self.sample**2
        if self.links:
            clusters = self.link_memory + 40 * min(self.graphs, GROUPS_SAMPLE) ** 2
        elif self.landmarks:
            centroids = most_clusters * (16_384 + 40 * self.landmarks)
            clusters = 40 * self.landmarks**2 + 40 * self.graphs + centroids
        else:
            clusters = 200 * self.graphs * min(self.graphs, most_clusters + SPARE_EIGENVECTORS)
        lists = 60 * self.config.neighbors.k * min(self.graphs, GRAPHS_PER_PART)
        catalogue = 12 * self.graphs + 100 * min(self.graphs, MOST_SAMPLED)
        own_tasks = 0 if self.has_workers else self._task_memory
        return int(_IDLE_DRIVER_BYTES + catalogue + max(weights, clusters, lists) + own_tasks)

    def block_memory(self, columns: int, chunk_columns: int) -> float:
        """Return the bytes that it takes to compute and store one block of a strip."""
        per_entry = max(
            8 * len(names) + (16 * kernel.planes + 16 if isinstance(kernel, MMD) else 0)
            for names, kernel in self.kernels
        )
        # A chunk is padded to its full size, and copied twice on its way to the store.
        return per_entry * min(self.tile, self.graphs) * columns + 12 * self.tile * chunk_columns

    def seconds(self, rates: Rates) -> dict[str, float]:
        """Return the seconds on one core that tiles, factor and search add to each stage."""
        seconds = self.mode_seconds(rates)
        if self.landmarks:
            for stage, more in self._factor_seconds(rates).items():
                seconds[stage] = seconds.get(stage, 0) + more
        if self.links:  # The search for neighbours moves into this stage.
            seconds["cluster"] = seconds.pop("neighbors")
        return seconds

    def with_setting(self, section: str, **values: Any) -> Self:
        changed = getattr(self.config, section).model_copy(update=values)
        return replace(self, config=self.config.model_copy(update={section: changed}))

    @property
    def _task_memory(self) -> float:
        side = min(self.tile, self.graphs)
        graphs_held = min(self.graphs, 8 * self.config.source.shard_size + 2 * side)
        most_clusters = self.config.cluster.most_clusters
        if self.links:
            vectors = 0
        elif self.landmarks:
            vectors = 48 * self.landmarks**2 + most_clusters * (28 * self.landmarks + 8 * side)
        else:
            vectors = 16 * self.graphs * (most_clusters + SPARE_EIGENVECTORS)
        held, largest_task = self.mode_memory
        return self.feature_bytes_per_graph * graphs_held + held + max(largest_task, vectors)

    def _factor_seconds(self, rates: Rates) -> dict[str, float]:
        cluster = self.config.cluster
        entries = self.graphs * self.landmarks
        projecting = self.landmarks * rates.product
        writing = entries * (rates.combined_entry + projecting + SECONDS_TO_WRITE_AN_ENTRY)
        reading_features = self.strips * len(rates.weighted) * SECONDS_PER_FILE
        one_pass = entries * 2 * (SECONDS_TO_READ_AN_ENTRY + cluster.most_clusters * rates.product)
        embedding = entries * projecting if cluster.method == "spectral" else 0
        return {
            "combine": writing + reading_features,
            "cluster": _KMEANS_PASSES * one_pass + embedding,
        }
