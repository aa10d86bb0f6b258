"""A round of the search in which each graph is compared with its neighbours' neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphgram.learn.neighbors.descent import Leads, Lists, new_entries
from graphgram.model.cells import Members
from graphgram.modes.low_rank.rounds import Round, Searchers
from graphgram.modes.low_rank.slots import slots_of
from graphgram.store.interim import Arrays
from graphgram.support.arrays import Ints, by_group, spans

_BYTES_AT_ONCE = 8 << 20


@dataclass(frozen=True)
class Refinement:
    round: Round

    def compare(self, region: int) -> Arrays:
        """Do a region's first step, reading each other cell at most once."""
        slots, searchers = self.round.slots, self.round.moved(-1).settled(region)
        counts, candidates = self._leads_of(searchers).candidates()
        found = self.round.empty_lists(len(counts))
        if len(candidates):
            graphs = Members.joined([slots.read(cell) for cell in slots.cells_of(region)]).encoded
            owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
            at_once = max(1, _BYTES_AT_ONCE // graphs.bytes_per_graph)
            for places, addresses, others in self._fetch(candidates, at_once):
                rows = owners[places]
                similarities = slots.layers[0].kernel.compare_pairs(
                    graphs.take(rows), others.encoded
                )
                found.offer(rows, addresses, similarities)
        self.round.pass_on(region, searchers._replace(followed=searchers.neighbors), found)
        return {}

    def _leads_of(self, searchers: Searchers) -> Leads:
        neighbors, cell_slots = searchers.neighbors, self.round.slots.starts.cell_slots
        # An empty place takes the lists of slot 0, which nothing reads.
        distinct, places = np.unique(np.maximum(neighbors, 0), return_inverse=True)
        return Leads(
            owners=slots_of(searchers.addresses),
            near=Lists(neighbors, new_entries(neighbors, searchers.followed)),
            far=Lists(*self.round.moved(-1).leads.at(distinct, "neighbors", "is_new")),
            far_rows=places.reshape(neighbors.shape),
            met_from=cell_slots[searchers.visited],
            met_until=cell_slots[searchers.visited + 1],
        )

    def _fetch(self, wanted: Ints, at_once: int) -> Iterator[tuple[Ints, Ints, Members]]:
        """Yield places in the `wanted` slots, with their addresses and graphs, some at a time."""
        slots = self.round.slots
        places: list[Ints] = []
        addresses: list[Ints] = []
        parts: list[Members] = []
        waiting = 0
        for cell, in_cell in by_group(slots.cells_at(wanted)):
            members = slots.read(cell)
            own = slots.addresses(cell, members.positions)
            for span in spans(len(in_cell), at_once):
                rows = wanted[in_cell[span]] - slots_of(own[:1])
                places.append(in_cell[span])
                addresses.append(own[rows])
                parts.append(members.take(rows))
                waiting += len(rows)
                if waiting >= at_once:
                    yield np.concatenate(places), np.concatenate(addresses), Members.joined(parts)
                    places, addresses, parts, waiting = [], [], [], 0
        if waiting:
            yield np.concatenate(places), np.concatenate(addresses), Members.joined(parts)
