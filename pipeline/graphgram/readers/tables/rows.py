"""The rows of a table, with their line numbers."""

import csv
import re
from collections import deque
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

    def misalignment(self, width: int) -> str:
        return (
            f"the row has {len(self.cells)} cells, but the table has {width} columns. "
            "Put quotes around any cell that holds the delimiter."
        )

    def repeats(self, header: list[str]) -> bool:
        """Return whether the row is the header again, as where files were laid end to end."""
        if not header or header[0] not in str(self.cells[0]):
            return False
        return [as_text(cell).strip('\ufeff"') for cell in self.cells] == header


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

    def is_misaligned(self, row: Row, width: int) -> bool:
        """Return whether the row's cells may have moved to other columns."""
        if self.delimiter == WHITESPACE:
            return len(row.cells) != width
        # A cell seldom holds a tab, so there further cells are only more of the last column.
        return self.delimiter != "\t" and any(map(str.strip, row.cells[width:]))

    def _words(self, line: str) -> list[str]:
        if self.spaced_names:
            first = _WORD.search(line)
            if first:
                return [first[0], line[first.end() :].strip()]
        return _WORD.findall(line)

    def _delimited(self, lines: Iterable[str], file: str, strict: bool) -> Iterator[Row]:
        """Parse the lines as CSV, but take a line's quotes as text where they cannot be CSV."""
        unread = iter(lines)
        again: deque[str] = deque()
        taken: list[str] = []  # These are the lines of the row that is being parsed.

        def feed() -> Iterator[str]:
            while (text := again.popleft() if again else next(unread, None)) is not None:
                taken.append(text)
                yield text

        line, width = 1, 0
        while True:
            try:
                # Unless it is strict, the parser lets a stray quote swallow the rows after it.
                options = {"delimiter": self.delimiter, "skipinitialspace": True, "strict": True}
                for cells in csv.reader(feed(), **options):  # type: ignore[arg-type]
                    if len(taken) > 1 and self._are_rows(taken, cells, width):
                        raise csv.Error("it runs on over lines that look like rows")
                    yield Row(line, cells)
                    line, width = line + len(taken), len(cells) or width
                    taken.clear()
                return
            except csv.Error as error:
                cells = list(map(_unquoted, taken[0].rstrip("\n").split(self.delimiter)))
                # With two columns, a cell of two lines could well have a comma in its second.
                is_sure = self.delimiter == "\t" or len(cells) == width > 2
                if strict and not is_sure:
                    raise InputError(
                        f"{file}, line {line}: a quoted cell is not closed properly ({error}). "
                        "Put quotes around the whole cell, and double any quote inside it."
                    ) from None
            yield Row(line, cells)
            line += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()

    def _are_rows(self, lines: list[str], cells: list[str], width: int) -> bool:
        """Return whether the lines that gave one row's cells each look like a whole row."""
        as_written = {text.count(self.delimiter) + 1 for text in lines if text.strip()}
        swallowed = (text for cell in cells for text in cell.split("\n")[1:])
        within_cells = {text.count(self.delimiter) + 1 for text in swallowed}
        return (width > 1 and as_written == {width}) or within_cells == {len(cells)} != {1}


def _unquoted(cell: str) -> str:
    return cell[1:-1] if re.fullmatch('"[^"]*"', cell) else cell
