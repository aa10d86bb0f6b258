"""The random-walk kernel (Gaertner, Flach and Wrobel 2003), as an explicit feature map.

Without labels, the walks of length t in a product graph number w_t(G) w_t(G'), where
w_t = 1^T A^t 1. So the features are sqrt(c_t) w_t. They span so many orders of magnitude that they
are computed as logarithms.
"""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy.special import gammaln

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, to_table
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

# A graph's own series grows as lambda * (spectral radius)^2, and these are the limits on that.
# The nearer a graph is to its limit, the more terms it needs.
_LIMITS = {"exponential": 1e6, "geometric": 0.999}
_NEGLIGIBLE = 25.0  # Features under e^-25 times the largest are dropped.
_RADIUS_STEPS = 4000


class RandomWalk(HistogramKernel):
    """The sum over t of c_t w_t(G) w_t(G'), where c_t is lambda^t / t! or lambda^t."""

    kind = "random-walk"

    series: Literal["exponential", "geometric"] = "exponential"
    lambda_: float = Field(default=0.1, gt=0, alias="lambda")

    def check(self, graphs: Graphs) -> None:
        limit = _LIMITS[self.series]
        squared_radii = _squared_radii(graphs, exact_above=limit / self.lambda_)
        worst = int(squared_radii.argmax())
        squared_radius = squared_radii[worst]
        if self.lambda_ * squared_radius > limit:
            problem = "need millions of terms"
            remedy = (
                f"Lower lambda from {self.lambda_:g} to under {0.995 * limit / squared_radius:.3g}"
            )
            if self.series == "geometric":
                problem = "diverge, or all but,"
                remedy += ", or use 'series: exponential'"
            raise InputError(
                f"random-walk: the {self.series} series would {problem} on graph "
                f"'{graphs.ids[worst]}', whose spectral radius is {squared_radius**0.5:.4g}: "
                f"lambda times its square must not exceed {limit:g}. {remedy}."
            )

    @property
    def is_structural(self) -> bool:
        return True

    def encode(self, graphs: Graphs) -> pa.Table:
        # A graph's features are a histogram whose keys are the walks' lengths.
        counter = _WalkCounter(graphs)
        lengths = []
        features = []
        for graph in range(len(graphs)):
            logs = self._log_features(counter, graph)
            kept = np.flatnonzero(logs > logs.max() - _NEGLIGIBLE)
            lengths.append(kept)
            features.append(np.exp(logs[kept] - logs.max()))
        sizes = np.array([[len(kept)] for kept in lengths])
        return to_table(sizes, np.concatenate(lengths), np.concatenate(features))

    def _log_features(self, counter: "_WalkCounter", graph: int) -> Floats:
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


class _WalkCounter:
    """Counts the walks in a batch's graphs, with scratch space that they share."""

    def __init__(self, graphs: Graphs) -> None:
        self._starts, self._neighbours = graphs.neighbour_lists()
        self._offsets = graphs.node_offsets
        self._x, self._next_x = np.empty((2, graphs.node_offsets[-1]))

    def log_counts(self, graph: int, terms: int) -> Floats:
        """Return log(w_t) for each t below `terms`, which must be even."""
        logs = np.full(terms, -np.inf)
        first, last = self._offsets[graph : graph + 2]
        _log_counts(self._starts, self._neighbours, first, last, self._x, self._next_x, logs)
        return logs


def _squared_radii(graphs: Graphs, exact_above: float) -> Floats:
    """Return each graph's squared spectral radius, or a bound on it that is under `exact_above`."""
    adjacency = graphs.adjacency()
    # No eigenvalue of A^2 exceeds its largest row sum.
    squared_radii = np.maximum.reduceat(adjacency @ adjacency.sum(axis=1), graphs.node_offsets[:-1])
    counter = _WalkCounter(graphs)
    for graph in np.flatnonzero(squared_radii > exact_above).tolist():
        logs = counter.log_counts(graph, 2 * _RADIUS_STEPS)
        squared_radii[graph] = np.exp(logs[-2] - logs[-4])
    return squared_radii


@jit(allocates=False)
def _log_counts(
    starts: Ints, neighbours: Ints, first: int, last: int, x: Floats, next_x: Floats, logs: Floats
) -> None:
    """Fill `logs` with log(w_t) for the graph whose nodes run from `first` to `last`.

    With x = A^s 1, w_2s is x.x and w_2s+1 is x.Ax, so each product gives two terms. To avoid
    overflow x is kept at length 1, and `scale` holds the logarithm of its true x.x.
    """
    for node in range(first, last):
        x[node] = 1 / np.sqrt(last - first)
    scale = np.log(last - first)
    odd_ratio = 0.0  # This is x.Ax, or w_2s+1 / w_2s.
    growth = 0.0  # This is Ax.Ax, or w_2s+2 / w_2s.
    is_steady = False
    for t in range(0, len(logs), 2):
        # Once the growth is steady, each further term costs one addition.
        if not is_steady:
            previous_growth = growth
            odd_ratio = growth = 0.0
            for node in range(first, last):
                total = 0.0
                for neighbour in neighbours[starts[node] : starts[node + 1]]:
                    total += x[neighbour]
                next_x[node] = total
                odd_ratio = odd_ratio + total * x[node]
                growth = growth + total * total
            if growth == 0:  # The graph has no edges.
                logs[0] = scale
                return
            for node in range(first, last):
                x[node] = next_x[node] / np.sqrt(growth)
            is_steady = growth <= previous_growth
        logs[t] = scale
        logs[t + 1] = scale + np.log(odd_ratio)
        scale += np.log(growth)
