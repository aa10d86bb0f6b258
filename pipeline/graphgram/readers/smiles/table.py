"""A table of SMILES as a source of graphs."""

from collections.abc import Container, Iterator
from functools import partial

from graphgram.errors import InputError
from graphgram.readers.features import name_columns
from graphgram.readers.files import File
from graphgram.readers.molecules import (
    MOLECULE,
    MOLECULE_NOTE,
    is_inchi,
    is_smiles,
    parse_smiles,
    require_rdkit,
)
from graphgram.readers.parts import Job, Part
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble, in_groups
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.columns import COLUMN_SETTINGS, find_columns
from graphgram.readers.smiles.head import SMI_SUFFIXES
from graphgram.readers.source import OtherCells, Source
from graphgram.readers.tables import Row, parquet
from graphgram.readers.values import class_name, record_id

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".cxsmiles", ".cxsmi")


class SmilesTable(Source):
    format = "smiles"
    description = "a table of SMILES"
    settings_used = COLUMN_SETTINGS
    contents = MOLECULE
    has_structures = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        require_rdkit(str(file))
        table = find_columns(file, settings)
        self._table = table
        self._used = {table.smiles_column, table.id_column, table.class_column}
        self.reading = table
        self.has_own_ids = table.id_column is not None

        self.notes = [MOLECULE_NOTE]
        if len(table.names) > 1:
            name_or_number = table.names[table.smiles_column] or table.smiles_column + 1
            self.notes.append(f"SMILES from column {name_or_number}")
        unused = [name for n, name in enumerate(table.names) if name and n not in self._used]
        if unused:
            self.notes.append(f"not used: {name_columns(unused)}")

    @staticmethod
    def may_be(file: File) -> bool:
        """Return whether the file is a table of some kind."""
        has_suffix = file.suffix in SMI_SUFFIXES + _TABLE_SUFFIXES
        return has_suffix or file.is_piped or parquet.is_parquet(file)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        says_smiles = "smiles" in file.head()[:1000].casefold()
        is_table = cls.may_be(file)
        if file.suffix in SMI_SUFFIXES or (says_smiles and is_table):
            return True
        if not (says_smiles or is_table):
            return False
        # With only one of the two signs, it must prove to have a column of SMILES.
        try:
            cls(file, SourceSettings(smiles_column=settings.smiles_column))
        except InputError:
            return False
        return True

    def split(self, size: int) -> Iterator[Job]:
        records = (self._record(row, number) for number, row in self._numbered_rows(self._used))
        return (partial(assemble_molecules, group) for group in in_groups(records, size))

    def other_columns(self) -> Iterator[OtherCells]:
        names: list[str] = []
        for number, row in self._numbered_rows(range(len(self._table.names))):
            while len(names) < len(row.cells):
                names.append(self._next_name(names))
            cells = {
                names[column]: cell
                for column, cell in enumerate(row.cells)
                if column != self._table.id_column
            }
            yield OtherCells(row.line, self._record(row, number).id, cells)

    def _next_name(self, earlier: list[str]) -> str:
        """Return a name for the column after `earlier`, numbered if it has none or repeats one."""
        column = len(earlier)
        name = self._table.names[column] if column < len(self._table.names) else ""
        if not name:
            name = "smiles" if column == self._table.smiles_column else "column"
        if name in earlier or name == "column":
            return f"{name}_{column + 1}"
        return name

    def _numbered_rows(self, needed: Container[object]) -> Iterator[tuple[int, Row]]:
        """A repeated header is no record, but keeps its number, as it has in released stores."""
        rows = enumerate(self._rows(needed), 1)
        return ((number, row) for number, row in rows if not row.repeats(self._table.names))

    def _rows(self, needed: Container[object]) -> Iterator[Row]:
        """Return the rows below the header. Of a Parquet file, only `needed` columns are read."""
        file = self.files[0]
        if parquet.is_parquet(file):
            names = [name for n, name in enumerate(parquet.column_names(file)) if n in needed]
            return parquet.rows(file, names)
        header_line = self._table.header_line
        rows = self._table.dialect.rows(file.lines(), self.name)
        return (row for row in rows if row.line > header_line)

    def _record(self, row: Row, number: int) -> Record:
        table = self._table
        name = row.cell(table.id_column)
        flaw = None
        width = table.width or (len(table.names) if is_inchi(row.cell(0)) else 0)
        if width and any(map(str.strip, row.cells[width:])) and self._may_have_moved(row):
            flaw = (
                f"the row has {len(row.cells)} cells but the table has {width} columns, "
                "so a cell may hold the delimiter without quotes around it"
            )
        elif table.ids_required and not name:
            flaw = "the id is empty"
        content = (row.cell(table.smiles_column), row.cell(table.class_column), flaw)
        return Record(self.name, row.line, name or record_id(self.digest, number), content)

    def _may_have_moved(self, row: Row) -> bool:
        """Return whether a row's further cells could have pushed those that are read aside."""
        table = self._table
        if table.dialect.delimiter == "\t":  # A cell seldom holds a tab.
            return False
        smiles, *later = map(str.strip, row.cells[table.smiles_column :])
        is_last_read = table.smiles_column == max(column or 0 for column in self._used)
        is_in_place = is_smiles(smiles) and not is_inchi(smiles) and not any(map(is_smiles, later))
        return not (is_last_read and is_in_place)


def assemble_molecules(records: list[Record]) -> Part:
    """Parse records that each hold a SMILES, a class and any reason to reject them."""
    molecules = parse_smiles(record.content[0] for record in records)
    return assemble(records, lambda record: _with_cells(record, next(molecules)), MOLECULE)


def _with_cells(record: Record, molecule: ParsedGraph | BadRecord) -> ParsedGraph:
    """Return a row's molecule with its class, or raise the row's fault."""
    _, class_cell, flaw = record.content
    if flaw:
        raise BadRecord(flaw)
    if isinstance(molecule, BadRecord):
        raise molecule
    return molecule._replace(class_name=class_name(class_cell)) if class_cell != "" else molecule
