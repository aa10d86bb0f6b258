"""Choosing whom to compare next: a neighbour's neighbour is likely to be a neighbour.

This is the step of NN-descent (Dong et al. 2011), less the pairs that cells have covered.
"""

from typing import NamedTuple

import numpy as np

from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.support.arrays import Array, Ints
from graphgram.support.jit import jit


class Leads(NamedTuple):
    """What is known of every graph when a round starts. Each array has a row for each graph."""

    neighbors: Ints
    is_new: Array  # Whether each neighbour has been found since the last round.
    cells: Ints  # The cell that holds the graph.
    visited: Ints  # Cells with whose members the graph has been compared.

    def candidates(self, owners: Ints) -> tuple[Ints, Ints]:
        """Return how many graphs each owner has yet to meet, and all their positions in turn."""
        counts = np.zeros(len(owners), np.int32)
        found = np.empty(len(owners) * self.neighbors.shape[1] ** 2, np.int32)
        met_by = np.full(len(self.cells), NOBODY, np.int32)
        used = _follow(self, np.array(owners, np.int32), met_by, counts, found)
        return counts, found[:used].copy()


def new_entries(lists: Ints, earlier: Ints) -> Array:
    """Return whether each entry of the lists is missing from the same row of `earlier`."""
    is_new = np.ones(lists.shape, bool)
    for column in earlier.T:
        is_new &= lists != column[:, None]
    return is_new


@jit(allocates=False)
def _follow(leads: Leads, owners: Ints, met_by: Ints, counts: Ints, found: Ints) -> int:
    """Fill `counts` and `found`, and return how many entries were used.

    `met_by` holds the last owner to have met each graph, so it never needs clearing.
    """
    used = 0
    for number, owner in enumerate(owners):
        met_by[owner] = owner
        for neighbor in leads.neighbors[owner]:
            if neighbor != NOBODY:
                met_by[neighbor] = owner
        for first, neighbor in enumerate(leads.neighbors[owner]):
            if neighbor == NOBODY:
                break
            for second, other in enumerate(leads.neighbors[neighbor]):
                is_new_path = leads.is_new[owner, first] or leads.is_new[neighbor, second]
                if other == NOBODY or not is_new_path or met_by[other] == owner:
                    continue
                met_by[other] = owner
                if leads.cells[other] not in leads.visited[owner]:
                    found[used] = other
                    used += 1
                    counts[number] += 1
    return used
