"""A table whose columns are found by their usual names, or by the settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.tables import parquet
from graphgram.readers.tables.rows import DELIMITERS, Dialect, Row
from graphgram.readers.values import as_number, fold_name

_SAMPLE_LINES = 50


class WantedColumn(NamedTuple):
    """How to find a column that no setting names."""

    names: tuple[str, ...]  # Its usual names, folded, with the likeliest first.
    without_header: int | None = None  # Its place in a table that has only the wanted columns.


WantedColumns = Mapping[str, WantedColumn]
"""The columns that a table needs, each under the setting that would name it."""


@dataclass(frozen=True)
class InputTable:
    """A table in text or Parquet, with the places of the columns that were looked for."""

    file: File
    dialect: Dialect | None  # None for Parquet.
    header_line: int
    names: list[str]  # The columns' numbers, if there is no header.
    places: dict[str, int]  # The place of each wanted column, from 0, by its setting.
    header: list[str]  # The names as this file spells them.

    def rows(self) -> Iterator[Row]:
        """Yield the rows below the header."""
        if self.dialect is None:
            yield from parquet.rows(self.file)
            return
        width = len(self.names)
        for row in self.dialect.rows(self.file.lines(), str(self.file)):
            if row.line <= self.header_line or (self.header_line and row.repeats(self.header)):
                continue
            if self.dialect.is_misaligned(row, width):
                raise self.damaged(row.line, row.misalignment(width))
            yield row

    def damaged(self, line: int, problem: str) -> InputError:
        """Return the error for a fault in one line that casts doubt on the whole table."""
        return InputError(f"{self.file}, line {line}: {problem}")


def open_table(file: File, wanted: WantedColumns, settings: SourceSettings) -> InputTable:
    """Return the table, with or without a header, or raise if it lacks a wanted column."""
    table = find_by_header(file, wanted, settings) or _find_by_position(file, wanted, settings)
    if table:
        return table
    usual = "; ".join(
        f"source.{key} ({name_some(column.names, most=3)})" for key, column in wanted.items()
    )
    message = (
        f"{file}: no header names the columns that are needed. Set each of these to a column's "
        f"name, or its number from 1, unless it has a usual name: {usual}."
    )
    # The row that names the most columns is the header, so it shows which setting is unmet.
    candidates = _candidates(file, wanted, settings)
    found = max((candidate.places for candidate in candidates), key=len, default={})
    for setting in settings.given(*wanted):
        if setting not in found:
            raise UnmetSettingError(message, setting)
    raise InputError(message)


def find_by_header(
    file: File, wanted: WantedColumns, settings: SourceSettings
) -> InputTable | None:
    """Return the table if one of its first rows names all the wanted columns."""
    for table in _candidates(file, wanted, settings):
        if len(table.places) == len(wanted):
            return table
    return None


def _candidates(
    file: File, wanted: WantedColumns, settings: SourceSettings
) -> Iterator[InputTable]:
    """Yield the table under each possible header, with the wanted columns that this one names."""
    for dialect, header in _possible_headers(file):
        names = [name.strip() for name in header.cells]
        places: dict[str, int] = {}
        for setting, column in wanted.items():
            given = getattr(settings, setting)
            place = _place_of([fold_name(given)] if given else column.names, names, places)
            # Parquet always has a header, so there a number can safely stand beside names.
            is_number = given and given.isdecimal() and 0 < int(given) <= len(names)
            if place is None and is_number and dialect is None:
                place = int(given) - 1
            if place is not None:
                places[setting] = place
        yield InputTable(file, dialect, header.line, names, places, names)


def _possible_headers(file: File) -> Iterator[tuple[Dialect | None, Row]]:
    if parquet.is_parquet(file):
        yield None, Row(0, parquet.column_names(file))
        return
    lines = list(islice(file.lines(), _SAMPLE_LINES))
    for dialect in map(Dialect, DELIMITERS):
        for row in dialect.rows(lines, str(file), strict=False):
            yield dialect, row


def _place_of(choices: Sequence[str], names: list[str], taken: dict[str, int]) -> int | None:
    """Return the place of the first of `choices` that names a column which is still free."""
    free: dict[str, int] = {}
    for place, name in enumerate(names):
        if place not in taken.values():
            free.setdefault(fold_name(name), place)
    return next((free[choice] for choice in choices if choice in free), None)


def _find_by_position(
    file: File, wanted: WantedColumns, settings: SourceSettings
) -> InputTable | None:
    """Find the columns by numbers in the settings, or in their usual order if that is certain."""
    places: dict[str, int] = {}
    for setting, column in wanted.items():
        given = getattr(settings, setting)
        if given and not given.isdecimal():
            return None
        place = int(given) - 1 if given else column.without_header
        if place is None or place < 0:
            return None
        places[setting] = place
    if parquet.is_parquet(file):
        return None

    all_given = all(getattr(settings, setting) for setting in wanted)
    for dialect in map(Dialect, DELIMITERS):
        rows = list(dialect.rows(islice(file.lines(), _SAMPLE_LINES), str(file), strict=False))
        width = len(rows[0].cells) if rows else 0
        if width <= max(places.values()) or not (all_given or width == len(wanted)):
            continue
        if not _starts_with_header(rows):
            numbers = [str(number) for number in range(1, width + 1)]
            return InputTable(file, dialect, 0, numbers, places, [])
        if all_given:
            return InputTable(file, dialect, rows[0].line, rows[0].cells, places, rows[0].cells)
        return None
    return None


def _starts_with_header(rows: list[Row]) -> bool:
    """Return whether the first row has a word above a column of numbers."""
    if len(rows) < 2:
        return False
    for place, cell in enumerate(rows[0].cells):
        is_word = cell.strip() and as_number(cell) is None
        if is_word and all(as_number(row.cell(place)) is not None for row in rows[1:]):
            return True
    return False
