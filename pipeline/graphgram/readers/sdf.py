"""Structure-data files, which give the same graphs as the molecules' SMILES."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

from graphgram.errors import suggest
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.ids import IdIndex
from graphgram.readers.listing import common_folder, id_of_file
from graphgram.readers.molecules import (
    MOLECULE,
    SDF_NOTE,
    look_like_names,
    parse_mol_block,
    require_rdkit,
)
from graphgram.readers.parts import Job
from graphgram.readers.records import ParsedGraph, Record, in_groups, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import OtherCells, Source
from graphgram.readers.values import class_name, fold_name, record_id
from graphgram.support.executors import Executor

_COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>.*\n(.*)", re.MULTILINE)
_END = "M  END"
_HEADER_LINES = 3
_SEPARATOR = re.compile(r"^\$\$\$\$[^\S\n]*(\n|\Z)", re.MULTILINE)
_RECORDS_AT_ONCE = 4096


class _SdfFields(NamedTuple):
    """Where a record keeps its id and its class."""

    id_field: str | None
    class_field: str | None
    titles_are_ids: bool

    def id_of(self, record: Record, block: str, fields: dict[str, str]) -> str:
        if self.id_field is not None:
            return fields.get(self.id_field, "")
        if self.titles_are_ids:
            return _title(block) or record.id
        return record.id


class SdfFile(Source):
    """One SDF file, or a group of .mol files with a molecule in each."""

    format = "sdf"
    description = "an SDF file"
    settings_used = ("id_column", "class_column")
    contents = MOLECULE
    has_structures = True
    keeps_copies = True

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        require_rdkit(str(files[0]))
        self.files = files
        self._names = [file.name for file in files] if len(files) > 1 else []
        if len(set(self._names)) < len(self._names):
            folder = common_folder(files)
            self._names = [f"{id_of_file(file, folder)}.mol" for file in files]
        self.reading = self._names
        self.notes.append(SDF_NOTE)

    def survey(self, executor: Executor, known: str | None = None) -> str:
        if known:
            id_field, class_field, titles, distinct, records = json.loads(known)
        else:
            id_field, class_field = map(self._named_field, ("id_column", "class_column"))
            titles, distinct, records = (
                (0, 0, 0) if self._names or id_field else self._count_titles()
            )
        titles_differ = distinct + (titles < records) > 1 or records == 1
        are_names = titles_differ and look_like_names(titles, distinct)
        titles_are_ids = bool(titles) and (are_names or self.settings.repeated_ids == "number")
        self._fields = _SdfFields(id_field, class_field, titles_are_ids)
        self.has_own_ids = bool(self._names) or titles_are_ids or id_field is not None
        if titles and not self.has_own_ids:
            self.notes.append(
                "not used as ids: the titles, which keep repeating ('source.repeated_ids: number' "
                "uses them)"
            )
        return json.dumps([id_field, class_field, titles, distinct, records])

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix in (".sdf", ".sd", ".mol") or bool(_COUNTS_LINE.search(file.head()))

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Return a source for each SDF file, and one for all .mol files, whose names are ids."""
        mol_files = [file for file in files if file.suffix == ".mol"]
        groups = [mol_files] if mol_files else []
        groups += [[file] for file in files if file.suffix != ".mol"]
        return [cls(group, settings) for group in groups]

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(self._records(self.digest), partial(_parse, self._fields), MOLECULE, size)

    def other_columns(self) -> Iterator[OtherCells]:
        id_field = self._fields.id_field
        for record in self._records(self.digest):
            block, fields = _split(record.content)
            cells = {name: value for name, value in fields.items() if name and name != id_field}
            yield OtherCells(record.line, self._fields.id_of(record, block, fields), cells)

    def _count_titles(self) -> tuple[int, int, int]:
        """Return how many titles, different titles and records there are."""
        index = IdIndex()
        titles = records = 0
        for group in in_groups(self._records(""), _RECORDS_AT_ONCE):
            found = [_title(_connection_table(record.content)) for record in group]
            titles += len(index.number(list(filter(None, found))))
            records += len(group)
        return titles, len(index), records

    def _named_field(self, setting: str) -> str | None:
        """Return the data field that a setting names."""
        wanted = getattr(self.settings, setting)
        if wanted is None:
            return None
        names: dict[str, str] = {}
        for record in self._records(""):
            names |= {fold_name(name): name for name in _split(record.content)[1]}
            if fold_name(wanted) in names:
                return names[fold_name(wanted)]
        advice = suggest(wanted, names.values()) if names else "The records have none."
        raise UnmetSettingError(
            f"{self.name}: source.{setting} is '{wanted}', but there is no such data field. "
            f"{advice}",
            setting,
        )

    def _records(self, digest: str) -> Iterator[Record]:
        if self._names:
            for file, name in zip(self.files, self._names, strict=True):
                yield Record(str(file), 1, name[: -len(".mol")], file.text())
            return
        for position, (line, text) in enumerate(self.files[0].sections(_SEPARATOR), 1):
            is_closed = text.rstrip().endswith("$$$$")
            content = text.rstrip().removesuffix("$$$$") if is_closed else text
            record = Record(self.name, line, record_id(digest, position), content)
            if is_closed or _END in text:
                yield record
            elif text.strip():
                raise record.damaged(
                    f"the last record has no '{_END}', so the file is cut off. Restore the rest."
                )


def _split(text: str) -> tuple[str, dict[str, str]]:
    """Return a record's connection table, and the first line of each of its data fields."""
    fields = _FIELD.findall(text.partition(_END)[2])
    return _connection_table(text), {name: value.strip() for name, value in fields}


def _connection_table(text: str) -> str:
    block, end, _ = text.partition(_END)
    # RDKit needs exactly three lines of header, but editors add blank lines between records, and
    # drop an empty title.
    counts = _COUNTS_LINE.search(block)
    if counts:
        header = block[: counts.start()].split("\n")[:-1]
        if not any(map(str.strip, header[:-_HEADER_LINES])):
            padded = [""] * _HEADER_LINES + header
            block = "\n".join([*padded[-_HEADER_LINES:], block[counts.start() :]])
    return f"{block}{end}\n"


def _title(block: str) -> str:
    return block.partition("\n")[0].strip()


def _parse(wanted: _SdfFields, record: Record) -> ParsedGraph:
    block, fields = _split(record.content)
    record.id = wanted.id_of(record, block, fields)
    if record.content.count(f"\n{_END}") > 1:
        raise record.damaged("two molecules have no line of $$$$ between them. Add it.")
    class_cell = None if wanted.class_field is None else fields.get(wanted.class_field)
    return parse_mol_block(block)._replace(class_name=class_name(class_cell))
