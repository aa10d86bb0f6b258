"""The base of the formats whose nodes and edges have columns that could mean anything.

Such a source is parsed twice, both times on the workers: once to summarise its columns, from which
their meaning is chosen, and once to build the graphs.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel

from graphgram.errors import name_some, suggest
from graphgram.readers.choosing import Conventions, choose_columns
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import FeatureColumns
from graphgram.readers.parts import Job, Part, worth_sending
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble
from graphgram.readers.settings import FEATURE_SETTINGS
from graphgram.readers.source import Source
from graphgram.readers.summaries import ColumnValues, TableSummary
from graphgram.readers.values import as_text, class_name, fold_name
from graphgram.support.arrays import Array, Ints
from graphgram.support.executors import Executor
from graphgram.support.progress import track

Owner = Literal["graphs", "nodes", "edges"]


@dataclass
class ListedGraph:
    """A graph as its record lists it, before it is known what its columns mean."""

    nodes: int = 0
    edges: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    node_columns: ColumnValues = field(default_factory=dict)
    edge_columns: ColumnValues = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)  # The keys of the graph itself.
    graph_columns: ColumnValues | None = None  # Their values, if the graph may have several rows.
    directed: bool | Array = False
    class_name: str | None = None  # A class that comes from elsewhere than a key or a column.
    flaw: str | None = None  # A reason to reject it.


Group = Callable[[], Iterable[tuple[Record, ListedGraph]]]
"""A call that parses some records. It can be pickled, and needs no access to the files."""


@dataclass
class Summary:
    """What some graphs hold. The tables are kept apart by the width of their matrix, if any."""

    keys: Counter[str] = field(default_factory=Counter)
    list_keys: set[str] = field(default_factory=set)  # The keys that hold several values.
    nodes: dict[int, TableSummary] = field(default_factory=dict)
    edges: dict[int, TableSummary] = field(default_factory=dict)

    def add(self, other: "Summary") -> None:
        self.keys += other.keys
        self.list_keys |= other.list_keys
        for own, others in ((self.nodes, other.nodes), (self.edges, other.edges)):
            for width, table in others.items():
                own.setdefault(width, TableSummary()).add(table)


class Layout(BaseModel, frozen=True):
    """What a survey has settled."""

    features: FeatureColumns
    id_key: str | None
    id_required: bool  # Otherwise a graph that lacks the key keeps its record's id.
    class_owner: Owner
    class_key: str | None
    node_width: int  # How many columns the nodes' matrix has, in formats that have one.
    edge_width: int
    notes: list[str]
    cautions: list[str]

    def id_of(self, record: Record, data: dict[str, Any]) -> str:
        if self.id_key is None:
            return record.id
        return as_text(data.get(self.id_key)) or ("" if self.id_required else record.id)


class SurveyedSource(Source):
    settings_used: ClassVar[tuple[str, ...]] = ("id_column", "class_column", *FEATURE_SETTINGS)
    conventions: ClassVar[Conventions] = Conventions()

    layout: Layout

    @abstractmethod
    def groups(self, size: int) -> Iterator[Group]:
        """Yield calls that each parse up to `size` records."""

    def survey(self, executor: Executor, known: str | None = None) -> str:
        if known:
            self.layout = Layout.model_validate_json(known)
        else:
            self.layout = self._interpret(self._summarise(executor))
        self.contents = self.layout.features.contents
        self.columns = self.layout.features.by_setting
        self.has_own_ids |= self.layout.id_key is not None
        self.notes = self.layout.notes + self.notes
        self.cautions = self.layout.cautions + self.cautions
        return self.layout.model_dump_json()

    def split(self, size: int) -> Iterator[Job]:
        directed = self.settings.directed
        return (partial(_assemble, self.layout, directed, group) for group in self.groups(size))

    def _find_id(self, keys: Sequence[str]) -> str | None:
        """Return the graphs' key that holds their ids."""
        return self._named_key("id_column", keys)

    def _find_class(
        self, keys: Sequence[str], nodes: TableSummary, edges: TableSummary
    ) -> tuple[Owner, str | None]:
        """Return the key or column that holds the graphs' classes, and whose it is."""
        return "graphs", self._named_key("class_column", keys)

    def _named_key(self, setting: str, keys: Sequence[str]) -> str | None:
        """Return the one of the graphs' keys that a setting names, if it is set."""
        wanted = getattr(self.settings, setting)
        if not wanted or wanted in keys:
            return wanted
        found = first_named([fold_name(wanted)], keys)
        if found is None:
            advice = suggest(wanted, keys) if keys else "They have none."
            raise UnmetSettingError(
                f"{self.name}: source.{setting} is '{wanted}', but the graphs have no such key. "
                f"{advice}",
                setting,
            )
        return found

    def _summarise(self, executor: Executor) -> Summary:
        total = Summary()
        groups, executor = worth_sending(self.groups(self.settings.shard_size), executor)
        with track("ingest: parts surveyed") as advance:
            for summary in executor.in_order(partial(_summarise, self.conventions), groups):
                total.add(summary)
                advance(1)
        return total

    def _interpret(self, summary: Summary) -> Layout:
        keys = sorted(summary.keys)
        node_width, nodes = _usual(summary.nodes)
        edge_width, edges = _usual(summary.edges)
        id_key = self._find_id(keys)
        class_owner, class_key = self._find_class(keys, nodes, edges)
        if class_key and class_owner != "graphs":
            del {"nodes": nodes, "edges": edges}[class_owner].columns[class_key]
        try:
            features, notes, cautions = choose_columns(
                nodes, edges, self.settings, self.conventions, self.name
            )
        except UnmetSettingError as error:
            # If `class_column` took away a column of labels, that is the setting which is unmet.
            named = map(fold_name, getattr(self.settings, error.setting))
            if self.settings.class_column and fold_name(class_key or "") in named:
                error.setting = "class_column"
            raise

        origin = self._describe_classes(class_key)
        if origin:
            notes.append(f"classes from {origin}")
        unused = [key for key in keys if key not in (id_key, class_key)]
        if unused:
            notes.append(f"not used, of the graphs: {name_some(unused)}")
        lists = sorted(summary.list_keys.intersection(unused))
        if lists:
            cautions.append(
                f"{self.name}: the lists under {name_some(lists)} are not used. If they describe "
                "the nodes or edges, give them as node_feat, edge_attr or edge_weight."
            )
        return Layout(
            features=features,
            id_key=id_key,
            id_required=self.settings.id_column is not None,
            class_owner=class_owner,
            class_key=class_key,
            node_width=node_width,
            edge_width=edge_width,
            notes=notes,
            cautions=cautions,
        )

    def _describe_classes(self, key: str | None) -> str | None:
        """Say where the classes come from, if there are any."""
        return key and f"the key {key}"


def first_named(choices: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the name that stands for the first of the folded `choices` that any does."""
    by_folded = {fold_name(name): name for name in names}
    return next((by_folded[choice] for choice in choices if choice in by_folded), None)


def _summarise(conventions: Conventions, group: Group) -> Summary:
    summary = Summary()
    nodes: dict[int, list[tuple[int, ColumnValues]]] = {}
    edges: dict[int, list[tuple[int, ColumnValues]]] = {}
    for record, graph in group():
        record.check_size(graph.nodes, len(graph.edges))
        summary.keys.update(graph.data.keys())
        summary.list_keys.update(
            key for key, value in graph.data.items() if isinstance(value, list) and len(value) > 1
        )
        for tables, rows, columns in (
            (nodes, graph.nodes, graph.node_columns),
            (edges, len(graph.edges), graph.edge_columns),
        ):
            width = _matrix_width(columns) if conventions.has_matrices else 0
            tables.setdefault(width, []).append((rows, columns))
    summary.nodes = {width: TableSummary.of(graphs) for width, graphs in nodes.items()}
    summary.edges = {width: TableSummary.of(graphs) for width, graphs in edges.items()}
    return summary


def _matrix_width(columns: ColumnValues) -> int:
    return sum(map(str.isdecimal, columns))


def _usual(tables: dict[int, TableSummary]) -> tuple[int, TableSummary]:
    """Return the usual width of a matrix, and the summary of the graphs with that one or none.

    A graph of another width is the odd one out, and will be rejected.
    """
    width = max(sorted(tables.keys() - {0}), key=lambda width: tables[width].graphs, default=0)
    usual = tables.get(width, TableSummary())
    if width and 0 in tables:
        usual.add(tables[0])
    return width, usual


def _assemble(layout: Layout, directed: bool | None, group: Group) -> Part:
    records = (
        Record(record.file, record.line, layout.id_of(record, graph.data), graph)
        for record, graph in group()
    )
    return assemble(records, partial(_parse, layout), layout.features.contents, directed)


def _parse(layout: Layout, record: Record) -> ParsedGraph:
    graph: ListedGraph = record.content
    if graph.flaw:
        raise BadRecord(graph.flaw)
    record.check_size(graph.nodes, len(graph.edges))
    features = layout.features
    if layout.node_width and (features.node_labels or features.node_attributes):
        _check_shape("node_feat", graph.node_columns, graph.nodes, layout.node_width)
    if layout.edge_width and any(map(str.isdecimal, features.edge_labels + features.edge_weights)):
        _check_shape("edge_attr", graph.edge_columns, len(graph.edges), layout.edge_width)
    values = features.read(graph.node_columns, graph.nodes, graph.edge_columns, len(graph.edges))
    values.setdefault("directed", graph.directed)
    return ParsedGraph(graph.nodes, graph.edges, **values, class_name=_class_of(layout, graph))


def _check_shape(name: str, columns: ColumnValues, count: int, width: int) -> None:
    rows, found = len(columns.get("1", ())), _matrix_width(columns)
    if rows != count or (count and found != width):
        raise BadRecord(f"{name} is {rows:,} x {found}, where {count:,} x {width} was expected")


def _class_of(layout: Layout, graph: ListedGraph) -> str | None:
    if layout.class_key is None:
        return graph.class_name
    owners = {
        "graphs": graph.graph_columns,
        "nodes": graph.node_columns,
        "edges": graph.edge_columns,
    }
    columns = owners[layout.class_owner]
    if columns is None:
        return class_name(graph.data.get(layout.class_key))
    classes = set(filter(None, map(class_name, columns.get(layout.class_key, []))))
    if len(classes) > 1:
        raise BadRecord(f"its rows give it several classes: {', '.join(sorted(classes)[:3])}")
    return classes.pop() if classes else None
