"""Molecules in JSON Lines, with a SMILES or an InChI under one key of each line."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from graphgram.errors import suggest
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.graph_rows.json_lines import json_records, row_of, sound_rows, unwrapped
from graphgram.readers.molecules import MOLECULE, MOLECULE_NOTE, require_rdkit
from graphgram.readers.parts import Job, Part
from graphgram.readers.records import BadRecord, Record, in_groups
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.columns import COLUMN_SETTINGS
from graphgram.readers.smiles.table import assemble_molecules
from graphgram.readers.source import OtherCells, Source
from graphgram.readers.values import as_text, fold_name

_KEY = re.compile(r'"([^"]*smiles[^"]*|inchi)"\s*:', re.IGNORECASE)


class SmilesLines(Source):
    format = "jsonl"
    description = "JSON Lines of SMILES"
    settings_used = COLUMN_SETTINGS
    contents = MOLECULE
    has_structures = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        require_rdkit(str(file))
        given = settings.given(*COLUMN_SETTINGS)
        self._keys = {setting: self._find_key(setting, name) for setting, name in given.items()}
        if "smiles_column" not in given:
            self._keys["smiles_column"] = self._guess_smiles_key()
        self.has_own_ids = "id_column" in given
        self.notes = [MOLECULE_NOTE, f"SMILES from the key {self._keys['smiles_column']}"]

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        head = file.head().lstrip()
        has_key = bool(settings.smiles_column or _KEY.search(head))
        return head.startswith("{") and has_key and '"edge_index"' not in head

    @classmethod
    def takes_any_file(cls, settings: SourceSettings) -> bool:
        return False

    def split(self, size: int) -> Iterator[Job]:
        groups = in_groups(json_records(self.files[0], self.digest), size)
        return (partial(_assemble, self._keys, group) for group in groups)

    def other_columns(self) -> Iterator[OtherCells]:
        id_key = self._keys.get("id_column")
        for record, row in self._rows(self.digest):
            cells = {key: unwrapped(value) for key, value in row.items() if key and key != id_key}
            yield OtherCells(record.line, as_text(row.get(id_key)) if id_key else record.id, cells)

    def _rows(self, digest: str) -> Iterator[tuple[Record, dict[str, Any]]]:
        return sound_rows(json_records(self.files[0], digest))

    def _find_key(self, setting: str, wanted: str) -> str:
        keys: dict[str, str] = {}
        for _, row in self._rows(""):
            keys |= {fold_name(key): key for key in row}
            if fold_name(wanted) in keys:
                return wanted if wanted in row else keys[fold_name(wanted)]
        raise UnmetSettingError(
            f"{self.name}: source.{setting} is '{wanted}', but there is no such key. "
            f"{suggest(wanted, keys.values())}",
            setting,
        )

    def _guess_smiles_key(self) -> str:
        keys = sorted(set(_KEY.findall(self.files[0].head())))
        exact = [key for key in keys if fold_name(key) == "smiles"]
        likeliest = exact or [key for key in keys if fold_name(key) != "inchi"] or keys
        if len(likeliest) > 1:
            raise UnmetSettingError(
                f"{self.name}: several keys may hold the SMILES: {', '.join(likeliest)}. Set "
                "source.smiles_column to one.",
                "smiles_column",
            )
        return str(likeliest[0])


def _assemble(keys: dict[str, str], lines: list[Record]) -> Part:
    records = []
    for line in lines:
        try:
            row, flaw = row_of(line), None
        except BadRecord as error:
            row, flaw = {}, str(error)
        cells = {setting: row.get(key) for setting, key in keys.items()}
        content = (as_text(cells["smiles_column"]), cells.get("class_column"), flaw)
        name = as_text(cells.get("id_column", line.id))
        records.append(Record(line.file, line.line, name, content))
    return assemble_molecules(records)
