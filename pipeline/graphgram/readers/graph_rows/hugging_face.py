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
from graphgram.readers.columns import Columns
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS, Features
from graphgram.readers.files import File
from graphgram.readers.records import BadRecord, Parsed, Record, in_jobs
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Cells, Job, Source
from graphgram.readers.tables import parquet
from graphgram.readers.values import as_number, as_text, class_name, record_id

_STRUCTURE = ("edge_index", "num_nodes", "node_feat", "x", "edge_attr")
_START = re.compile(r'\s*\{.*"edge_index"\s*:\s*\[', re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


class _Keys(NamedTuple):
    id: str | None
    class_name: str | None
    node_width: int = 0
    edge_width: int = 0


class _GraphRows(Source):
    settings_used = ("id_column", "class_column", *FEATURE_SETTINGS)

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        keys, nodes, edges = dict[str, None](), [], []
        for record in islice(self._records(""), SAMPLE_GRAPHS):
            with suppress(BadRecord):
                keys |= dict.fromkeys(row := _row(record))
                nodes.append(_columns(_node_rows(row), "node_feat"))
                edges.append(_columns(row.get("edge_attr"), "edge_attr"))
        if "edge_index" not in keys:
            raise InputError(
                f"{file}: none of its first records has an 'edge_index'. Give each graph a line or row of its own, "
                'as in {"edge_index": [[0], [1]], "num_nodes": 2}.'
            )
        for key, wanted in settings.given("id_column", "class_column").items():
            if wanted not in keys:
                raise UnmetSettingError(
                    f"{file}: source.{key} is '{wanted}', but there is no such key. {suggest(wanted, keys)}",
                    key,
                )

        # A record of another width is the odd one out, and is rejected.
        node_width, edge_width = (_usual_width(side) for side in (nodes, edges))
        nodes, edges = (
            [g for g in nodes if len(g) == node_width],
            [g for g in edges if len(g) == edge_width],
        )
        self._features = Features.choose(nodes, edges, settings, self.name, named=False)
        self.columns = self._features.columns
        id_key = settings.id_column or next(
            (key for key in ("id", "graph_id") if key in keys), None
        )
        self._keys = _Keys(id_key, settings.class_column or "y", node_width, edge_width)
        self.contents, self.notes, self.has_own_ids = (
            self._features.contents,
            list(self._features.notes),
            bool(id_key),
        )
        if unused := [key for key in keys if key not in (*_STRUCTURE, *self._keys[:2])]:
            self.notes.append(f"not used: {name_some(unused)}")

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(
            self._records(self.digest),
            partial(_parse, self._keys, self._features),
            self.contents,
            size,
        )

    def other_columns(self) -> Iterator[Cells]:
        for record in self._records(self.digest):
            with suppress(BadRecord):
                row, key = _row(record), self._keys.id
                values = {
                    k: v[0] if isinstance(v, list) and len(v) == 1 else v
                    for k, v in row.items()
                    if k
                }
                cells = {k: value for k, value in values.items() if k not in (*_STRUCTURE, key)}
                yield Cells(record.line, as_text(row.get(key)) if key else record.id, cells)

    @abstractmethod
    def _records(self, digest: str) -> Iterator[Record]: ...


class JsonLines(_GraphRows):
    format = "jsonl"
    description = "JSON Lines"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        head = file.head()
        return file.suffix in (".jsonl", ".ndjson") or _START.match(head) is not None

    def _records(self, digest: str) -> Iterator[Record]:
        lines = (
            (n, line)
            for n, line in enumerate(self.files[0].lines(limits.LONGEST_RECORD), 1)
            if not line.isspace()
        )
        return (
            Record(self.name, n, record_id(digest, count), line)
            for count, (n, line) in enumerate(lines, 1)
        )


class ParquetGraphs(_GraphRows):
    format = "parquet"
    description = "Parquet graphs"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return parquet.is_parquet(file) and "edge_index" in parquet.column_names(file)

    def _records(self, digest: str) -> Iterator[Record]:
        names = parquet.column_names(self.files[0])
        for line, cells in parquet.rows(self.files[0]):
            yield Record(
                self.name, line, record_id(digest, line), dict(zip(names, cells, strict=True))
            )


def _parse(keys: _Keys, features: Features, record: Record) -> Parsed:
    row = _row(record)
    if keys.id:
        record.id = as_text(row.get(keys.id))
    edges, node_rows, edge_rows = (
        _edges(record, row.get("edge_index")),
        _node_rows(row),
        row.get("edge_attr"),
    )
    node_columns, edge_columns = _columns(node_rows, "node_feat"), _columns(edge_rows, "edge_attr")
    if row.get("num_nodes") is None:
        stated: float | None = (
            len(node_rows) if node_rows is not None else edges.max(initial=-1) + 1
        )
    else:
        stated = as_number(row["num_nodes"])
    if stated is None or not 0 <= stated < 1e300 or stated != int(stated):
        raise BadRecord(f"num_nodes is {row['num_nodes']!r:.40}, which is no count")
    record.check_size(nodes := int(stated), len(edges))

    for name, rows, columns, count, width, used in (
        (
            "node_feat",
            node_rows,
            node_columns,
            nodes,
            keys.node_width,
            features.node_labels + features.node_attributes,
        ),
        ("edge_attr", edge_rows, edge_columns, len(edges), keys.edge_width, features.edge_labels),
    ):
        if (used or (columns and not width)) and (
            len(rows or ()) != count or (count and len(columns) != width)
        ):
            raise BadRecord(
                f"{name} is {len(rows or ()):,} x {len(columns)}, where {count:,} x {width} was expected"
            )
    found = features.read(record, node_columns, nodes, edge_columns, len(edges))
    return Parsed(nodes, edges, **found, class_name=class_name(row.get(str(keys.class_name))))


def _row(record: Record) -> dict[str, Any]:
    if isinstance(record.content, dict):
        return record.content
    if record.content.count("[") + record.content.count("{") > limits.DEEPEST_NESTING:
        marks = (
            np.frombuffer(_STRING.sub("", record.content).encode(), np.uint8) | 0x20
        )  # [ and { become one.
        steps = (marks == ord("{")).view(np.int8) - (marks == ord("}")).view(np.int8)
        if steps[steps != 0].cumsum(dtype=np.int32).max(initial=0) > limits.DEEPEST_NESTING:
            raise record.damaged(
                f"the JSON nests deeper than the limit of {limits.DEEPEST_NESTING}. Check the file."
            )
    try:
        row = json.loads(record.content)
    except ValueError as error:
        raise BadRecord(
            f"the line is not valid JSON: {getattr(error, 'msg', 'a number is too long')}"
        ) from None
    if not isinstance(row, dict):
        raise BadRecord("the line is no JSON object")
    return row


def _node_rows(row: dict[str, Any]) -> Any:
    return row.get("node_feat", row.get("x"))


def _edges(record: Record, edge_index: Any) -> Any:
    try:
        ends = np.array(edge_index, float)
    except (ValueError, TypeError, OverflowError):
        ends = np.array(np.nan)
    if ends.shape != (0,) and (ends.ndim != 2 or len(ends) != 2 or np.any(ends != np.floor(ends))):
        raise BadRecord("edge_index is not two lists of node numbers, of equal length")
    if np.abs(ends).max(initial=0) > limits.MOST_NODES:
        raise record.damaged(
            f"a node is numbered {np.abs(ends).max():,.0f}, over the limit of {limits.MOST_NODES:,} nodes in a graph. "
            "Number the nodes from 0 within each graph."
        )
    return ends.reshape(2, -1).T.astype(np.int64)


def _columns(rows: Any, name: str) -> Columns:
    if rows is None:
        return {}
    if isinstance(rows, list):
        with suppress(ValueError):
            columns = list(
                zip(*(row if isinstance(row, list) else [row] for row in rows), strict=True)
            )
            if not any(isinstance(value, list | dict) for column in columns for value in column):
                return {str(number): column for number, column in enumerate(columns, 1)}
    raise BadRecord(f"{name} is not a list of rows of one length")


def _usual_width(graphs: list[Columns]) -> int:
    return int(np.bincount([len(graph) for graph in graphs if graph] or [0]).argmax())
