"""A round of the search in which each graph visits some of the cells that are nearest to it."""

from dataclasses import dataclass

import numpy as np

from graphgram.learn.neighbors.cells import centre_of, nearest_centres
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model.cells import Cells, Members
from graphgram.modes.low_rank.gains import Earlier, Gains
from graphgram.modes.low_rank.rounds import Round, Searchers
from graphgram.store.interim import Arrays
from graphgram.support.arrays import Floats, Ints

_CELLS_NOTED = 16
# The members of a cell choose among so many cells around it, however many the store has.
_CELLS_CONSIDERED = 4096


@dataclass(frozen=True)
class Visit:
    round: Round
    ranks: slice  # These say which of its nearest cells a graph visits, in each layer.
    earlier: Earlier | None  # These are the graphs before those that search, if there are any.

    def search(self, region: int) -> Arrays:
        """Do a region's first step. Return the entries for the lists of watched earlier graphs."""
        slots = self.round.slots
        addresses, points, graphs = self._read_searchers(region)
        found = self.round.empty_lists(len(addresses))
        gains = Gains(self.earlier)
        visited = np.empty((0, 0), np.int32)
        if graphs is not None:
            for layer, first_cell in zip(slots.layers, slots.starts.layer_cells, strict=False):
                chosen = np.vstack([self._choose_cells(layer, some) for some in points])
                visited = (first_cell + chosen[:, :_CELLS_NOTED]).astype(np.int32)
                visitors = np.repeat(np.arange(len(addresses)), chosen.shape[1])
                for block in layer.compare(graphs, visitors, chosen.ravel()):
                    others = slots.addresses(first_cell + block.cell, block.members)
                    found.offer_all(block.visitors, others, block.similarities, own=addresses)
                    gains.note(block, addresses)

        if self.ranks.start:
            searchers = self.round.moved(-1).settled(region)
        else:
            kernel = slots.layers[0].kernel
            diagonal = kernel.compare_pairs(graphs, graphs) if graphs else np.empty(0, np.float32)
            lists = self.round.empty_lists(len(addresses))
            searchers = Searchers(addresses, diagonal, *lists, visited, followed=visited[:, :0])
        self.round.pass_on(region, searchers, found)
        return gains.store(f"{self.round.number}-{region}")

    def _read_searchers(self, region: int) -> tuple[Ints, list[Floats], Encoded | None]:
        """Return their addresses, their points cell by cell, and their features if any search."""
        slots = self.round.slots
        addresses, cells = [], []
        for cell in slots.cells_of(region):
            members = slots.read(cell, with_points=True)
            searching = np.flatnonzero(members.positions >= self.round.start)
            addresses.append(slots.addresses(cell, members.positions)[searching])
            if len(searching):
                cells.append(members if len(searching) == len(members) else members.take(searching))
        graphs = Members.joined(cells).encoded if cells else None
        return np.concatenate(addresses), [np.array(members.points) for members in cells], graphs

    def _choose_cells(self, layer: Cells, points: Floats) -> Ints:
        centres = layer.directory.centres
        considered = max(_CELLS_CONSIDERED, self.ranks.stop)
        around = np.sort(nearest_centres(centre_of(points)[None], centres, considered)[0])
        return around[nearest_centres(points, centres[around], self.ranks.stop)[:, self.ranks]]
