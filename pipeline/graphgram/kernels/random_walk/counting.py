"""Counting the walks of each length in a graph, as logarithms."""

import numpy as np

from graphgram.graphs import Graphs
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

_RADIUS_STEPS = 4000


class WalkCounter:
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


def squared_radii(graphs: Graphs, exact_above: float) -> Floats:
    """Return each graph's squared spectral radius, or a bound on it that is under `exact_above`."""
    adjacency = graphs.adjacency()
    # No eigenvalue of A^2 exceeds its largest row sum.
    squares = np.maximum.reduceat(adjacency @ adjacency.sum(axis=1), graphs.node_offsets[:-1])
    counter = WalkCounter(graphs)
    for graph in np.flatnonzero(squares > exact_above).tolist():
        logs = counter.log_counts(graph, 2 * _RADIUS_STEPS)
        squares[graph] = np.exp(logs[-2] - logs[-4])
    return squares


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
