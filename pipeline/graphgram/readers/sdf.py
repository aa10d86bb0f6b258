"""Structure-data files, which give the same graphs as the molecules' SMILES."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Self

from graphgram.errors import suggest
from graphgram.readers import limits
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS
from graphgram.readers.files import File
from graphgram.readers.molecules import (
    MOLECULE,
    NOT_USED,
    parse_mol_block,
    require_rdkit,
    seem_names,
)
from graphgram.readers.records import Parsed, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Cells, Job, Source
from graphgram.readers.values import class_name, fold_name, record_id

_COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>.*\n(.*)", re.MULTILINE)
_END = "M  END"
_HEADER_LINES = 3


class SdfFile(Source):
    format = "sdf"
    description = "an SDF file"
    settings_used = ("id_column", "class_column")
    contents = MOLECULE

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(file := files[0], settings)
        self.files, self.reading = files, [one.name for one in files if len(files) > 1]
        require_rdkit(file)
        sample = [_split(record.content) for record in islice(self._records(""), SAMPLE_GRAPHS)]
        names = {fold_name(name): name for _, fields in sample for name in fields}
        self._fields = {}
        for key, wanted in settings.given(*self.settings_used).items():
            if fold_name(wanted) not in names:
                advice = (
                    suggest(wanted, names.values()) if names else "The first records have none."
                )
                raise UnmetSettingError(
                    f"{file}: source.{key} is '{wanted}', but there is no such data field. {advice}",
                    key,
                )
            self._fields[key] = names[fold_name(wanted)]
        titles = [block.partition("\n")[0].strip() for block, _ in sample]
        self._use_titles = (
            len(files) == 1 and seem_names(titles) and (len(set(titles)) > 1 or len(titles) == 1)
        )
        self.has_own_ids = len(files) > 1 or self._use_titles or "id_column" in self._fields
        self.notes.append(f"{NOT_USED}, coordinates")
        if any(titles) and not self.has_own_ids:
            self.notes.append("not used as ids: the titles, which keep repeating")

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return (
            file.suffix in (".sdf", ".sd", ".mol") or _COUNTS_LINE.search(file.head()) is not None
        )

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Files of one molecule each make one source, with their names as ids."""
        singles = [file for file in files if file.suffix == ".mol"]
        return [
            cls(group, settings)
            for group in [singles, *([f] for f in files if f.suffix != ".mol")]
            if group
        ]

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(
            self._records(self.digest),
            partial(_parse, self._fields, self._use_titles),
            MOLECULE,
            size,
        )

    def other_columns(self) -> Iterator[Cells]:
        for record in self._records(self.digest):
            block, fields = _split(record.content)
            name = _id_of(record, block, fields, self._fields, self._use_titles)
            yield Cells(
                record.line,
                name,
                {k: v for k, v in fields.items() if k and k != self._fields.get("id_column")},
            )

    def _records(self, digest: str) -> Iterator[Record]:
        if len(self.files) > 1:
            yield from (
                Record(str(file), 1, file.name[: -len(".mol")], file.text()) for file in self.files
            )
            return
        lines, start, length, count = list[str](), 1, 0, 0
        for number, line in enumerate(self.files[0].lines(), 1):
            if line.rstrip() == "$$$$":
                yield Record(
                    self.name, start, record_id(digest, count := count + 1), "".join(lines)
                )
                lines, start, length = [], number + 1, 0
            elif (length := length + len(line)) > limits.LONGEST_RECORD:
                raise self.files[0].too_long(start, "record", limits.LONGEST_RECORD)
            else:
                lines.append(line)
        last = Record(self.name, start, record_id(digest, count + 1), "".join(lines))
        if _END in last.content:
            yield last
        elif last.content.strip():
            raise last.damaged(
                f"the last record has no '{_END}', so the file is cut off. Restore the rest."
            )


def _split(text: str) -> tuple[str, dict[str, str]]:
    """The connection table below exactly three lines of header, and the first line of each data field."""
    block, end, data = text.partition(_END)
    # Editors add blank lines between records, and drop an empty title.
    if counts := _COUNTS_LINE.search(block):
        header = block[: counts.start()].split("\n")[:-1]
        if not any(map(str.strip, header[:-_HEADER_LINES])):
            block = "\n".join(
                [*([""] * _HEADER_LINES + header)[-_HEADER_LINES:], block[counts.start() :]]
            )
    return f"{block}{end}\n", {name: value.strip() for name, value in _FIELD.findall(data)}


def _id_of(
    record: Record, block: str, fields: dict[str, str], wanted: dict[str, str], use_titles: bool
) -> str:
    if "id_column" in wanted:
        return fields.get(wanted["id_column"], "")
    return (use_titles and block.partition("\n")[0].strip()) or record.id


def _parse(wanted: dict[str, str], use_titles: bool, record: Record) -> Parsed:
    block, fields = _split(record.content)
    record.id = _id_of(record, block, fields, wanted, use_titles)
    if record.content.count(f"\n{_END}") > 1:
        raise record.damaged("two molecules have no line of $$$$ between them. Add it.")
    return parse_mol_block(block)._replace(
        class_name=class_name(fields.get(wanted.get("class_column", "\n")))
    )
