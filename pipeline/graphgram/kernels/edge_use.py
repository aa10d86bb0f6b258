"""What kernels share that can use the edges' weights and direction."""

from collections.abc import Iterable

import numpy as np

from graphgram.graphs import EdgeCounts, Graphs, edge_data
from graphgram.kernels.base import Kernel, recorded_if_changed
from graphgram.kernels.edge_view import EdgeUse
from graphgram.kernels.sampling import GraphSample
from graphgram.support.arrays import Floats

_GRAPHS_FOR_WEIGHTS = 2048


class EdgeAwareKernel(Kernel):
    """A kernel that ignores weights and direction unless its settings ask for them."""

    weights: bool = recorded_if_changed(False)
    directed: bool = recorded_if_changed(False)

    @property
    def uses_weights(self) -> bool:
        return self.weights

    @property
    def uses_direction(self) -> bool:
        return self.directed

    @property
    def edge_use(self) -> EdgeUse:
        return EdgeUse(self.weights, self.directed)

    def _sample_weights(self, batches: Iterable[Graphs]) -> Floats:
        """Return the weights in a sample that does not depend on the order of the graphs."""
        sample = GraphSample(_GRAPHS_FOR_WEIGHTS, seed=0)
        for _ in sample.watch(map(self.edge_use.only_what_is_used, batches)):
            pass
        weights, directions = edge_data(sample.graphs)
        return weights[directions]


def typical_weight(weights: Floats) -> float:
    """Return the median size of the weights other than 0, or 1 if there are none."""
    sizes = np.abs(weights[weights != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def unused_edge_warnings(counts: EdgeCounts, uses_weights: bool, uses_direction: bool) -> list[str]:
    """Name the weights and the direction that the graphs have, if no kernel uses them."""
    takers = "to mmd, shortest-path or a Weisfeiler-Lehman kernel"
    warnings = []
    if counts.weighted and not uses_weights:
        warnings.append(
            f"The edges' weights are not used, though {counts.weighted:,} of {counts.edges:,} "
            f"edges have one, or are parallel. To use them, give 'weights: true' {takers}."
        )
    if counts.directed and not uses_direction:
        warnings.append(
            f"The edges' direction is not used, though {counts.directed:,} of {counts.edges:,} "
            f"edges have one. To use it, give 'directed: true' {takers}."
        )
    return warnings
