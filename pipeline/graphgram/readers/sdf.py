"""Structure-data files, which give the same graphs as the molecules' SMILES."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, Self

from graphgram.errors import suggest
from graphgram.readers import limits
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS
from graphgram.readers.files import File
from graphgram.readers.molecules import (
    MOLECULE,
    SDF_NOTE,
    look_like_names,
    parse_mol_block,
    require_rdkit,
)
from graphgram.readers.parts import Job
from graphgram.readers.records import ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import OtherCells, Source
from graphgram.readers.values import class_name, fold_name, record_id

_COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>.*\n(.*)", re.MULTILINE)
_END = "M  END"
_HEADER_LINES = 3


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

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        require_rdkit(str(files[0]))
        is_group = len(files) > 1
        self.files = files
        self.reading = [file.name for file in files] if is_group else []

        sample = [_split(record.content) for record in islice(self._records(""), SAMPLE_GRAPHS)]
        names = {fold_name(name): name for _, fields in sample for name in fields}
        titles = [_title(block) for block, _ in sample]
        titles_differ = len(set(titles)) > 1 or len(titles) == 1
        self._fields = _SdfFields(
            id_field=self._named_field("id_column", names),
            class_field=self._named_field("class_column", names),
            titles_are_ids=not is_group and titles_differ and look_like_names(titles),
        )
        self.has_own_ids = (
            is_group or self._fields.titles_are_ids or self._fields.id_field is not None
        )
        self.notes.append(SDF_NOTE)
        if any(titles) and not self.has_own_ids:
            self.notes.append("not used as ids: the titles, which keep repeating")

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

    def _named_field(self, setting: str, names: dict[str, str]) -> str | None:
        """Return the data field that a setting names. `names` holds all fields, by folded name."""
        wanted = getattr(self.settings, setting)
        if wanted is None:
            return None
        if fold_name(wanted) in names:
            return names[fold_name(wanted)]
        advice = suggest(wanted, names.values()) if names else "The first records have none."
        raise UnmetSettingError(
            f"{self.name}: source.{setting} is '{wanted}', but there is no such data field. "
            f"{advice}",
            setting,
        )

    def _records(self, digest: str) -> Iterator[Record]:
        if len(self.files) > 1:
            for file in self.files:
                yield Record(str(file), 1, file.name[: -len(".mol")], file.text())
            return
        lines: list[str] = []
        first_line = 1
        characters = 0
        position = 1
        for number, line in enumerate(self.files[0].lines(), 1):
            if line.rstrip() == "$$$$":
                yield Record(self.name, first_line, record_id(digest, position), "".join(lines))
                lines = []
                first_line = number + 1
                characters = 0
                position += 1
                continue
            characters += len(line)
            if characters > limits.LONGEST_RECORD:
                raise self.files[0].too_long(first_line, "record", limits.LONGEST_RECORD)
            lines.append(line)
        last = Record(self.name, first_line, record_id(digest, position), "".join(lines))
        if _END in last.content:
            yield last
        elif last.content.strip():
            raise last.damaged(
                f"the last record has no '{_END}', so the file is cut off. Restore the rest."
            )


def _split(text: str) -> tuple[str, dict[str, str]]:
    """Return a record's connection table, and the first line of each of its data fields."""
    block, end, data = text.partition(_END)
    # RDKit needs exactly three lines of header, but editors add blank lines between records, and
    # drop an empty title.
    counts = _COUNTS_LINE.search(block)
    if counts:
        header = block[: counts.start()].split("\n")[:-1]
        if not any(map(str.strip, header[:-_HEADER_LINES])):
            padded = [""] * _HEADER_LINES + header
            block = "\n".join([*padded[-_HEADER_LINES:], block[counts.start() :]])
    return f"{block}{end}\n", {name: value.strip() for name, value in _FIELD.findall(data)}


def _title(block: str) -> str:
    return block.partition("\n")[0].strip()


def _parse(wanted: _SdfFields, record: Record) -> ParsedGraph:
    block, fields = _split(record.content)
    record.id = wanted.id_of(record, block, fields)
    if record.content.count(f"\n{_END}") > 1:
        raise record.damaged("two molecules have no line of $$$$ between them. Add it.")
    class_cell = None if wanted.class_field is None else fields.get(wanted.class_field)
    return parse_mol_block(block)._replace(class_name=class_name(class_cell))
