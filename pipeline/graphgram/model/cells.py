"""The stored graphs in their cells, and the search of those cells for some graphs' neighbours."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from graphgram.kernels.rows import take_rows
from graphgram.learn.neighbors.cells import nearest_centres
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.learn.weights.held import hold
from graphgram.store.cells import Directory, read_cell, read_directory
from graphgram.store.objects import Objects
from graphgram.store.records import Layer
from graphgram.support.arrays import Floats, Ints, by_group, spans
from graphgram.support.usage import measured_threads

# A stored graph also hears from the graphs that found it, so any other visits more cells.
QUERY_PROBES_FACTOR = 2

_POINT = "point"
_CELLS_READ_AHEAD = 2


@dataclass(frozen=True)
class Members:
    """Some graphs, with their positions, points and features in one table that is easy to move."""

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    def of(cls, positions: Ints, points: Floats, graphs: Encoded) -> Self:
        columns = {"row": positions.astype(np.int64), _POINT: _as_column(points)}
        for term, features in enumerate(graphs.features):
            columns[f"diagonal {term}"] = _as_column(graphs.diagonals[term].T)
            columns |= {f"{term}/{name}": features[name] for name in features.column_names}
        return cls(pa.table(columns))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(pa.concat_tables(part.table for part in parts).combine_chunks())

    def take(self, rows: Ints) -> "Members":
        return Members(take_rows(self.table, rows))

    @property
    def positions(self) -> Ints:
        return np.asarray(self.table["row"])

    @property
    def points(self) -> Floats:
        return _as_rows(self.table[_POINT])

    @property
    def encoded(self) -> Encoded:
        names = self.table.column_names
        encoded = Encoded([], [])
        for term in range(sum(name.startswith("diagonal") for name in names)):
            prefix = f"{term}/"
            own = [name for name in names if name.startswith(prefix)]
            features = self.table.select(own).rename_columns([name[len(prefix) :] for name in own])
            encoded.features.append(features)
            encoded.diagonals.append(_as_rows(self.table[f"diagonal {term}"]).T)
        return encoded


class Block(NamedTuple):
    """The similarities of some searching graphs to the members of one cell."""

    visitors: Ints  # These are the rows of those graphs among all that search.
    members: Ints  # These are positions in the collection.
    similarities: Floats
    cell: int


@dataclass(frozen=True)
class Cells:
    """The cells of one layer. This is small to pickle."""

    objects: Objects
    layer: Layer
    kernel: CombinedKernel

    @property
    def directory(self) -> Directory:
        return read_directory(self.objects, self.layer.directory)

    def read(self, cell: int) -> Members:
        return Members(read_cell(self.objects, self.directory.file(self.layer.key, cell)))

    def compare(self, graphs: Encoded, visitors: Ints, cells: Ints) -> Iterator[Block]:
        """Compare each of the `visitors` with the cell beside it. Each cell is read once."""
        if not len(visitors):
            return
        groups = by_group(cells)
        held = hold(self.kernel, graphs, len(visitors) * self.layer.graphs // self.layer.cells)
        # Threads slow a busy CPU down, but a GPU would otherwise wait for each cell.
        reading = _ahead if held.is_on_gpu else map
        read = reading(self.read_features, [cell for cell, _ in groups])
        for (cell, visits), members in zip(groups, read, strict=True):
            compare, positions = held.against(members.encoded), members.positions
            for span in spans(len(visits), held.rows_at_once):
                rows = visitors[visits[span]]
                yield Block(rows, positions, compare(rows), cell)

    def visit(self, graphs: Encoded, points: Floats, probes: int) -> Iterator[Block]:
        """Compare each graph with the members of the `probes` cells that are nearest to it."""
        cells = nearest_centres(points, self.directory.centres, probes)
        return self.compare(graphs, np.arange(len(graphs)).repeat(cells.shape[1]), cells.ravel())

    def search(self, graphs: Encoded, points: Floats, probes: int, count: int) -> NeighborLists:
        """Return each graph's `count` most similar in the `probes` cells that are nearest to it.

        Where those cells hold too few graphs, further ones are searched.
        """
        found = NeighborLists.empty(len(graphs), min(count, self.layer.graphs))
        waiting, ranks = np.arange(len(graphs)), slice(0, probes)
        while len(waiting) and ranks.start < self.layer.cells:
            cells = nearest_centres(points[waiting], self.directory.centres, ranks.stop)[:, ranks]
            for block in self.compare(graphs, waiting.repeat(cells.shape[1]), cells.ravel()):
                found.offer_all(block.visitors, block.members, block.similarities)
            waiting = np.flatnonzero(found.rows[:, -1] == NOBODY)
            ranks = slice(ranks.stop, 2 * ranks.stop)
        return found

    def read_features(self, cell: int) -> Members:
        """Read a cell without its points, which take nearly as long to decode as all the rest."""
        file = self.directory.file(self.layer.key, cell)
        return Members(read_cell(self.objects, file, without=_POINT))


def _ahead(read: Callable[[int], Members], cells: list[int]) -> Iterator[Members]:
    """Read the cells in order, a few ahead on other threads."""
    with measured_threads(_CELLS_READ_AHEAD) as readers:
        reads = deque(readers.submit(read, cell) for cell in cells[:_CELLS_READ_AHEAD])
        for cell in cells[_CELLS_READ_AHEAD:]:
            reads.append(readers.submit(read, cell))
            yield reads.popleft().result()
        yield from (last.result() for last in reads)


def _as_column(rows: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def _as_rows(column: pa.ChunkedArray) -> Floats:
    return np.asarray(column.combine_chunks().flatten()).reshape(len(column), column.type.list_size)
