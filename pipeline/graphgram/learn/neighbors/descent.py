"""Choosing whom to compare next: a neighbour's neighbour is likely to be a neighbour.

This is the step of NN-descent (Dong et al. 2011), less the pairs that cells have covered.
"""

from typing import NamedTuple

import numpy as np

from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.support.arrays import Array, Ints
from graphgram.support.jit import jit

_SPREAD = 2_654_435_761  # Multiplying by this scatters consecutive numbers over a hash table.


class Lists(NamedTuple):
    """Some graphs' neighbours, with a row for each graph."""

    neighbors: Ints
    is_new: Array  # Whether each neighbour has been found since the last round.


class Leads(NamedTuple):
    """What is known of some graphs, called the owners, when a round starts."""

    owners: Ints
    near: Lists  # These are the owners' lists.
    far: Lists  # These are the lists of the owners' neighbours.
    far_rows: Ints  # For each entry of `near`, this gives that neighbour's row in `far`.
    met_from: Ints  # This and the next bound ranges of graphs that each owner has already met.
    met_until: Ints

    def candidates(self) -> tuple[Ints, Ints]:
        """Return how many graphs each owner has yet to meet, and all of those in turn."""
        most = self.near.neighbors.shape[1] * self.far.neighbors.shape[1]
        counts = np.zeros(len(self.owners), np.int32)
        found = np.empty(len(self.owners) * most, np.int32)
        seen = np.empty(4 << most.bit_length(), np.int32)
        used = _follow(self, seen, counts, found)
        return counts, found[:used].copy()


def new_entries(lists: Ints, earlier: Ints) -> Array:
    """Return whether each entry of the lists is missing from the same row of `earlier`."""
    is_new = np.ones(lists.shape, bool)
    for column in earlier.T:
        is_new &= lists != column[:, None]
    return is_new


@jit(allocates=False)
def _follow(leads: Leads, seen: Ints, counts: Ints, found: Ints) -> int:
    """Fill `counts` and `found`, and return how many entries were used. `seen` is scratch space."""
    used = 0
    for row, owner in enumerate(leads.owners):
        seen[:] = NOBODY
        _add(seen, owner)
        for neighbor in leads.near.neighbors[row]:
            _add(seen, neighbor)
        for first, neighbor in enumerate(leads.near.neighbors[row]):
            if neighbor == NOBODY:
                break
            far_row = leads.far_rows[row, first]
            for second, other in enumerate(leads.far.neighbors[far_row]):
                is_new_path = leads.near.is_new[row, first] or leads.far.is_new[far_row, second]
                if is_new_path and _add(seen, other) and not _has_met(leads, row, other):
                    found[used] = other
                    used += 1
                    counts[row] += 1
    return used


@jit(allocates=False, inline=True)
def _add(seen: Ints, graph: int) -> bool:
    """Put a graph in a hash table, and return whether it was not there. NOBODY always is."""
    bucket = (graph * _SPREAD >> 16) & (len(seen) - 1)
    while seen[bucket] != graph and seen[bucket] != NOBODY:
        bucket = (bucket + 1) & (len(seen) - 1)
    is_absent = seen[bucket] != graph
    seen[bucket] = graph
    return is_absent


@jit(allocates=False, inline=True)
def _has_met(leads: Leads, row: int, graph: int) -> bool:
    ranges = 0
    for number in range(leads.met_from.shape[1]):
        ranges += (leads.met_from[row, number] <= graph) & (graph < leads.met_until[row, number])
    return ranges > 0
