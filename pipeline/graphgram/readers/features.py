"""The columns that a source takes its labels and attributes from, and their values for a graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from graphgram.errors import name_some, suggest
from graphgram.graphs import Contents
from graphgram.readers.columns import (
    LABEL_NAMES,
    Columns,
    distinct,
    flat,
    guess_edge_columns,
    guess_node_columns,
    has_fraction,
    hashable,
    identifies,
    is_numeric,
)
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.records import BadRecord, Record
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.values import as_number, as_text, fold_name, has_decimal_commas, is_missing
from graphgram.support.arrays import Floats
from graphgram.support.hashing import label_code

SAMPLE_GRAPHS = 200

_TRUTHS = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Features:
    node_labels: tuple[str, ...]
    node_attributes: tuple[str, ...]
    edge_labels: tuple[str, ...]
    width: int  # Of the attributes, as a column may hold vectors.
    decimal_commas: bool
    whole: tuple[
        str, ...
    ]  # Label columns that were chosen only because they seemed to hold no fractions.
    sampled: (
        frozenset[str] | None
    )  # The node columns that the choice was among, unless the settings made it.
    notes: tuple[str, ...]

    @classmethod
    def choose(
        cls,
        nodes: Sequence[Columns],
        edges: Sequence[Columns],
        settings: SourceSettings,
        where: str,
        named: bool,
        never: Sequence[str] = (),
    ) -> "Features":
        """From the columns of each of a few graphs. Only the settings can pick those in `never`."""
        node_values, edge_values = _pooled(nodes), _pooled(edges)
        given = {
            key: _find(key, wanted, edge_values if key == "edge_labels" else node_values, where)
            for key, wanted in settings.given(
                "node_labels", "node_attributes", "edge_labels"
            ).items()
        }
        comma = has_decimal_commas(
            [*node_values.values(), *edge_values.values()], settings.decimal, where
        )
        taken = [*given.get("node_labels", ()), *given.get("node_attributes", ())]
        free = {
            name: values for name, values in node_values.items() if name not in (*taken, *never)
        }
        on_edges = edge_values
        if named:
            free = {
                name: values for name, values in free.items() if not identifies(name, nodes, comma)
            }
            on_edges = {
                name: values
                for name, values in on_edges.items()
                if not identifies(name, edges, comma)
            }
        labels, attributes = guess_node_columns(free, comma, named, bool(given.get("node_labels")))
        guessed = {"node_labels": labels, "node_attributes": attributes}
        chosen = guessed | {"edge_labels": guess_edge_columns(on_edges, comma, named)} | given

        notes = [
            f"{key.replace('_', ' ')} from {_listed(names)}"
            for key, names in chosen.items()
            if names
        ]
        used = {
            "node": (*chosen["node_labels"], *chosen["node_attributes"]),
            "edge": chosen["edge_labels"],
        }
        for what, values in (("node", node_values), ("edge", edge_values)):
            if unused := [name for name in values if name not in used[what]]:
                notes.append(f"not used: {what} {_listed(unused)}")
        by_value = (
            ()
            if "node_labels" in given
            else (name for name in labels if fold_name(name) not in LABEL_NAMES)
        )
        return cls(
            node_labels=tuple(sorted(chosen["node_labels"], key=fold_name))
            if named
            else chosen["node_labels"],
            node_attributes=chosen["node_attributes"],
            edge_labels=tuple(sorted(chosen["edge_labels"], key=fold_name))
            if named
            else chosen["edge_labels"],
            width=sum(_width(node_values[name]) for name in chosen["node_attributes"]),
            decimal_commas=comma,
            whole=tuple(name for name in by_value if is_numeric(node_values[name], comma)),
            sampled=None if "node_labels" in given or not named else frozenset(node_values),
            notes=tuple(notes),
        )

    @property
    def contents(self) -> Contents:
        return Contents(bool(self.node_labels), self.width, bool(self.edge_labels))

    @property
    def columns(self) -> dict[str, list[str]]:
        return {key: list(getattr(self, key)) for key in FEATURE_SETTINGS}

    def read(
        self, record: Record, nodes: Columns, node_count: int, edges: Columns, edge_count: int
    ) -> dict[str, Any]:
        """One graph's labels and attributes, as `Parsed` takes them."""
        for name in (
            nodes.keys() - self.sampled if self.sampled is not None and not self.node_labels else ()
        ):
            if fold_name(name) in LABEL_NAMES and any(map(as_text, nodes[name])):
                raise record.damaged(
                    f"its nodes have a {name}, which those of the first graphs lack. Give every graph labels, "
                    "or set source.node_labels to [] to do without."
                )
        for name in self.whole:
            if odd := [
                value
                for value in distinct(nodes.get(name, ()))
                if has_fraction(value, self.decimal_commas)
            ]:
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
        rows = zip(
            *(map(hashable, columns.get(name, [None] * count)) for name in names), strict=True
        )
        return [_code(row, self.decimal_commas) for row in rows]

    def _vectors(self, columns: Columns, count: int) -> Floats:
        rows = zip(
            *(columns.get(name, [None] * count) for name in self.node_attributes), strict=True
        )
        vectors = [[self._real(value) for value in flat(row)] for row in rows]
        if any(len(vector) != self.width for vector in vectors):
            raise BadRecord(f"a node does not have the {self.width} attributes that others have")
        return np.array(vectors, float)

    def _real(self, value: Any) -> float:
        number = as_number(value, self.decimal_commas)
        if number is None and not is_missing(value):
            raise BadRecord(f"the node attribute {value!r:.60} is not a number")
        return math.nan if number is None or abs(number) > 1e308 else number


def _find(key: str, wanted: Sequence[str], columns: Columns, where: str) -> tuple[str, ...]:
    by_folded = {fold_name(name): name for name in columns}
    for name in wanted:
        if name not in columns and fold_name(name) not in by_folded:
            advice = (
                suggest(name, columns) if columns else f"There are none, so remove source.{key}."
            )
            raise UnmetSettingError(
                f"{where}: source.{key} names '{name}', but there is no such column. {advice}", key
            )
    return tuple(name if name in columns else by_folded[fold_name(name)] for name in wanted)


def _pooled(graphs: Sequence[Columns]) -> dict[str, list[Any]]:
    """Each column's values over all the graphs, less the columns that are blank."""
    pooled: dict[str, list[Any]] = {}
    for graph in graphs:
        for name, values in graph.items():
            pooled.setdefault(name, []).extend(value for value in values if as_text(value))
    return {name: values for name, values in pooled.items() if values}


@lru_cache(maxsize=1 << 16)
def _code(row: tuple[Any, ...], comma: bool) -> int:
    """A blank cell is a label like any other."""
    plain = []
    for value in flat(row):
        number, text = as_number(value, comma), as_text(value)
        plain.append(_TRUTHS.get(text.lower(), text) if number is None else number)
    return label_code(plain)


def _width(values: Sequence[Any]) -> int:
    return len(flat(values[:1]))


def _listed(names: Sequence[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {name_some(names, most=12)}"
