"""Karate Club's format (Rozemberczki, Kiss and Sarkar 2020).

One JSON object holds each graph's edge list under its id. A table beside it may hold the classes.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers import limits
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.parts import Job
from graphgram.readers.records import BadRecord, ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.tables import WantedColumn, open_table
from graphgram.readers.values import class_name

_KEY = r'"(?:[^"\\]|\\.)*+"'
_START = re.compile(rf"\s*\{{\s*{_KEY}\s*:\s*\[\s*[\[\]]")
# An edge list holds no quote and no brace, so it ends at the next one.
_ENTRY = re.compile(rf'\s*+({_KEY})\s*+:([^"{{}}]*+)(?=["{{}}])')
_BLOCK_CHARACTERS = 1 << 20


class _ClassRow(NamedTuple):
    line: int
    class_name: str | None


class KarateClubJson(Source):
    format = "karateclub"
    description = "Karate Club JSON"
    settings_used = ("id_column", "class_column")
    contents = Contents(node_labels=False, node_attributes=0, edge_labels=False)
    has_own_ids = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        stem = file.name.rpartition(".")[0]
        names = (
            re.sub("(edges|graphs)$", "target", stem) + ".csv",
            f"{stem}_target.csv",
            "target.csv",
        )
        classes = next(filter(None, map(file.beside, names)), None)
        if classes:
            self.files = [file, classes]
            self.notes.append(f"classes from {classes.name}")
        elif settings.class_column:
            raise UnmetSettingError(
                f"{file}: source.class_column is set, but there is no target.csv beside it. "
                "Add that.",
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
        return in_jobs(self._records(), _parse, self.contents, size, self.settings.directed)

    def _records(self) -> Iterator[Record]:
        """Yield records whose content is an edge list's text and a class."""
        has_classes = len(self.files) > 1
        classes = self._classes() if has_classes else {}
        met = set()
        with self.files[0].open_text() as text:
            for record in _entries(self.files[0], text):
                own_class = None
                if has_classes:
                    if record.id not in classes:
                        raise InputError(
                            f"{self.files[1]}: no row is for the graph '{record.id}' of "
                            f"{self.name}. Add one."
                        )
                    met.add(record.id)
                    own_class = classes[record.id].class_name
                record.content = (record.content, own_class)
                yield record
        for name, row in classes.items():
            if name not in met:
                raise InputError(
                    f"{self.files[1]}, line {row.line}: {self.name} has no graph '{name}'. "
                    "Check both files."
                )

    def _classes(self) -> dict[str, _ClassRow]:
        wanted = {
            "id_column": WantedColumn(("id", "graphid"), without_header=0),
            "class_column": WantedColumn(("target", "class", "label", "y"), without_header=1),
        }
        table = open_table(self.files[1], wanted, self.settings)
        classes: dict[str, _ClassRow] = {}
        for row in table.rows():
            name = row.cell(table.places["id_column"])
            own_class = class_name(row.cell(table.places["class_column"]))
            first = classes.setdefault(name, _ClassRow(row.line, own_class))
            if first.class_name != own_class:
                raise table.damaged(row.line, f"the graph '{name}' has a second class. Remove one.")
        return classes


def _entries(file: File, text: TextIO) -> Iterator[Record]:
    """Yield each key of the JSON object as a record, with its value's text as the content.

    The whole object is often one line, so it is read in blocks and never held.
    """
    held = text.read(_BLOCK_CHARACTERS)
    position = len(held) - len(held.lstrip()) + 1
    line = 1 + held.count("\n", 0, position)
    if held[position - 1 : position] != "{":
        raise InputError(
            f'{file}, line {line}: expected an object of edge lists, as in {{"0": [[0, 1]]}}. '
            "Check it."
        )
    more_follow = False
    while True:
        while entry := _ENTRY.match(held, position):
            key = entry[1]
            value = entry[2].strip()
            key_line = line + held.count("\n", position, entry.start(1))
            record = Record(str(file), key_line, "", value.removesuffix(","))
            more_follow = value.endswith(",")
            next_mark = held[entry.end()]
            if next_mark != ('"' if more_follow else "}"):
                raise record.damaged(
                    f"the value of {key:.60} is not a list of edges between commas. Correct it."
                )
            try:
                record.id = json.loads(key).strip()
            except ValueError:
                raise record.damaged(f"the key {key:.60} is not valid JSON. Correct it.") from None
            yield record
            line += entry[0].count("\n")
            position = entry.end()
        unparsed = len(held) - position
        if unparsed > limits.LONGEST_RECORD:
            raise file.too_long(line, "graph", limits.LONGEST_RECORD)
        # Doubling what is held keeps the time for one long entry linear.
        block = text.read(max(_BLOCK_CHARACTERS, unparsed))
        if not block:
            break
        held = held[position:] + block
        position = 0
    rest = held[position:]
    if more_follow or rest.strip() != "}":
        raise InputError(
            f"{file}, line {line}: the JSON is cut off or damaged at {rest[:40]!r}. Restore it."
        )


def _parse(record: Record) -> ParsedGraph:
    text, own_class = record.content
    try:
        edges = np.array(json.loads(text), float)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise BadRecord("the value is not a list of pairs of nodes") from None
    if edges.shape != (0,) and (edges.shape[1:] != (2,) or np.any(edges != np.floor(edges))):
        raise BadRecord("the value is not a list of pairs of nodes")
    if edges.size and not 0 <= edges.min() <= edges.max() <= limits.MOST_NODES:
        raise record.damaged(
            f"the graph '{record.id}' has a node numbered outside 0 to {limits.MOST_NODES:,}, "
            "which is the limit. Number the nodes from 0 within each graph."
        )
    nodes, ends = np.unique(edges, return_inverse=True)
    return ParsedGraph(len(nodes), ends.reshape(-1, 2), class_name=own_class)
