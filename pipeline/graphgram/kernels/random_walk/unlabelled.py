"""The random-walk kernel without labels, as an explicit feature map.

The walks of length t in a product graph number w_t(G) w_t(G'), where w_t = 1^T A^t 1. So the
features are sqrt(c_t) w_t. They span so many orders of magnitude that they are computed as
logarithms.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import gammaln

from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, from_each
from graphgram.kernels.random_walk.counting import WalkCounter
from graphgram.kernels.random_walk.labelled import LabelledRandomWalk
from graphgram.kernels.random_walk.series import WalkSeries
from graphgram.support.arrays import Floats, Ints

_NEGLIGIBLE = 25.0  # Features under e^-25 times the largest are dropped.


class RandomWalk(HistogramKernel, WalkSeries):
    """The sum over t of c_t w_t(G) w_t(G'). Asking for labels gives `LabelledRandomWalk`."""

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Any:
        kernel = super().parse(values, where)
        return kernel if kernel.is_structural else LabelledRandomWalk.parse(values, where)

    def encode(self, graphs: Graphs) -> pa.Table:
        counter = WalkCounter(graphs)
        return from_each(self._histogram(counter, graph) for graph in range(len(graphs)))

    def _histogram(self, counter: WalkCounter, graph: int) -> tuple[Ints, Floats]:
        """Return a graph's features, whose keys are the walks' lengths."""
        logs = self._log_features(counter, graph)
        lengths = np.flatnonzero(logs > logs.max() - _NEGLIGIBLE)
        with np.errstate(over="ignore"):  # An infinite similarity is refused later.
            return lengths, np.exp(logs[lengths] - (logs.max() if self.normalize else 0))

    def _log_features(self, counter: WalkCounter, graph: int) -> Floats:
        """Return log(sqrt(c_t) w_t), up to a t where terms are negligible and can only fall."""
        terms = 64
        while True:
            lengths = np.arange(terms)
            log_coefficients = lengths * np.log(self.lambda_)
            if self.series == "exponential":
                log_coefficients -= gammaln(lengths + 1)
            logs = counter.log_counts(graph, terms) + 0.5 * log_coefficients
            is_negligible = max(logs[-2:]) < logs.max() - _NEGLIGIBLE
            is_falling = logs[-2] <= logs[-4]
            if is_negligible and is_falling:
                return logs
            terms *= 4
