"""A table of SMILES as a source of graphs."""

from collections.abc import Container, Iterator

from graphgram.errors import InputError, name_some
from graphgram.readers.files import File
from graphgram.readers.molecules import MOLECULE, NOT_USED, parse_smiles, require_rdkit
from graphgram.readers.records import BadRecord, Parsed, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.layout import COLUMN_SETTINGS, find_layout
from graphgram.readers.source import Cells, Job, Source
from graphgram.readers.tables import Row, parquet
from graphgram.readers.values import class_name, record_id

_OWN_SUFFIXES = (".smi", ".smiles", ".ism")
_SHARED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq")


class SmilesTable(Source):
    format = "smiles"
    description = "a table of SMILES"
    settings_used = COLUMN_SETTINGS
    contents = MOLECULE

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        require_rdkit(file)
        self.reading = self._layout = layout = find_layout(file, settings)
        self.has_own_ids = layout.id_column is not None
        self._columns = {layout.smiles_column, layout.id_column, layout.class_column}
        self.notes = [NOT_USED]
        if len(layout.names) > 1:
            self.notes.append(
                f"SMILES from column {layout.names[layout.smiles_column] or layout.smiles_column + 1}"
            )
        if unused := [
            name for column, name in enumerate(layout.names) if name and column not in self._columns
        ]:
            self.notes.append(f"not used: column{'s' * (len(unused) > 1)} {name_some(unused)}")

    @staticmethod
    def may_be(file: File) -> bool:
        return file.suffix in _OWN_SUFFIXES + _SHARED_SUFFIXES or parquet.is_parquet(file)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        says_so = "smiles" in file.head()[:1000].casefold()
        if file.suffix in _OWN_SUFFIXES or (says_so and cls.may_be(file)):
            return True
        try:
            return (says_so or cls.may_be(file)) and bool(
                cls(file, SourceSettings(smiles_column=settings.smiles_column))
            )
        except InputError:
            return False

    def split(self, size: int) -> Iterator[Job]:
        records = (
            self._record(row, number) for number, row in enumerate(self._rows(self._columns), 1)
        )
        return in_jobs(records, _parse, MOLECULE, size)

    def other_columns(self) -> Iterator[Cells]:
        layout, names = self._layout, list[str]()
        for number, row in enumerate(self._rows(range(len(layout.names))), 1):
            for column in range(len(names), len(row.cells)):
                name = layout.names[column] if column < len(layout.names) else ""
                name = name or ("smiles" if column == layout.smiles_column else "column")
                names.append(f"{name}_{column + 1}" if name in (*names, "column") else name)
            cells = {
                names[column]: cell
                for column, cell in enumerate(row.cells)
                if column != layout.id_column
            }
            yield Cells(row.line, self._record(row, number).id, cells)

    def _rows(self, columns: Container[object]) -> Iterator[Row]:
        file, layout = self.files[0], self._layout
        if parquet.is_parquet(file):
            return parquet.rows(
                file, [name for n, name in enumerate(parquet.column_names(file)) if n in columns]
            )
        return (
            row
            for row in layout.dialect.rows(file.lines(), self.name)
            if row.line > layout.header_line
        )

    def _record(self, row: Row, number: int) -> Record:
        layout, flaw = self._layout, None
        name = row.cell(layout.id_column)
        if layout.width and any(map(str.strip, row.cells[layout.width :])):
            flaw = (
                f"the row has {len(row.cells)} cells but the table has {layout.width} columns, "
                "so a cell may hold the delimiter without quotes around it"
            )
        elif layout.ids_required and not name:
            flaw = "the id is empty"
        content = row.cell(layout.smiles_column), row.cell(layout.class_column), flaw
        return Record(self.name, row.line, name or record_id(self.digest, number), content)


def _parse(record: Record) -> Parsed:
    smiles, class_cell, flaw = record.content
    if flaw:
        raise BadRecord(flaw)
    molecule = parse_smiles(smiles)
    return molecule._replace(class_name=class_name(class_cell)) if class_cell else molecule
