"""The entries that appended graphs add to the lists of the graphs before them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.model.cells import Block
from graphgram.modes.lists import Entries, read_lists
from graphgram.modes.low_rank.slots import positions_of
from graphgram.store.interim import Arrays, Blocks, Interim
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import Part
from graphgram.support.arrays import Ints, offsets_of
from graphgram.support.executors import Executor

_ENTRIES_SIFTED_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Earlier:
    """The graphs that have lists already, and do not search."""

    files: Interim
    graphs: int
    k: int
    watched: Ints  # The driver follows the lists at these rising positions.

    @property
    def floors(self) -> Blocks:
        """The last similarity in each list, by position."""
        return Blocks(self.files.below("floors"))

    @property
    def gains(self) -> Interim:
        return self.files.below("gains")

    def read(self, executor: Executor, table: PartedTable) -> NeighborLists:
        """Store the floors of the lists in `table`, and return the watched lists."""
        Blocks.create(self.floors.files, offsets_of([part.graphs for part in table.parts]))
        found = executor.gather(partial(self._read_part, table.objects), enumerate(table.located()))
        return NeighborLists(*map(np.vstack, zip(*found, strict=True)))

    def _read_part(self, store: Objects, task: tuple[int, tuple[Part, slice]]) -> NeighborLists:
        number, (part, rows) = task
        lists = read_lists(PartedTable(store, [part], rows.start), rows, self.k)
        self.floors.write(number, floors=lists.similarities[:, -1])
        watched = self.watched[(rows.start <= self.watched) & (self.watched < rows.stop)]
        return lists.at(watched - rows.start)


class Gains:
    """Collects the visitors that enter the lists of the earlier graphs in the visited cells."""

    def __init__(self, earlier: Earlier | None) -> None:
        self._earlier = earlier
        self._kept: list[Entries] = []
        self._waiting: list[Entries] = []
        self._waiting_count = 0

    def note(self, block: Block, addresses: Ints) -> None:
        """Consider a block of similarities. `addresses` are those of all that search."""
        if self._earlier is None:
            return
        columns = np.flatnonzero(block.members < self._earlier.graphs)
        lists = NeighborLists.empty(len(columns), self._earlier.k)
        visitors = positions_of(addresses[block.visitors])
        lists.offer_all(np.arange(len(columns)), visitors, block.similarities.T[columns])
        self._waiting.append(Entries.of(block.members[columns], lists))
        self._waiting_count += len(self._waiting[-1].owners)
        if self._waiting_count >= _ENTRIES_SIFTED_AT_ONCE:
            self._sift(self._earlier)

    def store(self, name: str) -> Arrays:
        """Store the entries, and return those for the watched lists."""
        if self._earlier is None:
            return Entries.joined([])._asdict()
        self._sift(self._earlier)
        entries = Entries.joined(self._kept)
        self._earlier.gains.put(name, entries._asdict())
        return entries.where(np.isin(entries.owners, self._earlier.watched))._asdict()

    def _sift(self, earlier: Earlier) -> None:
        """Looking up floors may read those of the whole collection, so it is done seldom."""
        entries = Entries.joined(self._waiting)
        (floors,) = earlier.floors.at(entries.owners, "floors")
        self._kept.append(entries.where(entries.similarities > floors))
        self._waiting, self._waiting_count = [], 0
