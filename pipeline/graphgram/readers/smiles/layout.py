"""Works out from a table's first lines how it is delimited, where it starts and what its columns are."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from statistics import mode
from typing import NamedTuple

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers.files import File, format_suffix
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.molecules import is_smiles
from graphgram.readers.smiles.rows import WHITESPACE, Dialect, Row

_SAMPLE_LINES = 200
_DELIMITERS = ("\t", ",", ";", "|", WHITESPACE)
_NUMBER = re.compile(r"[+-]?[\d.,]+")
# The alphabet of SMILES, which a broken SMILES keeps to and the name of a column does not.
_SMILES_LIKE = re.compile(r"(\[[^\]]*\]?|Cl|Br|[BCNOPSFIbcnops\d()=#$:+\-./\\%@*~])+")


class Layout(NamedTuple):
    """Columns are counted from 0."""

    dialect: Dialect
    header_line: int  # 0 without a header
    width: int | None  # of the header
    smiles_column: int
    id_column: int | None
    class_column: int | None
    ids_required: bool


def find_layout(file: File, settings: SourceSettings) -> Layout:
    with file.open_text() as text:
        lines = list(islice(text, _SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise InputError(f"{file}: this is not a text file. Save the table as CSV.")
    is_smi = format_suffix(file.path) == ".smi"
    sample = _Sample(str(file), lines, is_smi, settings)

    smiles, ids, classes = map(sample.column, ["smiles_column", "id_column", "class_column"])
    if smiles is None:
        smiles = sample.find_smiles()
    dialect = sample.dialect
    if dialect.delimiter == WHITESPACE and smiles == 0 and max(ids or 0, classes or 0) <= 1:
        dialect = dialect._replace(spaced_names=sample.has_spaced_names())
    has_names = is_smi and dialect.delimiter in (WHITESPACE, "\t") and smiles == 0 and classes != 1
    return Layout(
        dialect=dialect,
        header_line=sample.header_line,
        width=len(sample.names) or None,
        smiles_column=smiles,
        id_column=1 if ids is None and has_names else ids,
        class_column=classes,
        ids_required=ids is not None,
    )


class _Sample:
    """The first rows of a table, split into its header and its body."""

    def __init__(self, file: str, lines: list[str], is_smi: bool, settings: SourceSettings) -> None:
        self._file, self._is_smi, self._given = file, is_smi, settings.columns
        self._is_smiles: Callable[[str], bool] = cache(is_smiles)
        self._known_names = {
            "smiles",
            *(_fold(name) for name in self._given.values() if not name.isdecimal()),
        }

        self.dialect = self._find_dialect(lines)
        rows = list(self.dialect.rows(lines, file, strict=False))
        header = self._find_header(rows)
        self.header_line = header.line if header else 0
        self.names = [name.strip() for name in header.cells] if header else []
        self._body = [row for row in rows if row.line > self.header_line]
        if not self._body:
            raise InputError(f"{file}: there are no molecules in it. Give a table with a SMILES in each row.")
        self._width = len(self.names) or max(len(row.cells) for row in self._body)

    def column(self, setting: str) -> int | None:
        """The column that a setting names, if it is set."""
        if (wanted := self._given.get(setting)) is None:
            return None
        found = [column for column, name in enumerate(self.names) if name == wanted]
        found = found or [column for column, name in enumerate(self.names) if _fold(name) == _fold(wanted)]
        if len(found) > 1:
            raise self._ambiguous(f"several columns are named '{wanted}'", found, setting)
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= self._width:
            return int(wanted) - 1
        advice = f"The table has no header, so give the column's number, from 1 to {self._width}."
        if self.names:
            advice = suggest(wanted, filter(None, self.names))
        raise InputError(
            f"{self._file}: source.{setting} is '{wanted}', but there is no such column. {advice}"
        )

    def find_smiles(self) -> int:
        """The SMILES column: by its name, or else by its cells."""
        folded = [_fold(name) for name in self.names]
        found = [column for column, name in enumerate(folded) if name == "smiles"]
        if not found and self._is_smi and self._holds_smiles(0):
            return 0
        if not found:
            hinted = [column for column, name in enumerate(folded) if "smiles" in name]
            found = list(filter(self._holds_smiles, hinted)) or hinted
        found = found or list(filter(self._holds_smiles, range(self._width)))
        if len(found) > 1:
            raise self._ambiguous("several columns may hold the SMILES", found, "smiles_column")
        if not found and not self._is_smi:
            raise InputError(
                f"{self._file}: no column is named SMILES or holds mostly SMILES. Set source.smiles_column "
                "to the column's name or number. For a TU dataset, give the whole folder."
            )
        return found[0] if found else 0

    def has_spaced_names(self) -> bool:
        """Whether the words after a SMILES are one name: yes, unless they line up as columns."""
        if self.names:
            return self._width == 2
        return self._width <= 2 or any(len(row.cells) != self._width for row in self._body)

    def _find_dialect(self, lines: list[str]) -> Dialect:
        """Judges delimiters by the SMILES that they set free, since names are full of commas and spaces."""
        scores = {}
        for delimiter in _DELIMITERS:
            dialect = Dialect(delimiter, comments=self._is_smi)
            rows = [row for row in dialect.rows(lines, self._file, strict=False) if len(row.cells) > 1]
            names_count = delimiter != WHITESPACE  # "Canonical SMILES" is one name
            scores[dialect] = sum(
                (names_count and self._has_name(row)) or self._has_smiles(row) for row in rows
            )
        if best := max(scores.values()):
            # Whitespace splits whatever tabs split, so an earlier delimiter need only come close.
            return next(dialect for dialect, score in scores.items() if 2 * score > best)
        return Dialect(WHITESPACE if self._is_smi else ",", comments=self._is_smi)

    def _find_header(self, rows: list[Row]) -> Row | None:
        """The header, which may follow a title, and must not be mistaken for a first record that is bad."""
        first = next((at for at, row in enumerate(rows) if self._has_smiles(row)), len(rows))
        # A header may itself have a cell that reads as a SMILES, such as N or No.
        if named := [row for row in rows[: first + 1] if self._has_name(row)]:
            return named[-1]
        if self._is_smi or not rows:
            return None
        width = mode(len(row.cells) for row in rows)
        columns = {column for column in range(width) if self._holds_smiles(column, rows[first:])}
        worded = [
            row
            for row in rows[: first + 1]
            if len(row.cells) >= width
            and not any(_NUMBER.fullmatch(row.cell(column)) for column in range(width))
            and not (columns and all(_SMILES_LIKE.fullmatch(row.cell(c) or "*") for c in columns))
            and not any(self._is_smiles(row.cell(column)) for column in columns)
        ]
        return max(worded, key=lambda row: sum(map(bool, row.cells)), default=None)

    def _has_name(self, row: Row) -> bool:
        return any(_fold(cell) in self._known_names for cell in row.cells if cell)

    def _has_smiles(self, row: Row) -> bool:
        return any(self._is_smiles(cell.strip()) for cell in row.cells if cell)

    def _holds_smiles(self, column: int, rows: list[Row] | None = None) -> bool:
        cells = [cell for row in (self._body if rows is None else rows) if (cell := row.cell(column))]
        return 2 * sum(map(self._is_smiles, cells)) >= max(len(cells), 1)

    def _ambiguous(self, problem: str, columns: list[int], setting: str) -> InputError:
        listed = name_some(f"{c + 1} '{self.names[c]}'" if self.names else str(c + 1) for c in columns)
        return InputError(f"{self._file}: {problem}: {listed}. Set source.{setting} to the number of one.")


def _fold(name: str) -> str:
    """A column's name without regard to case, spaces or underscores."""
    return "".join(name.replace("_", " ").casefold().split())
