"""The speeds from which a mode estimates its time.

Kernels and arithmetic are timed on the machine. The costs of storage and scheduling are
constants, fitted to runs on a local disk.
"""

from dataclasses import dataclass
from typing import NamedTuple

SECONDS_PER_TASK = 6e-3
SECONDS_PER_FILE = 1.2e-3
SECONDS_TO_READ_AN_ENTRY = 3.5e-9
SECONDS_TO_WRITE_AN_ENTRY = 9e-9
SECONDS_TO_CALIBRATE_AN_ENTRY = 5e-9


class KernelRates(NamedTuple):
    """What one kernel costs. Times are in seconds on one thread."""

    training: float  # The whole of its training.
    graph: float  # Encoding one graph.
    entry: float  # One entry of a tile, for all its members.
    pair: float  # One pair of graphs outside a tile.
    feature_bytes: float  # One graph's features, on disk.
    weighted_members: int = 0  # How many of its members are likely to get any weight.


@dataclass(frozen=True)
class Rates:
    kernels: list[KernelRates]
    weighing: float  # The seconds that learning the weights spends on an entry of the sample.
    product: float  # The seconds for a multiplication and addition in float32.

    @property
    def weighted(self) -> list[KernelRates]:
        """The kernels that take part in the combined kernel. The rest cost nothing further."""
        return [kernel for kernel in self.kernels if kernel.weighted_members]

    @property
    def stack_entry(self) -> float:
        """The seconds for one entry of every member."""
        return sum(kernel.entry for kernel in self.kernels)

    @property
    def combined_entry(self) -> float:
        """The seconds for one entry of the combined kernel, within a tile."""
        return sum(
            kernel.entry + kernel.weighted_members * SECONDS_TO_CALIBRATE_AN_ENTRY
            for kernel in self.weighted
        )

    @property
    def combined_pair(self) -> float:
        """The seconds for one value of the combined kernel, outside a tile."""
        return sum(kernel.pair for kernel in self.weighted)
