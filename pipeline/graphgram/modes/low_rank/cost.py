"""What the low-rank mode costs."""

from graphgram.config import Config
from graphgram.learn.neighbors.cells import COLUMNS
from graphgram.modes.cost import BYTES_PER_LINK, Cost
from graphgram.modes.low_rank.coarsening import EDGES_FOR_THE_DRIVER
from graphgram.modes.low_rank.partition import CELL_SIZE, REGION_BYTES
from graphgram.modes.rates import Rates
from graphgram.modes.recall import MOST_SAMPLED
from graphgram.store.partitioned import GRAPHS_PER_PART

_SECONDS_TO_PUT_A_GRAPH_IN_A_CELL = 2.5e-5
_SECONDS_PER_PROBE = 1e-6
_USUAL_PROBES = 64  # A search with its refining costs about as much as visiting so many cells.


class LowRankCost(Cost):
    @staticmethod
    def has_factor(config: Config) -> bool:
        return True

    @property
    def tiles(self) -> int:
        return self.strips

    @property
    def array_bytes(self) -> int:
        return self.factor_bytes

    @property
    def arrays_take(self) -> str:
        return f"the factor of {self.graphs:,} graphs takes"

    @property
    def link_memory(self) -> float:
        if self.graphs <= GRAPHS_PER_PART:
            return super().link_memory
        return BYTES_PER_LINK * min(self.links, EDGES_FOR_THE_DRIVER)

    def cell_bytes(self, rates: Rates) -> float:
        features = sum(kernel.feature_bytes for kernel in rates.weighted)
        return self.graphs * (features + 2 * min(COLUMNS, self.landmarks))

    @property
    def mode_memory(self) -> tuple[float, float]:
        # A region is held twice while its cells are joined.
        search = 2 * min(REGION_BYTES, (self.feature_bytes_per_graph + 2 * COLUMNS) * self.graphs)
        return 0, max(self.block_memory(self.landmarks, self.landmarks), search)

    @property
    def contradiction(self) -> str | None:
        cluster, landmarks = self.config.cluster, self.config.gram.landmarks
        if self.config.combine.sample == "all":
            return (
                "combine.sample: 'all' needs exact matrices, but the mode is lowrank "
                f"({self.reason}). Give a number of graphs, or set gram.mode to exact."
            )
        embeds_factor = cluster.method == "spectral" and not cluster.uses_neighbors(self.graphs)
        if embeds_factor and cluster.k != "auto" and cluster.k > landmarks:
            return (
                f"cluster.k: in low rank, {cluster.k:,} spectral clusters need as many landmarks, "
                f"and there are {landmarks:,}. Set cluster.method to kmeans, or raise "
                "gram.landmarks."
            )
        return None

    def mode_seconds(self, rates: Rates) -> dict[str, float]:
        weighing = self.sample**2 * rates.stack_entry
        if not (self.config.neighbors.k or self.links):
            return {"combine": weighing}
        cell_size = min(CELL_SIZE, self.tile)
        usual = max(_USUAL_PROBES * cell_size, self.config.neighbors.candidates)
        compared = min(self.graphs, usual)
        probing = compared / cell_size * _SECONDS_PER_PROBE
        search = probing + (compared + MOST_SAMPLED / 2) * rates.combined_entry
        moving = self.graphs * _SECONDS_TO_PUT_A_GRAPH_IN_A_CELL
        return {
            "combine": weighing + moving,
            "neighbors": self.graphs * search,
        }
