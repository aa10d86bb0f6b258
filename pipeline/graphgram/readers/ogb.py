"""The Open Graph Benchmark's raw CSV files (Hu et al. 2020), in which nodes are numbered from 0 within each graph."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from graphgram.errors import InputError
from graphgram.readers.features import SAMPLE_GRAPHS, Features
from graphgram.readers.files import File
from graphgram.readers.numbers import Rows, open_rows, read_blocks
from graphgram.readers.records import Parsed, Record, in_jobs
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Job, Source
from graphgram.readers.values import class_name, record_id

_NODE_COUNTS, _EDGE_COUNTS, _EDGES = "num-node-list.csv", "num-edge-list.csv", "edge.csv"
_NODE_FEATURES, _EDGE_FEATURES, _CLASSES = "node-feat.csv", "edge-feat.csv", "graph-label.csv"


class OgbDataset(Source):
    format = "ogb"
    description = "an OGB dataset"
    settings_used = FEATURE_SETTINGS
    fills_folder = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        names = (_NODE_COUNTS, _EDGE_COUNTS, _EDGES, _NODE_FEATURES, _EDGE_FEATURES, _CLASSES)
        self._files = {name: found for name in names if (found := file.beside(name))}
        self.files, self.name = list(self._files.values()), file.folder
        for name in names[:3]:
            if name not in self._files:
                raise InputError(
                    f"{self.name}: {name}.gz, which every OGB dataset has, is missing. Restore it."
                )
        sample = [record.content for record in islice(self._records(), SAMPLE_GRAPHS)]
        nodes, edges = (
            [_columns(graph[part]) for graph in sample] for part in (_NODE_FEATURES, _EDGE_FEATURES)
        )
        self._features = Features.choose(nodes, edges, settings, self.name, named=False)
        self.columns = self._features.columns
        self.contents, self.notes, self.reading = (
            self._features.contents,
            list(self._features.notes),
            list(self._files),
        )

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.name in (_NODE_COUNTS, _EDGE_COUNTS)

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(file, settings) for file in {file.folder: file for file in files}.values()]

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(self._records(), partial(_parse, self._features), self.contents, size)

    def _records(self) -> Iterator[Record]:
        counts, classes = self._files[_NODE_COUNTS], self._files.get(_CLASSES)
        each = {_EDGE_COUNTS: f"line of {counts}", _NODE_FEATURES: f"node that {counts} counts"}
        each |= dict.fromkeys(
            [_EDGES, _EDGE_FEATURES], f"edge that {self._files[_EDGE_COUNTS]} counts"
        )
        widths, class_lines = {_EDGE_COUNTS: 1, _EDGES: 2}, classes.lines() if classes else iter(())
        with ExitStack() as stack:
            readers = {
                name: stack.enter_context(
                    open_rows(self._files[name], each[name], widths.get(name))
                )
                for name in each
                if name in self._files
            }
            for number, (nodes, line) in enumerate(_counts(counts), 1):
                record = Record(str(counts), line, record_id(self.digest, number), None)
                edges = _non_negative(readers[_EDGE_COUNTS].take(1))[0]
                record.check_size(nodes, edges)
                record.content = {"nodes": nodes, _NODE_FEATURES: None, _EDGE_FEATURES: None}
                for name, count in {
                    _EDGES: edges,
                    _NODE_FEATURES: nodes,
                    _EDGE_FEATURES: edges,
                }.items():
                    if name in readers:
                        record.content[name] = readers[name].take(count)
                # A blank line is a missing class, so these are not read as numbers.
                if (text := next(class_lines, None)) is None and classes:
                    raise InputError(
                        f"{classes}, line {number}: the file ends too soon. It needs a line for each graph."
                    )
                record.content[_CLASSES] = class_name(
                    (text or "").replace('"', "").replace(";", ",").replace("\t", ",").split(",")
                )
                yield record
        if any(line.strip() for line in class_lines):
            raise InputError(
                f"{classes}: the file is too long. It needs one line for each line of {counts}."
            )


def _counts(file: File) -> Iterator[tuple[int, int]]:
    for rows in read_blocks(file, width=1):
        yield from zip(_non_negative(rows), rows.lines.tolist(), strict=True)


def _non_negative(rows: Rows) -> list[int]:
    rows.refuse(rows.values < 0, "a count cannot be {0}. Correct the line.")
    return rows.as_indices()[:, 0].tolist()


def _columns(rows: Rows | None) -> dict[str, list[float]]:
    return (
        {str(number): values for number, values in enumerate(rows.values.T.tolist(), 1)}
        if rows
        else {}
    )


def _parse(features: Features, record: Record) -> Parsed:
    graph = record.content
    nodes, edges = graph["nodes"], graph[_EDGES].as_indices()
    graph[_EDGES].refuse(
        (edges < 0) | (edges >= nodes),
        f"the edge {{0}}, {{1}} has a node out of range, as its graph has {nodes:,} nodes. Check the counts, and "
        "that nodes are numbered from 0 within each graph.",
    )
    found = features.read(
        record, _columns(graph[_NODE_FEATURES]), nodes, _columns(graph[_EDGE_FEATURES]), len(edges)
    )
    return Parsed(nodes, np.reshape(edges, (-1, 2)), **found, class_name=graph[_CLASSES])
