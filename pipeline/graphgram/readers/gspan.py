"""The text format of gSpan (Yan and Han 2002).

A graph starts with `t # id`, and perhaps its class. `v node label` is a node, and
`e node node label` an edge.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from graphgram.readers.choosing import Conventions
from graphgram.readers.files import File
from graphgram.readers.records import Record, in_groups
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.surveyed import Group, ListedGraph, SurveyedSource
from graphgram.readers.values import class_name, record_id

_START = re.compile(r"\s*(#.*\n\s*)*t([ \t].*)?\n\s*v[ \t]")
_BEFORE_A_GRAPH = re.compile(r"^(?=t\s)", re.MULTILINE)


class GspanText(SurveyedSource):
    format = "gspan"
    description = "gSpan text"
    settings_used = FEATURE_SETTINGS
    conventions = Conventions(has_matrices=True)  # Real numbers turn up in the place of labels.
    has_own_ids = True

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return _START.match(file.head()) is not None

    def groups(self, size: int) -> Iterator[Group]:
        return (partial(map, _parse, group) for group in in_groups(self._records(), size))

    def _records(self) -> Iterator[Record]:
        for number, (line, text) in enumerate(self.files[0].sections(_BEFORE_A_GRAPH)):
            name = next(iter(_title(text)), "")
            # Comments may come before the first graph, and the id -1 ends the file.
            if re.search(r"^[^#\s]", text, re.MULTILINE) and name != "-1":
                yield Record(self.name, line, name or record_id(self.digest, number), text)


def _title(text: str) -> list[str]:
    """Return the words after `t #`. A miner's count of support, after a star, is no class."""
    words = text.partition("\n")[0].partition("*")[0].replace("#", " ").split()
    return words[1:] if text.startswith("t") else []


def _parse(record: Record) -> tuple[Record, ListedGraph]:
    numbers: dict[str, int] = {}
    labels, ends, edge_labels = [], [], []
    for line, text in enumerate(record.content.split("\n"), record.line):
        kind, *words = text.split() or ["#"]
        if kind == "v" and words:
            if words[0] in numbers:
                return record, ListedGraph(flaw=f"the node '{words[0]}' is listed twice")
            numbers[words[0]] = len(numbers)
            labels.append(" ".join(words[1:]))
        elif kind in ("e", "u") and len(words) > 1 and numbers.keys() >= set(words[:2]):
            ends.append([numbers[word] for word in words[:2]])
            edge_labels.append(" ".join(words[2:]))
        elif kind not in ("t", "x") and not kind.startswith("#"):
            record.line = line
            raise record.damaged(
                f"expected a node, or an edge between listed nodes, but found {text[:60]!r}. "
                "Correct the line."
            )
    own_class = class_name(_title(record.content)[1:])
    edges = np.array(ends, np.int64).reshape(-1, 2)
    columns = {"1": labels}, {"1": edge_labels}
    return record, ListedGraph(len(numbers), edges, *columns, class_name=own_class)
