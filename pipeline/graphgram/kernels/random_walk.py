"""The random-walk kernel (Gaertner, Flach and Wrobel 2003), as an explicit feature map.

Without labels, the walks of length t in a product graph number w_t(G) w_t(G'), where
w_t = 1^T A^t 1. So the features are sqrt(c_t) w_t, which span too many magnitudes for anything but logarithms.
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

# Limits on lambda * (spectral radius)^2, which is how a graph's own series grows. Near them it needs the most terms.
_LIMITS = {"exponential": 1e6, "geometric": 0.999}
_NEGLIGIBLE = 25.0  # Features e^-25 of the largest are dropped.
_RADIUS_STEPS = 4000


class RandomWalk(HistogramKernel):
    """The sum over t of c_t w_t(G) w_t(G'), where c_t is lambda^t / t! or lambda^t."""

    kind = "random-walk"

    series: Literal["exponential", "geometric"] = "exponential"
    lambda_: float = Field(default=0.1, gt=0, alias="lambda")

    def check(self, graphs: Graphs) -> None:
        limit, squared_radii = (
            _LIMITS[self.series],
            _squared_radii(graphs, _LIMITS[self.series] / self.lambda_),
        )
        worst = int(squared_radii.argmax())
        if self.lambda_ * squared_radii[worst] > limit:
            fate = (
                "diverge, or all but," if self.series == "geometric" else "need millions of terms"
            )
            raise InputError(
                f"random-walk: the {self.series} series would {fate} on graph '{graphs.ids[worst]}', whose spectral "
                f"radius is {squared_radii[worst] ** 0.5:.4g}: lambda times its square must not exceed {limit:g}. "
                f"Lower lambda from {self.lambda_:g} to under {0.995 * limit / squared_radii[worst]:.3g}"
                + (", or use 'series: exponential'." if self.series == "geometric" else ".")
            )

    def encode(self, graphs: Graphs) -> pa.Table:
        walker, lengths, features = _Walker(graphs), [], []
        for graph in range(len(graphs)):
            logs = self._log_features(walker, graph)
            kept = np.flatnonzero(logs > logs.max() - _NEGLIGIBLE)
            lengths.append(kept)
            features.append(np.exp(logs[kept] - logs.max()))
        return to_table(
            np.array([[len(kept)] for kept in lengths]),
            np.concatenate(lengths),
            np.concatenate(features),
        )

    def _log_features(self, walker: "_Walker", graph: int) -> Floats:
        """Enough terms that the last are negligible and the rest can only fall."""
        terms = 64
        while True:
            walks, t = walker.log_walks(graph, terms), np.arange(terms)
            logs = walks + 0.5 * (
                t * np.log(self.lambda_) - (gammaln(t + 1) if self.series == "exponential" else 0)
            )
            if max(logs[-2:]) < logs.max() - _NEGLIGIBLE and logs[-2] <= logs[-4]:
                return logs
            terms *= 4


class _Walker:
    def __init__(self, graphs: Graphs) -> None:
        self._starts, self._neighbours = graphs.neighbour_lists()
        self._offsets = graphs.node_offsets
        self._now, self._ahead = np.empty((2, graphs.node_offsets[-1]))

    def log_walks(self, graph: int, terms: int) -> Floats:
        logs = np.full(terms, -np.inf)
        first, last = self._offsets[graph : graph + 2]
        _log_walks(self._starts, self._neighbours, first, last, self._now, self._ahead, logs)
        return logs


def _squared_radii(graphs: Graphs, of_interest: float) -> Floats:
    """Each graph's squared spectral radius, or an upper bound where that is under `of_interest`."""
    adjacency = graphs.adjacency()
    radii = np.maximum.reduceat(adjacency @ adjacency.sum(axis=1), graphs.node_offsets[:-1])
    walker = _Walker(graphs)
    for graph in np.flatnonzero(radii > of_interest).tolist():
        logs = walker.log_walks(graph, 2 * _RADIUS_STEPS)
        radii[graph] = np.exp(logs[-2] - logs[-4])
    return radii


@jit(allocates=False)
def _log_walks(
    starts: Ints, neighbours: Ints, first: int, last: int, now: Floats, ahead: Floats, logs: Floats
) -> None:
    """With x = A^s 1, w_2s is x.x and w_2s+1 is x.Ax. `logs` has an even length."""
    for node in range(first, last):
        now[node] = 1 / np.sqrt(last - first)
    scale, odd, growth, settled = np.log(last - first), 0.0, 0.0, False
    for t in range(0, len(logs), 2):
        # Once the growth is steady, each further term costs one addition.
        if not settled:
            before, odd, growth = growth, 0.0, 0.0
            for node in range(first, last):
                total = 0.0
                for neighbour in neighbours[starts[node] : starts[node + 1]]:
                    total += now[neighbour]
                ahead[node] = total
                odd, growth = odd + total * now[node], growth + total * total
            if growth == 0:
                logs[0] = scale
                return
            for node in range(first, last):
                now[node] = ahead[node] / np.sqrt(growth)
            settled = growth <= before
        logs[t], logs[t + 1] = scale, scale + np.log(odd)
        scale += np.log(growth)
