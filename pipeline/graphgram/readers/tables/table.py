"""A table whose columns are found by their usual names, or by the settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.tables import parquet
from graphgram.readers.tables.rows import DELIMITERS, WHITESPACE, Dialect, Row
from graphgram.readers.values import as_number, fold

_SAMPLE_LINES = 50


class Wanted(NamedTuple):
    names: tuple[str, ...]  # Folded, and the likeliest first.
    without_header: int | None = None  # Its place in a table that has only the wanted columns.


@dataclass(frozen=True)
class Table:
    file: File
    dialect: Dialect | None  # None for Parquet.
    header_line: int
    names: list[str]  # The columns' numbers, if there is no header.
    columns: dict[str, int]  # By the setting that would pick each.

    @classmethod
    def open(cls, file: File, wanted: Mapping[str, Wanted], settings: SourceSettings) -> "Table":
        if table := cls.find(file, wanted, settings) or cls._without_header(file, wanted, settings):
            return table
        usual = "; ".join(
            f"source.{key} ({name_some(column.names, most=3)})" for key, column in wanted.items()
        )
        raise InputError(
            f"{file}: no header names the columns that are needed. Set each of these to a column's name, or its "
            f"number from 1, unless it has a usual name: {usual}."
        )

    @classmethod
    def find(
        cls, file: File, wanted: Mapping[str, Wanted], settings: SourceSettings
    ) -> "Table | None":
        """Only if a header has all the columns."""
        for dialect, header in _possible_headers(file):
            names = [name.strip() for name in header.cells]
            columns: dict[str, int] = {}
            for key, column in wanted.items():
                given = getattr(settings, key)
                free = {
                    fold(name): n
                    for n, name in reversed(list(enumerate(names)))
                    if n not in columns.values()
                }
                found = next(
                    (
                        free[name]
                        for name in ([fold(given)] if given else column.names)
                        if name in free
                    ),
                    None,
                )
                if (
                    found is None
                    and given
                    and given.isdecimal()
                    and dialect is None
                    and 0 < int(given) <= len(names)
                ):
                    found = int(given) - 1
                if found is not None:
                    columns[key] = found
            if len(columns) == len(wanted):
                return cls(file, dialect, header.line, names, columns)
        return None

    @classmethod
    def _without_header(
        cls, file: File, wanted: Mapping[str, Wanted], settings: SourceSettings
    ) -> "Table | None":
        """By numbers from the settings, or in the usual order if there can be no doubt."""
        given = {key: getattr(settings, key) for key in wanted}
        if any(name and not name.isdecimal() for name in given.values()):
            return None
        columns = {
            key: int(name) - 1 if name else wanted[key].without_header
            for key, name in given.items()
        }
        places = {key: place for key, place in columns.items() if place is not None and place >= 0}
        if len(places) < len(wanted) or parquet.is_parquet(file):
            return None
        for dialect in map(Dialect, DELIMITERS):
            rows = list(dialect.rows(islice(file.lines(), _SAMPLE_LINES), str(file), strict=False))
            width = len(rows[0].cells) if rows else 0
            if width > max(places.values()) and (all(given.values()) or width == len(wanted)):
                if _is_header(rows):
                    return (
                        cls(file, dialect, rows[0].line, rows[0].cells, places)
                        if all(given.values())
                        else None
                    )
                return cls(file, dialect, 0, [str(n + 1) for n in range(width)], places)
        return None

    def rows(self) -> Iterator[Row]:
        if self.dialect is None:
            yield from parquet.rows(self.file)
            return
        for row in self.dialect.rows(self.file.lines(), str(self.file)):
            if row.line > self.header_line:
                uneven = self.dialect.delimiter == WHITESPACE and len(row.cells) != len(self.names)
                if uneven or any(map(str.strip, row.cells[len(self.names) :])):
                    raise InputError(
                        f"{self.file}, line {row.line}: the row has {len(row.cells)} cells, but the table has "
                        f"{len(self.names)} columns. Put quotes around any cell that holds the delimiter."
                    )
                yield row


def _possible_headers(file: File) -> Iterator[tuple[Dialect | None, Row]]:
    if parquet.is_parquet(file):
        yield None, Row(0, parquet.column_names(file))
        return
    lines = list(islice(file.lines(), _SAMPLE_LINES))
    for dialect in map(Dialect, DELIMITERS):
        yield from ((dialect, row) for row in dialect.rows(lines, str(file), strict=False))


def _is_header(rows: list[Row]) -> bool:
    """Whether the first row has a word above a column of numbers."""
    return len(rows) > 1 and any(
        cell.strip()
        and as_number(cell) is None
        and all(as_number(row.cell(n)) is not None for row in rows[1:])
        for n, cell in enumerate(rows[0].cells)
    )
