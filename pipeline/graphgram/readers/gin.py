"""GIN text: the count of graphs, then for each a line `nodes class` and a line `label degree neighbours...` a node."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers.files import File
from graphgram.readers.records import BadRecord, Parsed, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Job, Source
from graphgram.readers.values import as_number, class_name, record_id
from graphgram.support.hashing import label_code

_START = re.compile(r"\s*\d+(\.0*)?[ \t]*\n\s*\d+(\.0*)?[ \t]+\S+[ \t]*(\n|$)")


class GinText(Source):
    format = "gin"
    description = "GIN text"

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        first = next((record for record in self._records("") if record.content[1]), None)
        self.contents = Contents(
            True, len(_node(first, *first.content[1][0])[2]) if first else 0, False
        )

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return _START.match(file.head()) is not None

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(
            self._records(self.digest),
            partial(_parse, self.contents.node_attributes),
            self.contents,
            size,
        )

    def _records(self, digest: str) -> Iterator[Record]:
        lines = (
            (number, line) for number, line in enumerate(self.files[0].lines(), 1) if line.strip()
        )
        last, first_line = next(lines, (1, ""))
        count = _whole(Record(self.name, last, "", None), first_line, "the number of graphs")
        for position in range(1, count + 1):
            last, heading = next(lines, (last, ""))
            record, words = (
                Record(self.name, last, record_id(digest, position), None),
                heading.split(),
            )
            if not words:
                raise record.damaged(
                    f"the file ends after {position - 1:,} of {count:,} graphs. Restore the rest."
                )
            if len(words) > 2:
                raise record.damaged(
                    "expected a graph's count of nodes and its class. Check the count before it."
                )
            record.check_size(nodes := _whole(record, words[0], "a count of nodes"), 0)
            record.content = words[1:], list(islice(lines, nodes))
            if len(record.content[1]) < nodes:
                raise record.damaged(
                    f"the file ends before this graph's {nodes:,} nodes do. Restore the rest."
                )
            last = record.content[1][-1][0] if nodes else last
            yield record
        if extra := next(lines, None):
            raise InputError(
                f"{self.name}, line {extra[0]}: the file goes on after its {count:,} graphs. Check the counts."
            )


def _parse(width: int, record: Record) -> Parsed:
    (classes, lines), start = record.content, record.line
    labels, edges, vectors = [], [], []
    for node, (number, line) in enumerate(lines):
        label, neighbours, words = _node(record, number, line)
        if len(words) != width:
            raise record.damaged(
                f"expected {width} attributes after the neighbours, not {len(words)}. Correct the line."
            )
        if neighbours and max(neighbours) >= len(lines):
            raise record.damaged(
                f"node {max(neighbours)} is out of range, as its graph has {len(lines):,} nodes. Number them from 0."
            )
        vectors.append(np.array([as_number(word.replace(",", ".")) for word in words], float))
        if width and not np.isfinite(vectors[-1]).all():
            raise BadRecord("a node attribute is not a finite number")
        labels.append(label_code(label if (numeric := as_number(label)) is None else numeric))
        edges += [(node, other) for other in neighbours]
    record.line = start
    return Parsed(
        len(lines), np.array(edges, np.int64), labels, np.array(vectors), None, class_name(classes)
    )


def _node(record: Record, number: int, line: str) -> tuple[str, list[int], list[str]]:
    record.line, words = number, line.split()
    end = 2 + _whole(record, "".join(words[1:2]), "a node's label and its count of neighbours")
    if len(words) < end:
        raise record.damaged(
            f"the node has fewer than the {end - 2:,} neighbours that it claims. Correct the line."
        )
    return words[0], [_whole(record, word, "a node's number") for word in words[2:end]], words[end:]


def _whole(record: Record, word: str, expected: str) -> int:
    if word.isascii() and word.isdecimal() and len(word) < 19:
        return int(word)
    number = as_number(word)
    if number is None or not 0 <= number < 2**63 or number != int(number):
        raise record.damaged(
            f"expected {expected} but found {word.strip()[:60]!r}. Correct the line."
        )
    return int(number)
