"""GIN text.

The first line counts the graphs. Each graph then has a line `nodes class`, followed by a line
`label degree neighbours... attributes...` for each node.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers.files import File
from graphgram.readers.parts import Job
from graphgram.readers.records import BadRecord, ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.values import as_number, class_name, record_id
from graphgram.support.hashing import label_code

_START = re.compile(r"\s*\d+(\.0*)?[ \t]*\n\s*\d+(\.0*)?[ \t]+\S+[ \t]*(\n|$)")


class _GraphLines(NamedTuple):
    """The content of a record."""

    class_words: list[str]  # Empty if the graph has no class.
    nodes: list[tuple[int, str]]  # The number and the text of each node's line.


class GinText(Source):
    format = "gin"
    description = "GIN text"

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        self.contents = Contents(
            node_labels=True, node_attributes=self._count_attributes(), edge_labels=False
        )

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return _START.match(file.head()) is not None

    def split(self, size: int) -> Iterator[Job]:
        parse = partial(_parse, self.contents.node_attributes)
        return in_jobs(
            self._records(self.digest), parse, self.contents, size, self.settings.directed
        )

    def _count_attributes(self) -> int:
        """Return how many attributes the file's first node has."""
        for record in self._records(""):
            if record.content.nodes:
                _, _, attributes = _split_node(record, *record.content.nodes[0])
                return len(attributes)
        return 0

    def _records(self, digest: str) -> Iterator[Record]:
        numbered = enumerate(self.files[0].lines(), 1)
        lines = ((number, line) for number, line in numbered if line.strip())
        last_line, text = next(lines, (1, ""))
        count = _whole_number(Record(self.name, last_line, "", None), text, "the number of graphs")
        for position in range(1, count + 1):
            last_line, text = next(lines, (last_line, ""))
            record = Record(self.name, last_line, record_id(digest, position), None)
            words = text.split()
            if not words:
                raise record.damaged(
                    f"the file ends after {position - 1:,} of {count:,} graphs. Restore the rest."
                )
            if len(words) > 2:
                raise record.damaged(
                    "expected a graph's count of nodes and its class. Check the count before it."
                )
            nodes = _whole_number(record, words[0], "a count of nodes")
            record.check_size(nodes, 0)
            node_lines = list(islice(lines, nodes))
            if len(node_lines) < nodes:
                raise record.damaged(
                    f"the file ends before this graph's {nodes:,} nodes do. Restore the rest."
                )
            if node_lines:
                last_line, _ = node_lines[-1]
            record.content = _GraphLines(words[1:], node_lines)
            yield record
        extra = next(lines, None)
        if extra:
            raise InputError(
                f"{self.name}, line {extra[0]}: the file goes on after its {count:,} graphs. "
                "Check the counts."
            )


def _parse(width: int, record: Record) -> ParsedGraph:
    class_words, lines = record.content
    first_line = record.line
    labels = []
    edges = []
    vectors = []
    for node, (number, line) in enumerate(lines):
        label, neighbours, attributes = _split_node(record, number, line)
        if len(attributes) != width:
            raise record.damaged(
                f"expected {width} attributes after the neighbours, not {len(attributes)}. "
                "Correct the line."
            )
        if neighbours and max(neighbours) >= len(lines):
            raise record.damaged(
                f"node {max(neighbours)} is out of range, as its graph has {len(lines):,} nodes. "
                "Number them from 0."
            )
        vector = np.array([as_number(word.replace(",", ".")) for word in attributes], float)
        if width and not np.isfinite(vector).all():
            raise BadRecord("a node attribute is not a finite number")
        vectors.append(vector)
        numeric_label = as_number(label)
        labels.append(label_code(label if numeric_label is None else numeric_label))
        edges += [(node, other) for other in neighbours]
    record.line = first_line
    return ParsedGraph(
        nodes=len(lines),
        edges=np.array(edges, np.int64),
        node_labels=labels,
        node_attributes=np.array(vectors),
        class_name=class_name(class_words),
    )


def _split_node(record: Record, number: int, line: str) -> tuple[str, list[int], list[str]]:
    """Return a node's label, neighbours and attributes, and point the record at its line."""
    record.line = number
    words = line.split()
    second = words[1] if len(words) > 1 else ""
    degree = _whole_number(record, second, "a node's label and its count of neighbours")
    end = 2 + degree
    if len(words) < end:
        raise record.damaged(
            f"the node has fewer than the {degree:,} neighbours that it claims. Correct the line."
        )
    neighbours = [_whole_number(record, word, "a node's number") for word in words[2:end]]
    return words[0], neighbours, words[end:]


def _whole_number(record: Record, word: str, expected: str) -> int:
    if word.isascii() and word.isdecimal() and len(word) < 19:  # The usual case, and the quickest.
        return int(word)
    number = as_number(word)
    if number is None or not 0 <= number < 2**63 or number != int(number):
        raise record.damaged(
            f"expected {expected} but found {word.strip()[:60]!r}. Correct the line."
        )
    return int(number)
