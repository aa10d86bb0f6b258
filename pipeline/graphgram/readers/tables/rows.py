"""The rows of a table, with their line numbers."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from graphgram.errors import InputError
from graphgram.readers.values import as_text

WHITESPACE = " "
DELIMITERS = ("\t", ",", ";", WHITESPACE, "|")

# A CXSMILES extension follows its SMILES after a space, between bars.
_WORD = re.compile(r"\S+(?: \|[^|]*\|)?")


class Row(NamedTuple):
    line: int
    cells: list[Any]  # Text, unless the table is Parquet.

    def cell(self, column: int | None) -> str:
        """Return a cell as text. Spreadsheets leave out the empty cells at the end of a row."""
        if column is None or column >= len(self.cells):
            return ""
        return as_text(self.cells[column])


class Dialect(NamedTuple):
    """How lines of text divide into cells. The fields are hashed into `Sources.key`."""

    delimiter: str
    comments: bool = False  # Whether lines that start with # are skipped.
    spaced_names: bool = False  # Whether the second cell runs on, over spaces, to the line's end.

    def rows(self, lines: Iterable[str], file: str, *, strict: bool = True) -> Iterator[Row]:
        """Yield the rows that are not blank. Unless `strict`, faulty quotes are not an error."""
        if self.comments:
            lines = ("" if line.startswith("#") else line for line in lines)
        rows: Iterator[Row]
        if self.delimiter == WHITESPACE:
            rows = (Row(number, self._words(line)) for number, line in enumerate(lines, 1))
        else:
            rows = self._delimited(lines, file, strict)
        return (row for row in rows if any(map(str.strip, row.cells)))

    def _words(self, line: str) -> list[str]:
        if self.spaced_names:
            first = _WORD.search(line)
            if first:
                return [first[0], line[first.end() :].strip()]
        return _WORD.findall(line)

    def _holds_rows(self, cell: str, width: int) -> bool:
        """Return whether a quoted cell runs on over lines that each look like a whole row."""
        swallowed = cell.split("\n")[1:]
        if not swallowed or width <= 1:
            return False
        return all(line.count(self.delimiter) == width - 1 for line in swallowed)

    def _delimited(self, lines: Iterable[str], file: str, strict: bool) -> Iterator[Row]:
        # Unless it is strict, the parser lets a stray quote swallow the rows after it.
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                spans_lines = reader.line_num > line
                if (
                    strict
                    and spans_lines
                    and any(self._holds_rows(cell, len(cells)) for cell in cells)
                ):
                    raise csv.Error("it runs on over lines that look like rows")
                yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            if strict:
                raise InputError(
                    f"{file}, line {line}: a quoted cell is not closed properly ({error}). "
                    "Put quotes around the whole cell, and double any quote inside it."
                ) from None
