"""Hugging Face's graph schema: `edge_index`, `num_nodes`, `node_feat`, `edge_attr` and `y`."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers import limits
from graphgram.readers.columns import ColumnValues
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS, FeatureColumns
from graphgram.readers.files import File
from graphgram.readers.parts import Job
from graphgram.readers.records import BadRecord, ParsedGraph, Record, in_jobs
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import OtherCells, Source
from graphgram.readers.tables import parquet
from graphgram.readers.values import as_number, as_text, class_name, record_id
from graphgram.support.arrays import Ints

_STRUCTURE_KEYS = ("edge_index", "num_nodes", "node_feat", "x", "edge_attr")
_START = re.compile(r'\s*\{.*"edge_index"\s*:\s*\[', re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


class _RowSchema(NamedTuple):
    """What the keys of a row mean, and how wide its two matrices are."""

    id_key: str | None
    class_key: str
    node_width: int
    edge_width: int
    features: FeatureColumns


class _GraphRows(Source):
    """A file with one graph in each line or row."""

    settings_used = ("id_column", "class_column", *FEATURE_SETTINGS)

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        keys, nodes, edges = self._sample()
        if "edge_index" not in keys:
            raise InputError(
                f"{file}: none of its first records has an 'edge_index'. Give each graph a line or "
                'row of its own, as in {"edge_index": [[0], [1]], "num_nodes": 2}.'
            )
        for setting, wanted in settings.given("id_column", "class_column").items():
            if wanted not in keys:
                raise UnmetSettingError(
                    f"{file}: source.{setting} is '{wanted}', but there is no such key. "
                    f"{suggest(wanted, keys)}",
                    setting,
                )

        # A record of another width is the odd one out, and is rejected.
        node_width = _usual_width(nodes)
        edge_width = _usual_width(edges)
        nodes = [columns for columns in nodes if len(columns) == node_width]
        edges = [columns for columns in edges if len(columns) == edge_width]
        features = FeatureColumns.choose(nodes, edges, settings, self.name, named=False)
        usual_id_key = next((key for key in ("id", "graph_id") if key in keys), None)
        id_key = settings.id_column or usual_id_key
        class_key = settings.class_column or "y"
        self._schema = _RowSchema(id_key, class_key, node_width, edge_width, features)
        self.columns = features.by_setting
        self.contents = features.contents
        self.has_own_ids = bool(id_key)

        self.notes = list(features.notes)
        unused = [key for key in keys if key not in (*_STRUCTURE_KEYS, id_key, class_key)]
        if unused:
            self.notes.append(f"not used: {name_some(unused)}")

    def split(self, size: int) -> Iterator[Job]:
        parse = partial(_parse, self._schema)
        return in_jobs(self._records(self.digest), parse, self.contents, size)

    def other_columns(self) -> Iterator[OtherCells]:
        id_key = self._schema.id_key
        left_out = ("", id_key, *_STRUCTURE_KEYS)
        for record in self._records(self.digest):
            try:
                row = _row(record)
            except BadRecord:
                continue
            cells = {key: _unwrapped(value) for key, value in row.items() if key not in left_out}
            yield OtherCells(record.line, as_text(row.get(id_key)) if id_key else record.id, cells)

    def _sample(self) -> tuple[list[str], list[ColumnValues], list[ColumnValues]]:
        """Return the keys of the first records, and each one's columns of nodes and of edges."""
        keys: dict[str, None] = {}
        nodes = []
        edges = []
        for record in islice(self._records(""), SAMPLE_GRAPHS):
            with suppress(BadRecord):
                row = _row(record)
                keys |= dict.fromkeys(row)
                nodes.append(_columns(_node_rows(row), "node_feat"))
                edges.append(_columns(row.get("edge_attr"), "edge_attr"))
        return list(keys), nodes, edges

    @abstractmethod
    def _records(self, digest: str) -> Iterator[Record]:
        """Yield each graph as JSON text or as a dict, with an id made from `digest`."""


class JsonLines(_GraphRows):
    format = "jsonl"
    description = "JSON Lines"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        head = file.head()
        return file.suffix in (".jsonl", ".ndjson") or _START.match(head) is not None

    def _records(self, digest: str) -> Iterator[Record]:
        count = 0
        for number, line in enumerate(self.files[0].lines(limits.LONGEST_RECORD), 1):
            if not line.isspace():
                count += 1
                yield Record(self.name, number, record_id(digest, count), line)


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


def _parse(schema: _RowSchema, record: Record) -> ParsedGraph:
    row = _row(record)
    if schema.id_key:
        record.id = as_text(row.get(schema.id_key))
    edges = _edges(record, row.get("edge_index"))
    node_rows = _node_rows(row)
    edge_rows = row.get("edge_attr")
    node_columns = _columns(node_rows, "node_feat")
    edge_columns = _columns(edge_rows, "edge_attr")
    nodes = _count_nodes(row, edges)
    record.check_size(nodes, len(edges))

    # A matrix must fit if it is used, or if the first records had none and so it would be lost.
    features = schema.features
    uses_nodes = features.node_labels or features.node_attributes
    if uses_nodes or (node_columns and not schema.node_width):
        _check_shape("node_feat", node_rows, node_columns, nodes, schema.node_width)
    if features.edge_labels or (edge_columns and not schema.edge_width):
        _check_shape("edge_attr", edge_rows, edge_columns, len(edges), schema.edge_width)
    values = features.read(record, node_columns, nodes, edge_columns, len(edges))
    return ParsedGraph(nodes, edges, **values, class_name=class_name(row.get(schema.class_key)))


def _count_nodes(row: dict[str, Any], edges: Ints) -> int:
    """Return `num_nodes`, or failing that what the node features or the edges imply."""
    if row.get("num_nodes") is None:
        node_rows = _node_rows(row)
        return int(edges.max(initial=-1)) + 1 if node_rows is None else len(node_rows)
    stated = as_number(row["num_nodes"])
    if stated is None or not 0 <= stated < 1e300 or stated != int(stated):
        raise BadRecord(f"num_nodes is {row['num_nodes']!r:.40}, which is no count")
    return int(stated)


def _check_shape(name: str, rows: Any, columns: ColumnValues, count: int, width: int) -> None:
    found = len(rows or ())
    if found != count or (count and len(columns) != width):
        raise BadRecord(
            f"{name} is {found:,} x {len(columns)}, where {count:,} x {width} was expected"
        )


def _row(record: Record) -> dict[str, Any]:
    """Return the record as a dict, parsing it if it is JSON text."""
    if isinstance(record.content, dict):
        return record.content
    if _nests_too_deeply(record.content):
        raise record.damaged(
            f"the JSON nests deeper than the limit of {limits.DEEPEST_NESTING}. Check the file."
        )
    try:
        row = json.loads(record.content)
    except ValueError as error:
        cause = getattr(error, "msg", "a number is too long")
        raise BadRecord(f"the line is not valid JSON: {cause}") from None
    if not isinstance(row, dict):
        raise BadRecord("the line is no JSON object")
    return row


def _nests_too_deeply(text: str) -> bool:
    if text.count("[") + text.count("{") <= limits.DEEPEST_NESTING:
        return False
    # Setting this bit turns [ into { and ] into }.
    marks = np.frombuffer(_STRING.sub("", text).encode(), np.uint8) | 0x20
    steps = (marks == ord("{")).view(np.int8) - (marks == ord("}")).view(np.int8)
    depth = steps[steps != 0].cumsum(dtype=np.int32).max(initial=0)
    return bool(depth > limits.DEEPEST_NESTING)


def _node_rows(row: dict[str, Any]) -> Any:
    return row.get("node_feat", row.get("x"))


def _unwrapped(value: Any) -> Any:
    """Return the one element of a list, since a single target is usually written as `[3]`."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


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


def _columns(rows: Any, name: str) -> ColumnValues:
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


def _usual_width(graphs: list[ColumnValues]) -> int:
    widths = [len(columns) for columns in graphs if columns]
    return int(np.bincount(widths).argmax()) if widths else 0
