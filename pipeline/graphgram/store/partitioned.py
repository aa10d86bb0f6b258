"""Tables that are stored in parts, each with the lines of some consecutive graphs.

A table of one part is a file. A larger one is a folder of the same name, which pyarrow and pandas
read as one table. A graph has one line, or in the table of neighbours, one for each of those.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from graphgram.store.objects import Objects
from graphgram.store.records import Part
from graphgram.store.tables import read_parts, read_table, write_table
from graphgram.support.arrays import offsets_of, spans

GRAPHS_PER_PART = 1 << 17


class PlannedPart(NamedTuple):
    """Where a part belongs, and the positions of its graphs."""

    path: str
    rows: slice

    @property
    def graphs(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def write(self, objects: Objects, tables: Iterable[pa.Table]) -> Part:
        file = write_table(objects, self.path, tables, plain=True)
        return Part(path=self.path, crc32c=file.crc32c, graphs=self.graphs)


class PartedTable(NamedTuple):
    """A stored table, or a run of its parts."""

    objects: Objects
    parts: Sequence[Part]
    first: int = 0  # The position in the collection at which the first of `parts` starts.

    def within(self, rows: slice) -> "PartedTable":
        """Return only the parts that hold some of a range of the graphs, for a task to carry."""
        located = [
            (part, span)
            for part, span in self.located()
            if span.start < rows.stop and rows.start < span.stop
        ]
        first = located[0][1].start if located else rows.start
        return PartedTable(self.objects, [part for part, _ in located], first)

    def located(self) -> Iterator[tuple[Part, slice]]:
        """Yield each part, with the positions of its graphs."""
        offsets = (self.first + offsets_of([part.graphs for part in self.parts])).tolist()
        return zip(self.parts, map(slice, offsets, offsets[1:]), strict=False)

    def stream(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield the lines in order, some at a time."""
        for part in self.parts:
            yield from read_parts(self.objects, part, columns)

    def read(self, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.stream(columns))

    def lines_of(self, rows: slice, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield the lines of those in a range of the graphs that the table has."""
        for part, span in self.within(rows).located():
            table = read_table(self.objects, part, columns)
            each = len(table) // part.graphs
            yield table[each * max(rows.start - span.start, 0) : each * (rows.stop - span.start)]


def part_spans(graphs: int) -> list[slice]:
    """Return the positions of the graphs in each part of a table."""
    return list(spans(graphs, GRAPHS_PER_PART))


def plan_parts(objects: Objects, table: str, ranges: Sequence[slice]) -> list[PlannedPart]:
    """Return a part for each range of the graphs, and delete the table's other files."""
    if len(ranges) == 1:
        if not objects.has(table):
            objects.delete_all(table)
        return [PlannedPart(table, ranges[0])]
    planned = [PlannedPart(f"{table}/part-{n:05}.parquet", rows) for n, rows in enumerate(ranges)]
    if objects.has(table):
        objects.delete(table)
    stored = {path for path, _ in objects.files_below(table)}
    for path in stored - {part.path for part in planned}:
        objects.delete(path)
    return planned


def unchanged_parts(earlier: Sequence[Part], planned: Sequence[PlannedPart]) -> list[Part]:
    """Return the earlier parts that still have the same place, and the same graphs."""
    return [
        part
        for part, plan in zip(earlier, planned, strict=False)
        if (part.path, part.graphs) == (plan.path, plan.graphs)
    ]


def delete_table(objects: Objects, table: str) -> None:
    if objects.has(table):
        objects.delete(table)
    else:
        objects.delete_all(table)
