"""Working out from a table's first lines how it is delimited and where its records start."""

import re
from functools import cache
from itertools import islice
from statistics import mode

from graphgram.errors import InputError
from graphgram.readers.files import File
from graphgram.readers.molecules import is_inchi, is_smiles
from graphgram.readers.tables import parquet
from graphgram.readers.tables.rows import DELIMITERS, WHITESPACE, Dialect, Row
from graphgram.readers.values import fold_name

SMI_SUFFIXES = (".smi", ".smiles", ".ism", ".inchi")

_SAMPLE_LINES = 200
_COMMA_IN_A_LAYER = re.compile(r"/h[\dH-]+,[\d(]")
_NUMBER = re.compile(r"[+-]?[\d.,]+")
# The alphabet of SMILES, which a broken SMILES mostly keeps to and the name of a column does not.
_SMILES_LIKE = re.compile(r"(\[[^\]]*+\]?|Cl|Br|[BCNOPSFIbcnops\d()=#$:+\-./\\%@*~])*+")


class TableHead:
    """The first rows of a table. `names` is empty if there is no header."""

    def __init__(self, file: File, expected_names: list[str], is_smi: bool) -> None:
        """`is_smi` says that the conventions of .smi files hold."""
        self.file = str(file)
        self.is_smi = is_smi
        self._expected_names = {"smiles", "inchi", *map(fold_name, expected_names)}
        self._is_smiles = cache(is_smiles)

        header: Row | None
        if parquet.is_parquet(file):
            self.dialect = Dialect("")
            header = Row(0, parquet.column_names(file))
            rows = list(islice(parquet.rows(file), _SAMPLE_LINES))
        else:
            if "\0" in file.head():
                raise InputError(
                    f"{file}: it has NUL bytes, so it is not a text file. Save the table as CSV."
                )
            lines = list(islice(file.lines(), _SAMPLE_LINES))
            self.dialect = self._find_dialect(lines)
            rows = list(self.dialect.rows(lines, self.file, strict=False))
            header = self._find_header(rows) if rows else None
        self.header_line = header.line if header else 0
        self.names = [name.strip() for name in header.cells] if header else []
        self.body = [row for row in rows if row.line > self.header_line]
        if not self.body:
            raise InputError(
                f"{file}: there are no molecules in it. Give a table with a SMILES in each row."
            )
        self.width = len(self.names) or max(len(row.cells) for row in self.body)

    def smiles_columns(self, rows: list[Row], width: int) -> list[int]:
        """Return the columns in which at least half of the filled cells are SMILES."""
        found = []
        for column in range(width):
            cells = list(filter(None, (row.cell(column) for row in rows)))
            # Beside other columns, single letters such as P and N are flags and not molecules.
            are_flags = width > 1 and all(len(cell) == 1 for cell in cells)
            if cells and not are_flags and 2 * sum(map(self._is_smiles, cells)) >= len(cells):
                found.append(column)
        return found

    def _find_dialect(self, lines: list[str]) -> Dialect:
        """Return the dialect that sets the most SMILES apart.

        Counting delimiters would not do, since names are full of commas and spaces.
        """
        # An InChI has commas and semicolons of its own, so a line that starts with one has quotes
        # if those are the delimiter.
        has_bare_inchi = any(is_inchi(line) and _COMMA_IN_A_LAYER.search(line) for line in lines)
        delimiters = ("\t", WHITESPACE) if has_bare_inchi else DELIMITERS
        dialects = [Dialect(delimiter, comments=self.is_smi) for delimiter in delimiters]
        scores = {dialect: self._score(dialect, lines) for dialect in dialects}
        best = max(scores.values())
        if best:
            # Whitespace splits whatever tabs split, so an earlier delimiter need only come close.
            return next(dialect for dialect in dialects if 2 * scores[dialect] > best)
        return Dialect(WHITESPACE if self.is_smi or has_bare_inchi else ",", comments=self.is_smi)

    def _score(self, dialect: Dialect, lines: list[str]) -> int:
        """Return how many lines split into cells with a SMILES or an expected name among them."""
        rows = [row for row in dialect.rows(lines, self.file, strict=False) if len(row.cells) > 1]
        if dialect.delimiter == WHITESPACE:  # "Canonical SMILES" is one name, not a header of two.
            return sum(map(self._has_smiles, rows))
        return sum(self._has_smiles(row) or self._count_names(row) > 0 for row in rows)

    def _find_header(self, rows: list[Row]) -> Row | None:
        """Return the header, if there is one.

        It may follow a title, and a first record that is bad must not pass for it.
        """
        with_smiles = (position for position, row in enumerate(rows) if self._has_smiles(row))
        first = next(with_smiles, len(rows))
        # A header may itself have a cell that reads as a SMILES, such as N or No.
        candidates = rows[: first + 1]
        width = usual_width(rows)
        named = [row for row in candidates if self._count_names(row)]
        if named:
            return max(named, key=lambda row: (self._count_names(row), len(row.cells) == width))
        if self.is_smi:
            return None
        columns = self.smiles_columns(rows[first:], width)
        if not columns:  # Then nothing shows that a row with a SMILES in it is not a record.
            candidates = rows[:first]
        worded = [row for row in candidates if len(row.cells) >= width and _is_worded(row, columns)]
        return max(worded, key=lambda row: sum(map(bool, row.cells)), default=None)

    def _count_names(self, row: Row) -> int:
        """Return how many of the expected column names the row has."""
        return len(self._expected_names.intersection(map(fold_name, filter(None, row.cells))))

    def _has_smiles(self, row: Row) -> bool:
        return any(self._is_smiles(cell.strip()) for cell in row.cells if cell)


def usual_width(rows: list[Row]) -> int:
    return mode(len(row.cells) for row in rows)


def _is_worded(row: Row, smiles_columns: list[int]) -> bool:
    """Return whether the row has no numbers, and a word where the other rows have a SMILES."""
    if any(_NUMBER.fullmatch(cell.strip()) for cell in row.cells):
        return False
    cells = map(row.cell, smiles_columns)
    return not any(_SMILES_LIKE.fullmatch(cell) or is_smiles(cell) for cell in cells)
