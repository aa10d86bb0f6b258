"""The raw CSV files of the Open Graph Benchmark (Hu et al. 2020).

Nodes are numbered from 0 within each graph.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from graphgram.errors import InputError
from graphgram.readers.choosing import Conventions
from graphgram.readers.files import File
from graphgram.readers.numbers import NumberRows, open_optional_rows, open_rows, read_blocks
from graphgram.readers.records import Record, in_groups
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.surveyed import Group, ListedGraph, SurveyedSource
from graphgram.readers.values import class_name, record_id

_NODE_COUNTS = "num-node-list.csv"
_EDGE_COUNTS = "num-edge-list.csv"
_EDGES = "edge.csv"
_NODE_FEATURES = "node-feat.csv"
_EDGE_FEATURES = "edge-feat.csv"
_CLASSES = "graph-label.csv"
_REQUIRED = (_NODE_COUNTS, _EDGE_COUNTS, _EDGES)
_OPTIONAL = (_NODE_FEATURES, _EDGE_FEATURES, _CLASSES)


class _OgbGraph(NamedTuple):
    """The content of a record: one graph's share of each file."""

    nodes: int
    edges: NumberRows
    node_features: NumberRows | None
    edge_features: NumberRows | None
    class_name: str | None


class OgbDataset(SurveyedSource):
    format = "ogb"
    description = "an OGB dataset"
    settings_used = FEATURE_SETTINGS
    conventions = Conventions(has_matrices=True)
    fills_folder = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        self.name = file.folder
        self._files: dict[str, File] = {}
        for name in _REQUIRED + _OPTIONAL:
            found = file.beside(name)
            if found:
                self._files[name] = found
            elif name in _REQUIRED:
                raise InputError(
                    f"{self.name}: {name}.gz, which every OGB dataset has, is missing. Restore it."
                )
        self.files = list(self._files.values())
        self.reading = list(self._files)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.name in (_NODE_COUNTS, _EDGE_COUNTS)

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        one_in_each_folder = {file.folder: file for file in files}
        return [cls(file, settings) for file in one_in_each_folder.values()]

    def groups(self, size: int) -> Iterator[Group]:
        return (partial(_list_graphs, group) for group in in_groups(self._records(), size))

    def _records(self) -> Iterator[Record]:
        files = self._files
        counts = files[_NODE_COUNTS]
        classes = files.get(_CLASSES)
        # A blank line is a missing class, so these are not read as numbers.
        class_lines = classes.lines() if classes else iter(())
        each_graph = f"line of {counts}"
        each_node = f"node that {counts} counts"
        each_edge = f"edge that {files[_EDGE_COUNTS]} counts"
        with ExitStack() as stack:
            edge_counts = stack.enter_context(open_rows(files[_EDGE_COUNTS], each_graph, width=1))
            node_features = open_optional_rows(stack, files.get(_NODE_FEATURES), each_node)
            edge_ends = stack.enter_context(open_rows(files[_EDGES], each_edge, width=2))
            edge_features = open_optional_rows(stack, files.get(_EDGE_FEATURES), each_edge)
            for number, (nodes, line) in enumerate(_counts_with_lines(counts), 1):
                record = Record(str(counts), line, record_id(self.digest, number), None)
                (edges,) = _as_counts(edge_counts.take(1))
                record.check_size(nodes, edges)
                record.content = _OgbGraph(
                    nodes=nodes,
                    edges=edge_ends.take(edges),
                    node_features=node_features.take(nodes) if node_features else None,
                    edge_features=edge_features.take(edges) if edge_features else None,
                    class_name=_next_class(classes, class_lines, number) if classes else None,
                )
                yield record
        if any(line.strip() for line in class_lines):
            raise InputError(
                f"{classes}: the file is too long. It needs one line for each line of {counts}."
            )


def _next_class(file: File, lines: Iterator[str], number: int) -> str | None:
    text = next(lines, None)
    if text is None:
        raise InputError(
            f"{file}, line {number}: the file ends too soon. It needs a line for each graph."
        )
    return class_name(text.replace('"', "").replace(";", ",").replace("\t", ",").split(","))


def _counts_with_lines(file: File) -> Iterator[tuple[int, int]]:
    for rows in read_blocks(file, width=1):
        yield from zip(_as_counts(rows), rows.lines.tolist(), strict=True)


def _as_counts(rows: NumberRows) -> list[int]:
    rows.refuse(rows.values < 0, "a count cannot be {0}. Correct the line.")
    return rows.as_indices()[:, 0].tolist()


def _columns(rows: NumberRows | None) -> dict[str, list[float]]:
    if rows is None or not len(rows.lines):
        return {}
    return {str(number): values for number, values in enumerate(rows.values.T.tolist(), 1)}


def _list_graphs(records: list[Record]) -> Iterator[tuple[Record, ListedGraph]]:
    for record in records:
        graph: _OgbGraph = record.content
        edges = graph.edges.as_indices()
        graph.edges.refuse(
            (edges < 0) | (edges >= graph.nodes),
            f"the edge {{0}}, {{1}} has a node out of range, as its graph has {graph.nodes:,} "
            "nodes. Check the counts, and that nodes are numbered from 0 within each graph.",
        )
        columns = _columns(graph.node_features), _columns(graph.edge_features)
        pairs = np.reshape(edges, (-1, 2))
        yield record, ListedGraph(graph.nodes, pairs, *columns, class_name=graph.class_name)
