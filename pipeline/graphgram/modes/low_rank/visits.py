"""One task of the search: the graphs of a region visit the cells that are nearest to them."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from graphgram.learn.neighbors.cells import centre_of, nearest_centres
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.model.cells import Block, Cells, Members
from graphgram.store.cells import PROGRESS
from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.store.tables import read_arrays, write_arrays
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import digest

CELLS_REPORTED = 16

# The members of a cell choose among so many cells around it, however many the store has.
_CELLS_CONSIDERED = 4096
_NONE: Ints = np.empty(0, np.int32)
_NO_VALUES: Floats = np.empty(0, np.float32)


class Visited(NamedTuple):
    """What a region's graphs found."""

    owners: Ints  # These are the positions of the graphs that searched.
    rows: Ints  # This and the next are their lists.
    similarities: Floats
    diagonal: Floats = _NO_VALUES
    cells: Ints = _NONE  # The first few that each graph visited, in the last layer.
    # These three are entries for the lists of graphs that did not search.
    earlier: Ints = _NONE
    later: Ints = _NONE
    gains: Floats = _NO_VALUES


class Region(NamedTuple):
    layer: int
    cells: slice


@dataclass(frozen=True)
class Visit:
    """A round of the search: each graph from `start` on visits some cells of each layer."""

    key: str  # A digest of the graphs and the kernel.
    layers: Sequence[Cells]
    ranks: slice  # These say which of a graph's nearest cells it visits.
    start: int
    width: int  # This is the length of the lists.
    floors: StoredFile | None  # It holds the last similarity in each earlier graph's list.

    def regions(self) -> list[Region]:
        return [
            Region(number, region)
            for number, cells in enumerate(self.layers)
            if cells.layer.start + cells.layer.graphs > self.start
            for region in cells.directory.cells_by_region()
        ]

    def resume(self, region: Region) -> Visited:
        """Search for one region, unless a run that was cut short has stored the result."""
        task = [self.start, self.width, self.ranks.start, self.ranks.stop, region.cells.start]
        name = digest(self.key, region.layer, task)
        return resumed(self.layers[0].objects, name, partial(self.search, region))

    def search(self, region: Region) -> Visited:
        home = self.layers[region.layer]
        cells = [home.read(cell) for cell in range(region.cells.start, region.cells.stop)]
        cells = [cell.take(np.flatnonzero(cell.positions >= self.start)) for cell in cells]
        points = [cell.points for cell in cells if len(cell)]
        members = Members.joined(cells)
        del cells
        owners = members.positions
        found = NeighborLists.empty(len(owners), self.width)
        if not len(owners):
            return Visited(owners, *found)
        graphs = members.encoded
        entries = [(_NONE, _NONE, _NO_VALUES)]
        for layer in self.layers:
            chosen = np.vstack([self._choose_cells(layer, some) for some in points])
            visitors = np.repeat(np.arange(len(owners)), chosen.shape[1])
            for block in layer.compare(graphs, visitors, chosen.ravel()):
                found.offer_all(block.visitors, block.members, block.similarities, own=owners)
                entries += self._entries_for_earlier(block, owners)
        return Visited(
            owners,
            *found,
            home.kernel.compare_pairs(graphs, graphs),
            chosen[:, :CELLS_REPORTED].astype(np.int32),
            *map(np.concatenate, zip(*entries, strict=True)),
        )

    def _choose_cells(self, layer: Cells, points: Floats) -> Ints:
        centres = layer.directory.centres
        considered = max(_CELLS_CONSIDERED, self.ranks.stop)
        around = np.sort(nearest_centres(centre_of(points)[None], centres, considered)[0])
        return around[nearest_centres(points, centres[around], self.ranks.stop)[:, self.ranks]]

    def _entries_for_earlier(
        self, block: Block, owners: Ints
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield the visitors that enter the lists of the cell's earlier members, if any do."""
        columns = np.flatnonzero(block.members < self.start)
        if self.floors is None or not len(columns):
            return
        earlier = block.members[columns]
        lists = NeighborLists.empty(len(columns), self.width)
        lists.similarities[:] = _read_floors(self.layers[0].objects, self.floors)[earlier, None]
        similarities = np.ascontiguousarray(block.similarities[:, columns].T)
        lists.offer_all(np.arange(len(columns)), owners[block.visitors], similarities)
        rows, places = np.nonzero(lists.rows != NOBODY)
        yield earlier[rows], lists.rows[rows, places], lists.similarities[rows, places]


def resumed(objects: Objects, name: str, search: Callable[[], Visited]) -> Visited:
    """Return the result that is stored under `name`, or else search and store it."""
    path = f"{PROGRESS}/{name}.npz"
    with suppress(BadZipFile, EOFError, ValueError, KeyError, TypeError):
        if objects.has(path):
            with np.load(io.BytesIO(objects.get(path)), allow_pickle=False) as arrays:
                return Visited(*(arrays[field] for field in Visited._fields))
    visited = search()
    write_arrays(objects, path, visited._asdict())
    return visited


def write_floors(objects: Objects, nearest: NeighborLists, start: int) -> StoredFile:
    floors = {"floors": nearest.similarities[:start, -1]}
    return write_arrays(objects, f"{PROGRESS}/floors.npz", floors)


@lru_cache(maxsize=1)
def _read_floors(objects: Objects, file: StoredFile) -> Floats:
    return np.asarray(read_arrays(objects, file)["floors"])
