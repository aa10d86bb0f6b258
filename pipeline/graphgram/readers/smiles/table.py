"""A table of SMILES as a source of graphs."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from graphgram.arrays import Ints
from graphgram.errors import InputError
from graphgram.graphs import Contents, pack
from graphgram.readers.files import File, format_suffix
from graphgram.readers.settings import COLUMN_SETTINGS, SourceSettings
from graphgram.readers.smiles.layout import find_layout
from graphgram.readers.smiles.molecules import BadSmiles, parse_smiles
from graphgram.readers.smiles.rows import Row
from graphgram.readers.source import Part, Reject, class_name, record_id


class Record(NamedTuple):
    line: int
    id: str
    smiles: str
    class_name: str | None
    flaw: str | None  # a reason to reject it, whatever its SMILES


class SmilesTable:
    description: ClassVar[str] = "a table of SMILES"
    column_settings: ClassVar[tuple[str, ...]] = COLUMN_SETTINGS
    contents = Contents(node_labels=True, node_attributes=0, edge_labels=True)

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        if find_spec("rdkit") is None:
            raise InputError(
                f"{path}: reading SMILES needs RDKit. Install graphgram's 'chem' extra, or: pip install rdkit"
            )
        self._file = File(path)
        self._layout = find_layout(self._file, settings)
        self.name = str(path)
        self.digest = self._file.digest()
        self.reading: object = ("smiles", self._layout)
        self.has_own_ids = self._layout.id_column is not None

    @staticmethod
    def recognises(path: Path) -> bool:
        return format_suffix(path) in (".smi", ".csv", ".tsv", ".txt")

    def split(self, size: int) -> Iterator[Callable[[], Part]]:
        layout = self._layout
        with self._file.open_text() as text:
            rows = (row for row in layout.dialect.rows(text, self.name) if row.line > layout.header_line)
            records = (self._record(row, number) for number, row in enumerate(rows, 1))
            while chosen := list(islice(records, size)):
                yield partial(_parse, chosen, self.name, has_classes=layout.class_column is not None)

    def _record(self, row: Row, number: int) -> Record:
        layout = self._layout
        name = row.cell(layout.id_column)
        flaw = None
        if layout.width and any(map(str.strip, row.cells[layout.width :])):
            flaw = (
                f"the row has {len(row.cells)} cells but the table has {layout.width} columns, "
                "so a cell may hold the delimiter without quotes around it"
            )
        elif layout.ids_required and not name:
            flaw = "the id is empty"
        return Record(
            line=row.line,
            id=name or record_id(self.digest, number),
            smiles=row.cell(layout.smiles_column),
            class_name=class_name(row.cell(layout.class_column)),
            flaw=flaw,
        )


def _parse(records: list[Record], file: str, *, has_classes: bool) -> Part:
    kept, molecules, rejects = [], [], []
    for record in records:
        reason = record.flaw
        if reason is None:
            try:
                molecules.append(parse_smiles(record.smiles))
            except BadSmiles as error:
                reason = str(error)
        if reason is None:
            kept.append(record)
        else:
            rejects.append(Reject(file, record.line, record.id, reason))
    graphs, dropped = pack(
        [record.id for record in kept],
        [len(molecule.atomic_numbers) for molecule in molecules],
        np.repeat(np.arange(len(kept)), [len(molecule.sources) for molecule in molecules]),
        np.column_stack([_joined([m.sources for m in molecules]), _joined([m.targets for m in molecules])]),
        node_labels=[number for molecule in molecules for number in molecule.atomic_numbers],
        edge_labels=_joined([molecule.bond_types for molecule in molecules]),
        classes=[record.class_name for record in kept] if has_classes else None,
    )
    return Part(graphs, rejects, dropped, [record.line for record in kept])


def _joined(arrays: list[Ints]) -> Ints:
    return np.concatenate(arrays) if arrays else np.empty(0, np.int64)
