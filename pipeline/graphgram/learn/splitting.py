"""Dividing graphs into parts, so that similar graphs are in the same one.

Links join graphs into groups, from the most similar down, as single linkage does. A group goes to
one part whole. So that the parts can be filled, no group may grow past a limit.
"""

import numpy as np

from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

# Once one group has reached its limit, the others grow only to this share of the smallest part.
# A test set then holds many series, and not a few large ones.
_SHARE_OF_SMALL_GROUPS = 0.1


class Groups:
    """Graphs that are joined by the links so far. Give it the most similar links first."""

    def __init__(self, graphs: int, shares: Floats) -> None:
        self._parents = np.arange(graphs, dtype=np.int32)
        self._sizes = np.ones(graphs, np.int32)
        self._shares = shares
        # The largest part keeps room for a fair number of other groups, unless it is no larger.
        largest = max(shares.min(), 0.75 * shares.max())
        small = _SHARE_OF_SMALL_GROUPS * shares.min()
        self._limits = np.maximum(graphs * np.array([largest, small]), 1).astype(np.int64)

    def link(self, first: Ints, second: Ints) -> None:
        _link(first, second, self._parents, self._sizes, self._limits)

    def deal(self, shuffled: Ints) -> Ints:
        """Return each graph's part. A group's turn is that of its first graph in `shuffled`."""
        roots = _roots(self._parents)
        _, firsts = np.unique(roots[shuffled], return_index=True)
        groups = roots[shuffled[np.sort(firsts)]]
        sizes = self._sizes[groups]
        # The large groups go first, since the small ones can then even the parts out.
        is_large = sizes > self._limits[1]
        order = np.argsort(np.where(is_large, -sizes, 0), kind="stable")
        part_of = np.empty(len(roots), np.int16)
        part_of[groups[order]] = _deal(sizes[order], self._shares * len(roots))
        return part_of[roots]


@jit(allocates=False, inline=True)
def _root(parents: Ints, graph: int) -> int:
    while parents[graph] != graph:
        parents[graph] = parents[parents[graph]]
        graph = parents[graph]
    return graph


@jit()
def _roots(parents: Ints) -> Ints:
    roots = np.empty_like(parents)
    for graph in range(len(parents)):
        roots[graph] = _root(parents, graph)
    return roots


@jit(allocates=False)
def _link(first: Ints, second: Ints, parents: Ints, sizes: Ints, limits: Ints) -> None:
    """`limits` holds the limit in force, and then the one that follows the first refusal."""
    for link in range(len(first)):
        a, b = _root(parents, first[link]), _root(parents, second[link])
        if a == b:
            continue
        if sizes[a] + sizes[b] > limits[0]:
            limits[0] = limits[1]
            continue
        if sizes[a] < sizes[b]:
            a, b = b, a
        parents[b] = a
        sizes[a] += sizes[b]


@jit()
def _deal(sizes: Ints, wanted: Floats) -> Ints:
    """Give each group in turn to the part that it leaves least full."""
    parts, filled = np.empty(len(sizes), np.int16), np.zeros(len(wanted))
    for group in range(len(sizes)):
        parts[group] = np.argmin((filled + sizes[group]) / wanted)
        filled[parts[group]] += sizes[group]
    return parts
