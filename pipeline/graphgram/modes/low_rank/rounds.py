"""The lists of a search, which stay in the store from round to round, a file for each region.

A round has two steps. First each region's graphs are compared with others, and what they found is
offered to those others' regions. Then each region settles its lists by taking in such offers.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from graphgram.learn.neighbors.descent import new_entries
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.modes.low_rank.slots import Slots, positions_of, slots_of
from graphgram.store.interim import Arrays, Blocks, Interim
from graphgram.support.arrays import Array, Floats, Ints, by_group

NEIGHBORS_FOLLOWED = 16


class Searchers(NamedTuple):
    """What is known of the graphs of a region that search, in the order of their slots."""

    addresses: Ints
    diagonal: Floats
    rows: Ints  # This and the next are their lists, which name other graphs by address.
    similarities: Floats
    visited: Ints  # These are the first few cells that each visited.
    followed: Ints  # These are the slots of the neighbours whose lists each has been through.

    @property
    def lists(self) -> NeighborLists:
        return NeighborLists(self.rows, self.similarities)

    @property
    def neighbors(self) -> Ints:
        """The slots of the neighbours whose lists are worth going through."""
        return slots_of(self.rows[:, :NEIGHBORS_FOLLOWED])


@dataclass(frozen=True)
class Round:
    """What the tasks of a round share."""

    slots: Slots
    search: Interim  # This is the folder of the whole search.
    start: int  # The graphs from this position on search.
    width: int  # This is the length of their lists.
    number: int = 0

    @property
    def files(self) -> Interim:
        return self.search.below("rounds", self.number)

    @property
    def leads(self) -> Blocks:
        """Each graph's `neighbors`, and whether each of those `is_new`, by slot."""
        return Blocks(self.files.below("leads"))

    @property
    def regions(self) -> range:
        return self.slots.regions(self.start)

    def moved(self, rounds: int) -> Self:
        return replace(self, number=self.number + rounds)

    def settled(self, region: int) -> Searchers:
        return Searchers(**self.files.below("settled").get(region))

    def settled_arrays(self, region: int, *fields: str) -> list[Array]:
        """Return only some fields of what `settled` would."""
        return list(self.files.below("settled").get(region, *fields).values())

    def empty_lists(self, graphs: int) -> NeighborLists:
        return NeighborLists.empty(graphs, self.width, np.int64)

    def pass_on(self, region: int, searchers: Searchers, found: NeighborLists) -> None:
        """End the first step: list what the searchers have `found`, and offer it to the others."""
        searchers.lists.offer(np.arange(len(found.rows))[:, None], *found)
        self.files.below("compared").put(region, searchers._asdict())
        finders, ranks = np.nonzero(positions_of(found.rows) >= self.start)
        offers: Arrays = {
            "owners": slots_of(found.rows[finders, ranks]),
            "others": searchers.addresses[finders],
            "similarities": found.similarities[finders, ranks],
        }
        for target, some in by_group(self.slots.regions_at(offers["owners"])):
            own = {name: array[some] for name, array in offers.items()}
            self.files.below("offers", target).put(region, own)

    def settle(self, watched: Ints, region: int) -> Arrays:
        """Do the second step. Return what the driver must know, with the `watched` graphs."""
        searchers = Searchers(**self.files.below("compared").get(region))
        slots = slots_of(searchers.addresses)
        for offers in self.files.below("offers", region).get_all():
            owners = _rows_of(slots, offers["owners"])
            searchers.lists.offer(owners, offers["others"], offers["similarities"])
        self.files.below("settled").put(region, searchers._asdict())
        if not self.start:
            neighbors = searchers.neighbors
            is_new = new_entries(neighbors, searchers.followed)
            self.leads.write(region, neighbors=neighbors, is_new=is_new)
        is_watched = np.isin(positions_of(searchers.addresses), watched)
        return {
            "addresses": searchers.addresses[is_watched],
            "rows": positions_of(searchers.rows[is_watched]),
            "similarities": searchers.similarities[is_watched],
            "shortest": (searchers.rows != NOBODY).sum(axis=1).min(initial=self.width),
            "diagonal_sum": searchers.diagonal.sum(dtype=np.float64),
        }


def _rows_of(slots: Ints, wanted: Ints) -> Ints:
    """Return where some slots are among a region's rising ones, which usually have no gaps."""
    if slots[-1] - slots[0] == len(slots) - 1:
        return wanted - slots[0]
    return np.searchsorted(slots, wanted)
