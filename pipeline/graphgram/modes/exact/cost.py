"""What the exact mode costs."""

from graphgram.config import Config
from graphgram.modes.cost import SPARE_EIGENVECTORS, Cost
from graphgram.modes.rates import (
    SECONDS_PER_FILE,
    SECONDS_TO_CALIBRATE_AN_ENTRY,
    SECONDS_TO_READ_AN_ENTRY,
    SECONDS_TO_WRITE_AN_ENTRY,
    Rates,
)
from graphgram.store.features import CACHE_BYTES

_EIGENSOLVER_PASSES = 10


class ExactCost(Cost):
    @staticmethod
    def has_factor(config: Config) -> bool:
        return config.cluster.method == "kmeans"

    @property
    def tiles(self) -> int:
        return self.members * self.strips * (self.strips + 1) // 2

    @property
    def array_bytes(self) -> int:
        return 4 * (self.members + 1) * (self.strips * self.tile) ** 2 + self.factor_bytes

    @property
    def arrays_take(self) -> str:
        return f"{self.members + 1} matrices of {self.graphs:,} graphs take"

    @property
    def mode_memory(self) -> tuple[float, float]:
        all_features = len(self.kernels) * self.feature_bytes_per_graph * self.graphs
        columns = max(self.landmarks, min(self.tile, self.graphs))
        return min(CACHE_BYTES, all_features), self.block_memory(columns, max(columns, self.tile))

    def mode_seconds(self, rates: Rates) -> dict[str, float]:
        entries, tiles = self.graphs**2, self.strips**2
        padded_entries = tiles * self.tile**2
        one_pass = (
            padded_entries * SECONDS_TO_READ_AN_ENTRY
            + tiles * SECONDS_PER_FILE / 4
            + self.strips * self.seconds_per_task
        )
        storing = padded_entries * SECONDS_TO_WRITE_AN_ENTRY + tiles * SECONDS_PER_FILE / 2
        scheduling = len(self.kernels) * tiles / 2 * (self.seconds_per_task + SECONDS_PER_FILE)
        computing = entries / 2 * rates.stack_entry + scheduling

        weighted_members = sum(kernel.weighted_members for kernel in rates.kernels)
        calibrated_passes = 2 * self.members + weighted_members / 2
        calibrated_pass = one_pass + entries * SECONDS_TO_CALIBRATE_AN_ENTRY

        vectors = self.config.cluster.most_clusters + SPARE_EIGENVECTORS
        one_product = one_pass + entries * (2 * vectors * rates.product + SECONDS_TO_READ_AN_ENTRY)
        embedding = 0 if self.landmarks else _EIGENSOLVER_PASSES * one_product
        return {
            "gram": computing + self.members * storing,
            "combine": calibrated_passes * calibrated_pass + storing,
            "cluster": 2 * one_pass + embedding,
            "neighbors": 2 * one_pass,
        }
