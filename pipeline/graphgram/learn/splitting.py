"""Dividing graphs into parts, so that similar graphs are in the same one.

Links join graphs into groups, from the most similar down, as single linkage does. A group goes to
one part whole, so the joining stops where the parts could no longer be filled.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

_TOLERANCE = 0.1  # A part may be so much larger or smaller than was asked.
# The training set keeps room for other groups, so that a test set is a draw among many of them.
_MOST_OF_LARGEST_PART = 0.75
_SMALL = 0.1  # A small group has at most this share of the smallest part.

Links = Callable[[slice], Iterable[Ints]]
"""Gives a range of the links, which run from the most similar down, as batches of pairs."""


def divide(links: Links, count: int, shares: Floats, shuffled: Ints) -> Ints:
    """Return each graph's part. `shuffled` lists all the graphs, in the order of their turns."""
    dealer = _Dealer(shares * len(shuffled), shuffled)
    groups = _Groups(np.arange(len(shuffled), dtype=np.int32), np.ones(len(shuffled), np.int32))
    start = 0
    # The links that large groups could not take may still join small ones.
    for limit in (dealer.wanted.max(), _SMALL * dealer.wanted.min()):
        step = count - start
        while step and start < count:  # This bisects for the most links that can be taken.
            trial = groups.linked(links(slice(start, start + step)), limit)
            if dealer.accepts(trial):
                groups, start = trial, start + step
            step //= 2
    return dealer.deal(groups)


class _Groups(NamedTuple):
    """Sets of graphs as trees, whose roots have their sizes."""

    parents: Ints
    sizes: Ints

    def linked(self, batches: Iterable[Ints], limit: float) -> "_Groups":
        """Return the groups after some links. One that would pass the limit on size is skipped."""
        parents, sizes = self.parents.copy(), self.sizes.copy()
        for pairs in batches:
            _link(pairs, parents, sizes, limit)
        return _Groups(_roots(parents), sizes)


class _Dealer(NamedTuple):
    wanted: Floats  # The size of each part.
    shuffled: Ints

    def accepts(self, groups: _Groups) -> bool:
        if groups.sizes.max() > max(self.wanted.min(), _MOST_OF_LARGEST_PART * self.wanted.max()):
            return False
        sizes = np.bincount(self.deal(groups), minlength=len(self.wanted))
        return bool(np.all(np.abs(sizes - self.wanted) < np.maximum(_TOLERANCE * self.wanted, 1)))

    def deal(self, groups: _Groups) -> Ints:
        """Return each graph's part. A group's turn is that of its root."""
        roots = self.shuffled[groups.parents[self.shuffled] == self.shuffled]
        sizes = groups.sizes[roots]
        # The large groups go first, since the small ones can then even the parts out.
        order = np.argsort(np.where(sizes > _SMALL * self.wanted.min(), -sizes, 0), kind="stable")
        part_of = np.empty(len(self.shuffled), np.int16)
        part_of[roots[order]] = _deal(sizes[order], self.wanted)
        return part_of[groups.parents]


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
def _link(pairs: Ints, parents: Ints, sizes: Ints, limit: float) -> None:
    for link in range(len(pairs)):
        a, b = _root(parents, pairs[link, 0]), _root(parents, pairs[link, 1])
        if a == b or sizes[a] + sizes[b] > limit:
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
