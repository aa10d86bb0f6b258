"""Counts over the columns of all of a source's graphs, which are the same in any order.

Workers each summarise some graphs, and the summaries add up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from heapq import nsmallest
from typing import Any

from graphgram.readers.cells import CellKind, Reading, hashable, kind_of
from graphgram.readers.values import as_number, as_text

ColumnValues = Mapping[str, Sequence[Any]]
"""Values by the column's name. The columns of a matrix go by their numbers, from 1."""

_HASHES_KEPT = 512


@dataclass
class ColumnSummary:
    """The cells of one column of the nodes or of the edges. Blank cells are not counted."""

    kinds: Counter[CellKind] = field(default_factory=Counter)
    graphs: int = 0  # The graphs that have a cell.
    complete: int = 0  # The graphs that have one for every node or edge.
    constant: int = 0  # The graphs in which all are equal.
    unique: int = 0  # The graphs in which all differ.
    serial: int = 0  # The graphs in which they are consecutive whole numbers.
    distinct_within: int = 0  # The sum, over the graphs, of how many different cells each has.
    longest: int = 0  # The most cells in one graph.
    ambiguous: set[str] = field(default_factory=set)  # A number whose comma could mean either.
    # The smallest hashes of the values, which tell how many there are (Bar-Yossef et al. 2002).
    hashes: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, graphs: Iterable[Sequence[Any]]) -> "ColumnSummary":
        """Summarise the column's cells, which come graph by graph."""
        summary = cls()
        counts: Counter[Any] = Counter()
        for column in graphs:
            cells = [cell for cell in map(hashable, column) if not _is_blank(cell)]
            if cells:
                counts.update(cells)
                summary._add_graph(set(cells), len(cells), len(column))
        hashes = set()
        for value, count in counts.items():
            kind = kind_of(value)
            summary.kinds[kind] += count
            if kind.sign == "either":
                summary.ambiguous = {min({value, *summary.ambiguous})}
            if kind.with_point != "fraction":
                text = as_text(value).encode(errors="replace")
                hashes.add(int.from_bytes(blake2b(text, digest_size=8).digest()))
        summary.hashes = nsmallest(_HASHES_KEPT, hashes)
        return summary

    def _add_graph(self, values: set[Any], cells: int, size: int) -> None:
        self.graphs += 1
        self.complete += cells == size
        self.constant += len(values) == 1
        self.unique += len(values) == size
        self.serial += len(values) == size and _are_consecutive(values)
        self.distinct_within += len(values)
        self.longest = max(self.longest, cells)

    def add(self, other: "ColumnSummary") -> None:
        self.kinds += other.kinds
        for name in ("graphs", "complete", "constant", "unique", "serial", "distinct_within"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.longest = max(self.longest, other.longest)
        self.ambiguous = set(nsmallest(1, self.ambiguous | other.ambiguous))
        self.hashes = nsmallest(_HASHES_KEPT, {*self.hashes, *other.hashes})

    @property
    def cells(self) -> int:
        return self.kinds.total()

    @property
    def distinct(self) -> float:
        """How many different values there are, fractions aside. A large count is an estimate."""
        if len(self.hashes) < _HASHES_KEPT:
            return len(self.hashes)
        return (_HASHES_KEPT - 1) * 2**64 / self.hashes[-1]

    @property
    def width(self) -> int:
        """How many values the usual cell holds."""
        widths: Counter[int] = Counter()
        for kind, count in self.kinds.items():
            widths[kind.width] += count
        return max(sorted(widths), key=widths.__getitem__)

    def count(self, comma: bool, *readings: Reading) -> int:
        return sum(n for kind, n in self.kinds.items() if kind.reading(comma) in readings)


@dataclass
class TableSummary:
    """The columns of the nodes, or of the edges."""

    rows: int = 0
    graphs: int = 0  # The graphs that have a row.
    columns: dict[str, ColumnSummary] = field(default_factory=dict)

    @classmethod
    def of(cls, graphs: Sequence[tuple[int, ColumnValues]]) -> "TableSummary":
        """Summarise each graph's count of rows, and its columns."""
        by_name = defaultdict(list)
        for _, columns in graphs:
            for name, column in columns.items():
                by_name[name].append(column)
        summaries = {name: ColumnSummary.of(columns) for name, columns in by_name.items()}
        return cls(
            rows=sum(rows for rows, _ in graphs),
            graphs=sum(rows > 0 for rows, _ in graphs),
            columns=summaries,
        )

    def add(self, other: "TableSummary") -> None:
        self.rows += other.rows
        self.graphs += other.graphs
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnSummary()).add(column)


def _is_blank(cell: Any) -> bool:
    return cell is None or cell == () or (isinstance(cell, str) and not cell.strip())


def _are_consecutive(values: set[Any]) -> bool:
    numbers = []
    for value in values:
        number = as_number(value)
        if not isinstance(number, int):
            return False
        numbers.append(number)
    return max(numbers) - min(numbers) + 1 == len(numbers)
