"""What the low-rank mode costs."""

from graphgram.config import Config
from graphgram.learn.neighbors import index
from graphgram.modes.cost import Cost
from graphgram.modes.low_rank.search import BYTES_PER_CANDIDATE, RECALL_SAMPLE, SEARCH_TASK_BYTES
from graphgram.modes.rates import SECONDS_PER_FILE, Rates

_SECONDS_TO_INDEX_A_GRAPH = 5e-5
_SECONDS_TO_SEARCH_FOR_A_GRAPH = 1.3e-4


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
    def index_bytes(self) -> int:
        return index.size_in_bytes(self.graphs, self.landmarks)

    @property
    def mode_memory(self) -> tuple[float, float]:
        search = min(SEARCH_TASK_BYTES, 1000 * self.graphs) + 2 * self.index_bytes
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
        candidates = self.config.neighbors.candidates
        feature_bytes = sum(2 * kernel.feature_bytes for kernel in rates.weighted)
        bytes_per_graph = BYTES_PER_CANDIDATE * candidates + feature_bytes
        tasks = max(1, self.graphs * bytes_per_graph / SEARCH_TASK_BYTES)
        reading_features = tasks * self.shards * len(rates.weighted) * SECONDS_PER_FILE
        per_graph = (
            _SECONDS_TO_INDEX_A_GRAPH
            + _SECONDS_TO_SEARCH_FOR_A_GRAPH
            + candidates * rates.combined_pair
            + RECALL_SAMPLE * rates.combined_entry
        )
        return {
            "combine": self.sample**2 * rates.stack_entry,
            "neighbors": self.graphs * per_graph + reading_features,
        }
