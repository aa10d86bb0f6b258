"""Rounds of the search in which each graph is compared with its neighbours' neighbours.

The driver picks the pairs. A task compares those of one region, and reads each cell at most once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.learn.neighbors.cells import by_group, nearest_centres
from graphgram.learn.neighbors.descent import Leads, new_entries
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.model.cells import Cells, Members
from graphgram.modes.low_rank.visits import CELLS_REPORTED, Region, Visited, resumed
from graphgram.modes.recall import Truth
from graphgram.store.cells import PROGRESS
from graphgram.store.records import StoredFile
from graphgram.store.tables import read_arrays, write_arrays
from graphgram.support.arrays import Floats, Ints, offsets_of, spans
from graphgram.support.executors import Executor
from graphgram.support.hashing import digest, digest_bytes

NEIGHBORS_FOLLOWED = 16

_BYTES_AT_ONCE = 8 << 20
_QUERIES_TRIED = 256


class Pairs(NamedTuple):
    """The graphs with which a region's graphs are to be compared.

    They are too many to go through the scheduler. The file has `counts`, which says how many each
    graph has, and their `slots`. A slot is a graph's place when the cells are laid end to end.
    """

    region: Region
    file: StoredFile


class Tracker:
    """Learns from the search's results where each graph is, and who its neighbours are."""

    def __init__(self, cells: Cells) -> None:
        graphs = cells.layer.graphs
        self._cells = cells
        self._cell_starts = offsets_of(cells.directory.sizes)
        self._positions = np.empty(graphs, np.int32)  # By slot.
        self._slots = np.empty(graphs, np.int32)
        self._homes = np.empty(graphs, np.int32)
        self._visited = np.full((graphs, CELLS_REPORTED), NOBODY, np.int32)
        self._followed: Ints = np.empty((graphs, 0), np.int32)
        self.lists = NeighborLists.empty(graphs, NEIGHBORS_FOLLOWED)

    def locate(self, region: Region, visited: Visited) -> None:
        """Note where a region's graphs are, and which cells they visited first."""
        slots = self._slots_of(region)
        self._positions[slots] = visited.owners
        self._slots[visited.owners] = np.arange(slots.start, slots.stop)
        numbers = np.arange(region.cells.start, region.cells.stop)
        self._homes[visited.owners] = numbers.repeat(self._cells.directory.sizes[region.cells])
        self._visited[visited.owners, : visited.cells.shape[1]] = visited.cells

    def next_round(self) -> Iterator[Pairs]:
        # A copy makes the pairs independent of the order in which tasks finish.
        neighbors = self.lists.rows.copy()
        leads = Leads(neighbors, new_entries(neighbors, self._followed), self._homes, self._visited)
        self._followed = neighbors
        for cells in self._cells.directory.cells_by_region():
            region = Region(0, cells)
            counts, others = leads.candidates(self._positions[self._slots_of(region)])
            arrays = {"counts": counts, "slots": self._slots[others]}
            path = f"{PROGRESS}/pairs-{cells.start}.npz"
            yield Pairs(region, write_arrays(self._cells.objects, path, arrays))

    def cells_for_queries(self, executor: Executor, truth: Truth, recall: float) -> int:
        """Return how many cells a graph must visit to reach `recall` by cells alone."""
        sample = truth.positions[:_QUERIES_TRIED]
        homes = self._homes[sample]
        tasks = zip(homes.tolist(), self._slots[sample] - self._cell_starts[homes], strict=True)
        points = executor.in_order(partial(_read_point, self._cells), tasks)
        centres = self._cells.directory.centres
        ranks = []
        for point, nearest in zip(points, truth.lists.rows[:_QUERIES_TRIED], strict=True):
            in_order = nearest_centres(point[None], centres, len(centres))[0]
            ranks.append(np.argsort(in_order)[self._homes[nearest]])
        return 1 + int(np.quantile(ranks, recall, method="higher"))

    def _slots_of(self, region: Region) -> slice:
        return slice(self._cell_starts[region.cells.start], self._cell_starts[region.cells.stop])


@dataclass(frozen=True)
class Refinement:
    """What the tasks of a round share."""

    key: str  # A digest of the graphs and the kernel.
    cells: Cells
    width: int  # This is the length of the lists.

    def resume(self, pairs: Pairs) -> Visited:
        """Compare a region's pairs, unless a run that was cut short has stored the result."""
        arrays = read_arrays(self.cells.objects, pairs.file)
        counts, slots = arrays["counts"], arrays["slots"]
        content = digest_bytes(counts.tobytes() + slots.tobytes())
        name = digest(self.key, self.width, pairs.region.cells.start, content)
        return resumed(self.cells.objects, name, partial(self.compare, pairs.region, counts, slots))

    def compare(self, region: Region, counts: Ints, slots: Ints) -> Visited:
        home = range(region.cells.start, region.cells.stop)
        members = Members.joined([self.cells.read(cell) for cell in home])
        graphs = members.encoded
        owners = np.arange(len(members)).repeat(counts)
        found = NeighborLists.empty(len(members), self.width)
        at_once = max(1, _BYTES_AT_ONCE // graphs.bytes_per_graph)
        for places, others in self._fetch(slots, at_once):
            rows = owners[places]
            similarities = self.cells.kernel.compare_pairs(graphs.take(rows), others.encoded)
            found.offer(rows, others.positions, similarities)
        return Visited(members.positions, *found)

    def _fetch(self, slots: Ints, at_once: int) -> Iterator[tuple[Ints, Members]]:
        """Yield some places in `slots` with the graphs that they name, about `at_once` together."""
        cell_starts = offsets_of(self.cells.directory.sizes)
        places: list[Ints] = []
        parts: list[Members] = []
        waiting = 0
        for cell, in_cell in by_group(np.searchsorted(cell_starts, slots, "right") - 1):
            members = self.cells.read(cell)
            for span in spans(len(in_cell), at_once):
                places.append(in_cell[span])
                parts.append(members.take(slots[in_cell[span]] - cell_starts[cell]))
                waiting += len(parts[-1])
                if waiting >= at_once:
                    yield np.concatenate(places), Members.joined(parts)
                    places, parts, waiting = [], [], 0
        if waiting:
            yield np.concatenate(places), Members.joined(parts)


def _read_point(cells: Cells, task: tuple[int, int]) -> Floats:
    cell, row = task
    return np.array(cells.read(cell).points[row])
