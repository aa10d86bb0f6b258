"""Karate Club's format (Rozemberczki, Kiss and Sarkar 2020): one JSON object of edge lists, and classes beside it."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers import limits
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.records import BadRecord, Parsed, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Job, Source
from graphgram.readers.tables import WantedColumn, open_table
from graphgram.readers.values import class_name

_KEY = r'"(?:[^"\\]|\\.)*+"'
_START = re.compile(rf"\s*\{{\s*{_KEY}\s*:\s*\[\s*[\[\]]")
# An edge list holds no quote and no brace, so it ends at the next one.
_ENTRY = re.compile(rf'\s*+({_KEY})\s*+:([^"{{}}]*+)(?=["{{}}])')
_BLOCK_CHARACTERS = 1 << 20


class KarateClubJson(Source):
    format = "karateclub"
    description = "Karate Club JSON"
    settings_used = ("id_column", "class_column")
    contents = Contents(False, 0, False)
    has_own_ids = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        stem = file.name.rpartition(".")[0]
        names = (
            re.sub("(edges|graphs)$", "target", stem) + ".csv",
            f"{stem}_target.csv",
            "target.csv",
        )
        if classes := next(filter(None, map(file.beside, names)), None):
            self.files = [file, classes]
            self.notes.append(f"classes from {classes.name}")
        elif settings.class_column:
            raise UnmetSettingError(
                f"{file}: source.class_column is set, but there is no target.csv beside it. Add that.",
                "class_column",
            )

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        head = file.head()
        return (
            file.suffix != ".jsonl"
            and _START.match(head) is not None
            and '"edge_index"' not in head
        )

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(self._records(), _parse, self.contents, size)

    def _records(self) -> Iterator[Record]:
        classes, met = self._classes(), set()
        with self.files[0].open_text() as text:
            for record in _entries(self.files[0], text):
                if classes is not None and record.id not in classes:
                    raise InputError(
                        f"{self.files[1]}: no row is for the graph '{record.id}' of {self.name}. Add one."
                    )
                met.add(record.id if classes else "")
                record.content = record.content, classes and classes[record.id][1]
                yield record
        for name, (line, _) in (classes or {}).items():
            if name not in met:
                raise InputError(
                    f"{self.files[1]}, line {line}: {self.name} has no graph '{name}'. Check both files."
                )

    def _classes(self) -> dict[str, tuple[int, str | None]] | None:
        if len(self.files) == 1:
            return None
        wanted = {
            "id_column": WantedColumn(("id", "graphid"), 0),
            "class_column": WantedColumn(("target", "class", "label", "y"), 1),
        }
        table, classes = (
            open_table(self.files[1], wanted, self.settings),
            dict[str, tuple[int, str | None]](),
        )
        for row in table.rows():
            name, value = (row.cell(table.places[key]) for key in wanted)
            if classes.setdefault(name, (row.line, class_name(value)))[1] != class_name(value):
                raise InputError(
                    f"{table.file}, line {row.line}: the graph '{name}' has a second class. Remove one."
                )
        return classes


def _entries(file: File, text: TextIO) -> Iterator[Record]:
    """Each key with its value's text. The whole object is often one line, and is never held."""
    held = text.read(_BLOCK_CHARACTERS)
    position = len(held) - len(held.lstrip()) + 1
    line, more_follow = 1 + held.count("\n", 0, position), False
    if held[position - 1 : position] != "{":
        raise InputError(
            f'{file}, line {line}: expected an object of edge lists, as in {{"0": [[0, 1]]}}. Check it.'
        )
    while True:
        while entry := _ENTRY.match(held, position):
            record = Record(
                str(file), line + held.count("\n", position, entry.start(1)), "", entry[2].strip()
            )
            record.content, more_follow = (
                record.content.removesuffix(","),
                record.content.endswith(","),
            )
            if more_follow != (held[entry.end()] == '"') or held[entry.end()] == "{":
                raise record.damaged(
                    f"the value of {entry[1]:.60} is not a list of edges between commas. Correct it."
                )
            try:
                record.id = json.loads(entry[1]).strip()
            except ValueError:
                raise record.damaged(
                    f"the key {entry[1]:.60} is not valid JSON. Correct it."
                ) from None
            yield record
            line, position = line + entry[0].count("\n"), entry.end()
        if len(held) - position > limits.LONGEST_RECORD:
            raise file.too_long(line, "graph", limits.LONGEST_RECORD)
        if not (block := text.read(max(_BLOCK_CHARACTERS, len(held) - position))):
            break
        held, position = held[position:] + block, 0
    if more_follow or held[position:].strip() != "}":
        raise InputError(
            f"{file}, line {line}: the JSON is cut off or damaged at {held[position:][:40]!r}. Restore it."
        )


def _parse(record: Record) -> Parsed:
    text, name = record.content
    try:
        edges = np.array(json.loads(text), float)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise BadRecord("the value is not a list of pairs of nodes") from None
    if edges.shape != (0,) and (edges.shape[1:] != (2,) or np.any(edges != np.floor(edges))):
        raise BadRecord("the value is not a list of pairs of nodes")
    if edges.size and not 0 <= edges.min() <= edges.max() <= limits.MOST_NODES:
        raise record.damaged(
            f"the graph '{record.id}' has a node numbered outside 0 to {limits.MOST_NODES:,}, which is the limit. "
            "Number the nodes from 0 within each graph."
        )
    nodes, ends = np.unique(edges, return_inverse=True)
    return Parsed(len(nodes), ends.reshape(-1, 2), class_name=name)
