"""What a job needs in disk and memory, from its size alone. The constants are fitted to measured runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.filesize import decimal

from graphgram.config import Config
from graphgram.errors import InputError
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.neighbors import index
from graphgram.learn.weights.combine import DEFAULT_SAMPLE
from graphgram.store.features import CACHE_BYTES
from graphgram.store.manifest import Mode, Plan

SEARCH_TASK_BYTES = 96 << 20

_LARGEST_TILE, _SMALLEST_TILE = 1024, 64
_NODES_PER_STRIP = 40_000  # An MMD tile this size takes a few seconds.
_FEWEST_STRIPS, _WORTH_A_TASK = 4, 256
_IDLE_WORKER, _IDLE_DRIVER = 350e6, 400e6
_FEATURE_BYTES_PER_NODE = 30


@dataclass(frozen=True)
class Job:
    config: Config
    stack: Sequence[NamedKernel]
    graphs: int
    nodes: int
    mode: Mode
    tile: int
    reason: str  # For the mode.

    @classmethod
    def of(
        cls,
        config: Config,
        stack: Sequence[NamedKernel],
        graphs: int,
        nodes: int,
        kept: Plan | None = None,
    ) -> "Job":
        """With the mode and the tile size of the plan `kept`, or else those that the settings lead to."""
        gram = config.gram
        tile = _choose_tile(graphs, nodes) if gram.tile == "auto" else gram.tile
        job = cls(config, stack, graphs, nodes, "exact", tile, "as gram.mode says")
        if kept:
            job = replace(job, mode=kept.mode, tile=kept.tile, reason="as the store is")
        elif gram.mode != "auto":
            job = replace(job, mode=gram.mode)
        else:
            fits = job.array_bytes <= gram.budget
            reason = (
                f"{'the matrices take' if fits else 'exact matrices would take'} {decimal(job.array_bytes)}, "
                f"{'within' if fits else 'over'} the gram.budget of {decimal(gram.budget)}"
            )
            job = replace(job, mode="exact" if fits else "lowrank", reason=reason)
        if job.contradiction:
            raise InputError(job.contradiction)
        return job

    @property
    def contradiction(self) -> str | None:
        """Between the mode and the other settings."""
        cluster, landmarks = self.config.cluster, self.config.gram.landmarks
        if self.mode == "lowrank" and self.config.combine.sample == "all":
            return (
                f"combine.sample: 'all' needs exact matrices, but the mode is lowrank ({self.reason}). "
                "Give a number of graphs, or set gram.mode to exact."
            )
        if (
            self.mode == "lowrank"
            and cluster.method == "spectral"
            and cluster.k != "auto"
            and cluster.k > landmarks
        ):
            return (
                f"cluster.k: in low rank, {cluster.k:,} spectral clusters need as many landmarks, and there are "
                f"{landmarks:,}. Set cluster.method to kmeans, or raise gram.landmarks."
            )
        return None

    @property
    def members(self) -> int:
        return sum(len(names) for names, _ in self.stack)

    @property
    def strips(self) -> int:
        return -(-self.graphs // self.tile)

    @property
    def tiles(self) -> int:
        """As `tiles_computed` counts them."""
        return (
            self.members * self.strips * (self.strips + 1) // 2
            if self.mode == "exact"
            else self.strips
        )

    @property
    def landmarks(self) -> int:
        """Zero if there is no factor."""
        has_factor = self.mode == "lowrank" or self.config.cluster.method == "kmeans"
        return min(self.config.gram.landmarks, self.graphs) if has_factor else 0

    @property
    def sample(self) -> int:
        return min(
            self.graphs,
            DEFAULT_SAMPLE if self.config.combine.sample == "all" else self.config.combine.sample,
        )

    @property
    def workers(self) -> int:
        """The local ones."""
        compute = self.config.compute
        return 0 if compute.elsewhere else compute.local_workers(self.nodes**2)

    @property
    def array_bytes(self) -> int:
        side = self.strips * self.tile
        return 4 * side * (self.landmarks + (self.members + 1) * side * (self.mode == "exact"))

    @property
    def index_bytes(self) -> int:
        return index.size_in_bytes(self.graphs, self.landmarks) if self.mode == "lowrank" else 0

    @property
    def worker_memory(self) -> int:
        return int(_IDLE_WORKER + self._task_memory)

    @property
    def driver_memory(self) -> int:
        """The stages take turns, so it is the largest that counts."""
        cluster, k = self.config.cluster, self.config.neighbors.k
        weights = (8 * self.members + 16) * self.sample**2
        if self.landmarks:
            clusters = (
                40 * self.landmarks**2
                + 40 * self.graphs
                + cluster.most * (16_384 + 40 * self.landmarks)
            )
        else:
            clusters = 200 * self.graphs * min(self.graphs, cluster.most + 15)
        lists = 16 * k * self.graphs + 3 * self.index_bytes
        own_tasks = 0 if self.workers or self.config.compute.elsewhere else self._task_memory
        return int(_IDLE_DRIVER + 100 * self.graphs + max(weights, clusters, lists) + own_tasks)

    @property
    def _task_memory(self) -> float:
        side = min(self.tile, self.graphs)
        per_entry = max(
            8 * len(names) + (16 * k.planes + 16 if isinstance(k, MMD) else 0)
            for names, k in self.stack
        )
        per_graph = _FEATURE_BYTES_PER_NODE * self.nodes / self.graphs
        features = per_graph * min(self.graphs, 8 * self.config.source.shard_size + 2 * side)
        features += min(CACHE_BYTES, len(self.stack) * per_graph * self.graphs) * (
            self.mode == "exact"
        )
        columns = max(self.landmarks, side * (self.mode == "exact"))
        # A chunk is padded to the whole tile, and copied twice on its way to the store.
        tile = per_entry * side * columns + 12 * self.tile * max(
            columns, self.tile * (self.mode == "exact")
        )
        most = self.config.cluster.most
        vectors = 48 * self.landmarks**2 + most * (28 * self.landmarks + 8 * side)
        vectors = vectors if self.landmarks else 16 * self.graphs * (most + 15)
        search = (
            min(SEARCH_TASK_BYTES, 1000 * self.graphs) + 2 * self.index_bytes
            if self.mode == "lowrank"
            else 0
        )
        return features + max(tile, vectors, search)

    def with_setting(self, section: str, **values: Any) -> "Job":
        config = self.config.model_copy(
            update={section: getattr(self.config, section).model_copy(update=values)}
        )
        return replace(self, config=config)


def _choose_tile(graphs: int, nodes: int) -> int:
    """From the graphs alone, so that a run with other workers reuses the tiles."""
    by_work = _NODES_PER_STRIP * graphs / nodes
    by_count = max(_WORTH_A_TASK, graphs / _FEWEST_STRIPS)
    tile = _LARGEST_TILE
    while tile > max(_SMALLEST_TILE, min(by_work, by_count)):
        tile //= 2
    return tile
