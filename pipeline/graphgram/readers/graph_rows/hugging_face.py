"""Hugging Face's graph schema: `edge_index`, `num_nodes`, `node_feat`, `edge_attr` and `y`."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.choosing import Conventions
from graphgram.readers.files import File
from graphgram.readers.graph_rows.json_lines import json_records, row_of, sound_rows, unwrapped
from graphgram.readers.records import BadRecord, Record, in_groups
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import OtherCells
from graphgram.readers.summaries import TableSummary
from graphgram.readers.surveyed import Group, ListedGraph, Owner, SurveyedSource
from graphgram.readers.tables import parquet
from graphgram.readers.values import as_number, record_id
from graphgram.support.arrays import Ints

_STRUCTURE_KEYS = ("edge_index", "num_nodes", "node_feat", "x", "edge_attr", "directed")
_WEIGHT_KEYS = ("edge_weight", "edge_weights")
_START = re.compile(r'\s*\{.*"edge_index"\s*:\s*\[', re.DOTALL)


class _GraphRows(SurveyedSource):
    """A file with one graph in each line or row."""

    conventions = Conventions(has_matrices=True)

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        given = [key for key in settings.edge_weights or () if not key.isdecimal()]
        self._weight_keys = (*given, *_WEIGHT_KEYS)
        if not any("edge_index" in row for _, row in self._rows("")):
            raise InputError(
                f"{file}: none of its records has an 'edge_index'. Give each graph a line or "
                'row of its own, as in {"edge_index": [[0], [1]], "num_nodes": 2}.'
            )

    def groups(self, size: int) -> Iterator[Group]:
        groups = in_groups(self._records(self.digest), size)
        return (partial(_list_graphs, group, self._weight_keys) for group in groups)

    def other_columns(self) -> Iterator[OtherCells]:
        id_key = self.layout.id_key
        left_out = ("", id_key, *_STRUCTURE_KEYS, *self._weight_keys)
        for record, row in self._rows(self.digest):
            cells = {key: unwrapped(value) for key, value in row.items() if key not in left_out}
            yield OtherCells(record.line, self.layout.id_of(record, row), cells)

    def _rows(self, digest: str) -> Iterator[tuple[Record, dict[str, Any]]]:
        return sound_rows(self._records(digest))

    def _find_id(self, keys: Sequence[str]) -> str | None:
        usual = next((key for key in ("id", "graph_id") if key in keys), None)
        return self._named_key("id_column", keys) or usual

    def _find_class(
        self, keys: Sequence[str], nodes: TableSummary, edges: TableSummary
    ) -> tuple[Owner, str | None]:
        return "graphs", self._named_key("class_column", keys) or ("y" if "y" in keys else None)

    def _describe_classes(self, key: str | None) -> str | None:
        return None if key == "y" else super()._describe_classes(key)

    @abstractmethod
    def _records(self, digest: str) -> Iterator[Record]:
        """Yield each graph as JSON text or as a dict, with an id made from `digest`."""


class JsonLines(_GraphRows):
    format = "jsonl"
    description = "JSON Lines"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix in (".jsonl", ".ndjson") or _START.match(file.head()) is not None

    def _records(self, digest: str) -> Iterator[Record]:
        return json_records(self.files[0], digest)


class ParquetGraphs(_GraphRows):
    format = "parquet"
    description = "Parquet graphs"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return parquet.is_parquet(file) and "edge_index" in parquet.column_names(file)

    def _records(self, digest: str) -> Iterator[Record]:
        names = parquet.column_names(self.files[0])
        for line, cells in parquet.rows(self.files[0]):
            row = dict(zip(names, cells, strict=True))
            yield Record(self.name, line, record_id(digest, line), row)


def _list_graphs(
    records: list[Record], weight_keys: Sequence[str]
) -> Iterator[tuple[Record, ListedGraph]]:
    for record in records:
        graph = ListedGraph()
        try:
            row = row_of(record)
            weights = {key: row[key] for key in weight_keys if isinstance(row.get(key), list)}
            graph.data = {
                k: row[k] for k in row if k not in _STRUCTURE_KEYS and k not in weight_keys
            }
            graph.edges = _edges(record, row.get("edge_index"))
            node_columns = _columns(_node_rows(row), "node_feat")
            edge_columns = _columns(row.get("edge_attr"), "edge_attr")
            graph.nodes = _count_nodes(row, graph.edges)
            graph.node_columns, graph.edge_columns = node_columns, edge_columns | weights
            graph.directed = row.get("directed") is True
        except BadRecord as error:
            graph.flaw = str(error)
        yield record, graph


def _count_nodes(row: dict[str, Any], edges: Ints) -> int:
    """Return `num_nodes`, or failing that what the node features or the edges imply."""
    if row.get("num_nodes") is None:
        node_rows = _node_rows(row)
        return int(edges.max(initial=-1)) + 1 if node_rows is None else len(node_rows)
    stated = as_number(row["num_nodes"])
    if stated is None or not 0 <= stated < 1e300 or stated != int(stated):
        raise BadRecord(f"num_nodes is {row['num_nodes']!r:.40}, which is no count")
    return int(stated)


def _node_rows(row: dict[str, Any]) -> Any:
    return row.get("node_feat", row.get("x"))


def _edges(record: Record, edge_index: Any) -> Ints:
    """Return the edges as E x 2."""
    try:
        ends = np.array(edge_index, float)
    except (ValueError, TypeError, OverflowError):
        ends = np.array(np.nan)
    if ends.shape != (0,) and (ends.ndim != 2 or len(ends) != 2 or np.any(ends != np.floor(ends))):
        raise BadRecord("edge_index is not two lists of node numbers, of equal length")
    highest = np.abs(ends).max(initial=0)
    if highest > limits.MOST_NODES:
        raise record.damaged(
            f"a node is numbered {highest:,.0f}, over the limit of {limits.MOST_NODES:,} nodes in "
            "a graph. Number the nodes from 0 within each graph."
        )
    return ends.reshape(2, -1).T.astype(np.int64)


def _columns(rows: Any, name: str) -> dict[str, Sequence[Any]]:
    """Return the columns of a matrix, by number. A flat list counts as one column."""
    if rows is None:
        return {}
    if isinstance(rows, list):
        lists = [row if isinstance(row, list) else [row] for row in rows]
        with suppress(ValueError):  # The rows differ in length.
            columns = list(zip(*lists, strict=True))
            if not any(isinstance(value, (list, dict)) for column in columns for value in column):
                return {str(number): column for number, column in enumerate(columns, 1)}
    raise BadRecord(f"{name} is not a list of rows of one length")
