"""Which columns of the nodes and edges are labels, and which are real attributes, judged from a sample."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from graphgram.arrays import Floats
from graphgram.errors import InputError, name_some, suggest
from graphgram.graphs import Contents
from graphgram.hashing import label_code
from graphgram.readers.records import BadRecord, Record
from graphgram.readers.settings import SourceSettings
from graphgram.readers.values import as_number, as_text, fold, has_decimal_commas, is_missing

SAMPLE_GRAPHS = 200

Columns = Mapping[str, Sequence[Any]]
"""Values by the column's name. Columns with no names go by their numbers, from 1."""

_LABEL_NAMES = ("label", "labels", "nodelabel", "nodelabels", "vlabel", "edgelabel", "edgelabels", "elabel")
_NEVER_LABELS = ("id", "name", "weight", "key")
_FEWEST_TO_SHOW_A_SERIAL_NUMBER = 10


@dataclass(frozen=True)
class Features:
    node_labels: tuple[str, ...]
    node_attributes: tuple[str, ...]
    edge_labels: tuple[str, ...]
    width: int  # Of the attributes, as a column may hold vectors.
    decimal_commas: bool
    whole: tuple[str, ...]  # Label columns that were chosen only because they seemed to hold no fractions.
    notes: tuple[str, ...] = field(repr=False)

    @classmethod
    def choose(
        cls, nodes: Sequence[Columns], edges: Sequence[Columns], settings: SourceSettings, where: str, named: bool
    ) -> "Features":
        """From the nodes' and the edges' columns of each of a few graphs."""
        node_values, edge_values = _pooled(nodes), _pooled(edges)
        given = {
            key: _find(key, wanted, edge_values if key == "edge_labels" else node_values, where)
            for key, wanted in settings.given("node_labels", "node_attributes", "edge_labels").items()
        }
        comma = has_decimal_commas([*node_values.values(), *edge_values.values()], settings.decimal, where)
        taken = [*given.get("node_labels", ()), *given.get("node_attributes", ())]
        free = {name: values for name, values in node_values.items() if name not in taken}
        if named:
            free = {name: values for name, values in free.items() if not _names_nodes(name, nodes, comma)}
        labels, attributes = _guess_node_columns(free, comma, named, bool(given.get("node_labels")))
        guessed = {"node_labels": labels, "node_attributes": attributes}
        chosen = guessed | {"edge_labels": _guess_edge_columns(edge_values, comma, named)} | given

        notes = [f"{key.replace('_', ' ')} from {_listed(names)}" for key, names in chosen.items() if names]
        used = {"node": (*chosen["node_labels"], *chosen["node_attributes"]), "edge": chosen["edge_labels"]}
        for what, values in (("node", node_values), ("edge", edge_values)):
            if unused := [name for name in values if name not in used[what]]:
                notes.append(f"not used: {what} {_listed(unused)}")
        by_value = () if "node_labels" in given else (name for name in labels if fold(name) not in _LABEL_NAMES)
        return cls(
            node_labels=chosen["node_labels"],
            node_attributes=chosen["node_attributes"],
            edge_labels=chosen["edge_labels"],
            width=sum(_width(node_values[name]) for name in chosen["node_attributes"]),
            decimal_commas=comma,
            whole=tuple(name for name in by_value if _is_numeric(node_values[name], comma)),
            notes=tuple(notes),
        )

    @property
    def contents(self) -> Contents:
        return Contents(bool(self.node_labels), self.width, bool(self.edge_labels))

    def read(self, record: Record, nodes: Columns, node_count: int, edges: Columns, edge_count: int) -> dict[str, Any]:
        """One graph's labels and attributes, as `Parsed` takes them."""
        for name in self.whole:
            if odd := [value for value in _distinct(nodes.get(name, ())) if _has_fraction(value, self.decimal_commas)]:
                raise record.damaged(
                    f"node column {name} holds {odd[0]}, but was taken for labels, since it had only whole numbers "
                    "in the first graphs. Say what it is, with source.node_labels and source.node_attributes."
                )
        return {
            "node_labels": self._codes(nodes, self.node_labels, node_count),
            "node_attributes": self._vectors(nodes, node_count) if self.width else None,
            "edge_labels": self._codes(edges, self.edge_labels, edge_count),
        }

    def _codes(self, columns: Columns, names: Sequence[str], count: int) -> list[int]:
        rows = zip(*(map(_hashable, columns.get(name, [None] * count)) for name in names), strict=True)
        return [_code(row, self.decimal_commas) for row in rows]

    def _vectors(self, columns: Columns, count: int) -> Floats:
        rows = zip(*(columns.get(name, [None] * count) for name in self.node_attributes), strict=True)
        vectors = [[self._real(value) for value in _flat(row)] for row in rows]
        if any(len(vector) != self.width for vector in vectors):
            raise BadRecord(f"a node does not have the {self.width} attributes that others have")
        return np.array(vectors, float)

    def _real(self, value: Any) -> float:
        number = as_number(value, self.decimal_commas)
        if number is None and not is_missing(value):
            raise BadRecord(f"the node attribute {value!r:.60} is not a number")
        return math.nan if number is None or abs(number) > 1e308 else number


def _guess_node_columns(
    columns: Columns, comma: bool, named: bool, has_labels: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    numeric = tuple(name for name, values in columns.items() if _is_numeric(values, comma))
    real = tuple(name for name in numeric if any(_has_fraction(value, comma) for value in _flat(columns[name])))
    if not named:  # The columns of one matrix are of one kind.
        return ((), numeric) if real or has_labels else (tuple(columns), ())
    labels = tuple(name for name in columns if fold(name) in _LABEL_NAMES)
    if labels or has_labels:
        return labels, tuple(name for name in numeric if name not in labels)
    return tuple(name for name in columns if name not in real), real


def _guess_edge_columns(columns: Columns, comma: bool, named: bool) -> tuple[str, ...]:
    def is_real(values: Sequence[Any]) -> bool:  # 1.5 is the order of an aromatic bond.
        return any(_has_fraction(value, comma) and as_number(value, comma) != 1.5 for value in _flat(values))

    categorical = tuple(name for name in columns if fold(name) not in _NEVER_LABELS and not is_real(columns[name]))
    if not named:
        return categorical if len(categorical) == len(columns) else ()
    return tuple(name for name in columns if fold(name) in _LABEL_NAMES) or categorical


def _names_nodes(name: str, graphs: Sequence[Columns], comma: bool) -> bool:
    """Whether the column tells nodes apart, as a serial number does, rather than describing them."""
    if fold(name) in _LABEL_NAMES or fold(name) in ("id", "name"):
        return fold(name) not in _LABEL_NAMES
    columns = [graph[name] for graph in graphs if name in graph]
    if max(map(len, columns)) < _FEWEST_TO_SHOW_A_SERIAL_NUMBER:
        return False
    distinct = all(len(_distinct(column)) == len(column) for column in columns)
    return distinct and not any(_has_fraction(value, comma) for column in columns for value in _flat(column))


def _find(key: str, wanted: Sequence[str], columns: Columns, where: str) -> tuple[str, ...]:
    by_folded = {fold(name): name for name in columns}
    for name in wanted:
        if name not in columns and fold(name) not in by_folded:
            advice = suggest(name, columns) if columns else f"There are none, so remove source.{key}."
            raise InputError(f"{where}: source.{key} names '{name}', but there is no such column. {advice}")
    return tuple(name if name in columns else by_folded[fold(name)] for name in wanted)


def _pooled(graphs: Sequence[Columns]) -> dict[str, list[Any]]:
    """Each column's values over all the graphs, less the columns that are blank."""
    pooled: dict[str, list[Any]] = {}
    for graph in graphs:
        for name, values in graph.items():
            pooled.setdefault(name, []).extend(value for value in values if as_text(value))
    return {name: values for name, values in pooled.items() if values}


def _is_numeric(values: Sequence[Any], comma: bool) -> bool:
    """By a majority, so that one mistyped number does not turn measurements into labels."""
    filled = [value for value in _flat(values) if not is_missing(value)]
    return 2 * sum(as_number(value, comma) is not None for value in filled) > len(filled)


def _has_fraction(value: Any, comma: bool) -> bool:
    number = as_number(value, comma)
    return isinstance(number, float) and math.isfinite(number) and not number.is_integer()


@lru_cache(maxsize=1 << 16)
def _code(row: tuple[Any, ...], comma: bool) -> int:
    """A blank cell is a label like any other."""
    numbers = [(as_number(value, comma), value) for value in _flat(row)]
    plain = [value if isinstance(value, str) and number is None else number for number, value in numbers]
    return label_code([value.strip() if isinstance(value, str) else "" if value is None else value for value in plain])


def _flat(values: Iterable[Any]) -> list[Any]:
    return [part for value in values for part in (value if isinstance(value, list | tuple) else (value,))]


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return value if value is None or isinstance(value, str | int | float) else as_text(value)


def _distinct(values: Iterable[Any]) -> set[Any]:
    return set(map(_hashable, values))


def _width(values: Sequence[Any]) -> int:
    return len(_flat(values[:1]))


def _listed(names: Sequence[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {name_some(names, most=12)}"
