"""The columns that a source takes its labels and attributes from, and their values for a graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from graphgram.errors import name_some, suggest
from graphgram.graphs import Contents
from graphgram.readers.columns import (
    LABEL_NAMES,
    ColumnValues,
    distinct,
    flatten,
    guess_edge_columns,
    guess_node_columns,
    has_fraction,
    hashable,
    is_identifier,
    is_numeric,
)
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.records import BadRecord, Record
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.values import as_number, as_text, fold_name, has_decimal_commas, is_missing
from graphgram.support.arrays import Floats
from graphgram.support.hashing import label_code

SAMPLE_GRAPHS = 200

_BOOLEANS = {"false": 0, "true": 1}


@dataclass(frozen=True)
class FeatureColumns:
    """The columns that hold a source's labels and attributes."""

    node_labels: tuple[str, ...]
    node_attributes: tuple[str, ...]
    edge_labels: tuple[str, ...]
    width: int
    """The number of attributes of a node. One column may hold a vector of them."""
    decimal_commas: bool
    presumed_whole: tuple[str, ...]
    """Label columns that were chosen only because they seemed to hold no fractions."""
    sampled: frozenset[str] | None
    """The node columns that labels were chosen among, or None if they were not chosen by name."""
    notes: tuple[str, ...]

    @classmethod
    def choose(
        cls,
        nodes: Sequence[ColumnValues],
        edges: Sequence[ColumnValues],
        settings: SourceSettings,
        where: str,
        named: bool,
        never: Sequence[str] = (),
    ) -> Self:
        """Take the columns that the settings name, and guess the rest from a few graphs.

        `nodes` and `edges` hold each sampled graph's columns. `named` says whether those have
        names, or are the numbered columns of a matrix. The node columns in `never` are not guessed,
        though the settings can name them. `where` names the source in messages.
        """
        node_values = _pooled(nodes)
        edge_values = _pooled(edges)
        given = {}
        for setting, wanted in settings.given(*FEATURE_SETTINGS).items():
            available = edge_values if setting == "edge_labels" else node_values
            given[setting] = _find_columns(setting, wanted, available, where)
        all_values = [*node_values.values(), *edge_values.values()]
        comma = has_decimal_commas(all_values, settings.decimal, where)

        taken = {*given.get("node_labels", ()), *given.get("node_attributes", ()), *never}
        node_choices = {name: values for name, values in node_values.items() if name not in taken}
        edge_choices = edge_values
        if named:
            node_choices = _without_identifiers(node_choices, nodes, comma)
            edge_choices = _without_identifiers(edge_choices, edges, comma)
        has_labels = bool(given.get("node_labels"))
        guessed_labels, guessed_attributes = guess_node_columns(
            node_choices, comma, named, has_labels
        )
        chosen = {
            "node_labels": guessed_labels,
            "node_attributes": guessed_attributes,
            "edge_labels": guess_edge_columns(edge_choices, comma, named),
        } | given

        node_labels = chosen["node_labels"]
        edge_labels = chosen["edge_labels"]
        if named:  # A label must not depend on the order of the columns.
            node_labels = tuple(sorted(node_labels, key=fold_name))
            edge_labels = tuple(sorted(edge_labels, key=fold_name))
        presumed_whole: tuple[str, ...] = ()
        sampled = None
        if "node_labels" not in given:
            presumed_whole = tuple(
                name
                for name in guessed_labels
                if fold_name(name) not in LABEL_NAMES and is_numeric(node_values[name], comma)
            )
            sampled = frozenset(node_values) if named else None
        return cls(
            node_labels=node_labels,
            node_attributes=chosen["node_attributes"],
            edge_labels=edge_labels,
            width=sum(len(flatten(node_values[name][:1])) for name in chosen["node_attributes"]),
            decimal_commas=comma,
            presumed_whole=presumed_whole,
            sampled=sampled,
            notes=_notes(chosen, node_values, edge_values),
        )

    @property
    def contents(self) -> Contents:
        return Contents(bool(self.node_labels), self.width, bool(self.edge_labels))

    @property
    def by_setting(self) -> dict[str, list[str]]:
        """Return the columns as the settings that would pick them again."""
        return {key: list(getattr(self, key)) for key in FEATURE_SETTINGS}

    def read(
        self,
        record: Record,
        nodes: ColumnValues,
        node_count: int,
        edges: ColumnValues,
        edge_count: int,
    ) -> dict[str, Any]:
        """Return one graph's labels and attributes, as keyword arguments for `ParsedGraph`."""
        self._check_guess(record, nodes)
        return {
            "node_labels": self._codes(nodes, self.node_labels, node_count),
            "node_attributes": self._vectors(nodes, node_count) if self.width else None,
            "edge_labels": self._codes(edges, self.edge_labels, edge_count),
        }

    def _check_guess(self, record: Record, nodes: ColumnValues) -> None:
        """Raise if this graph shows that the sample was misleading."""
        if self.sampled is not None and not self.node_labels:
            for name in nodes.keys() - self.sampled:
                if fold_name(name) in LABEL_NAMES and any(map(as_text, nodes[name])):
                    raise record.damaged(
                        f"its nodes have a {name}, which those of the first graphs lack. Give "
                        "every graph labels, or set source.node_labels to [] to do without."
                    )
        for name in self.presumed_whole:
            for value in distinct(nodes.get(name, ())):
                if has_fraction(value, self.decimal_commas):
                    raise record.damaged(
                        f"node column {name} holds {value}, but was taken for labels, since it had "
                        "only whole numbers in the first graphs. Say what it is, with "
                        "source.node_labels and source.node_attributes."
                    )

    def _codes(self, columns: ColumnValues, names: Sequence[str], count: int) -> list[int]:
        chosen = [map(hashable, columns.get(name, [None] * count)) for name in names]
        return [_code(row, self.decimal_commas) for row in zip(*chosen, strict=True)]

    def _vectors(self, columns: ColumnValues, count: int) -> Floats:
        chosen = [columns.get(name, [None] * count) for name in self.node_attributes]
        rows = zip(*chosen, strict=True)
        vectors = [[self._real(value) for value in flatten(row)] for row in rows]
        if any(len(vector) != self.width for vector in vectors):
            raise BadRecord(f"a node does not have the {self.width} attributes that others have")
        return np.array(vectors, float)

    def _real(self, value: Any) -> float:
        number = as_number(value, self.decimal_commas)
        if number is None and not is_missing(value):
            raise BadRecord(f"the node attribute {value!r:.60} is not a number")
        return math.nan if number is None or abs(number) > 1e308 else number


def _find_columns(
    setting: str, wanted: Sequence[str], columns: ColumnValues, where: str
) -> tuple[str, ...]:
    """Return the columns that a setting names, spelled as the source spells them."""
    by_folded = {fold_name(name): name for name in columns}
    for name in wanted:
        if fold_name(name) in by_folded:
            continue
        if columns:
            advice = suggest(name, columns)
        else:
            advice = f"There are none, so remove source.{setting}."
        raise UnmetSettingError(
            f"{where}: source.{setting} names '{name}', but there is no such column. {advice}",
            setting,
        )
    return tuple(name if name in columns else by_folded[fold_name(name)] for name in wanted)


def _pooled(graphs: Sequence[ColumnValues]) -> dict[str, list[Any]]:
    """Return each column's values over all the graphs, leaving out the columns that are blank."""
    pooled: dict[str, list[Any]] = {}
    for graph in graphs:
        for name, values in graph.items():
            pooled.setdefault(name, []).extend(value for value in values if as_text(value))
    return {name: values for name, values in pooled.items() if values}


def _without_identifiers(
    pooled: dict[str, list[Any]], graphs: Sequence[ColumnValues], comma: bool
) -> dict[str, list[Any]]:
    return {name: pooled[name] for name in pooled if not is_identifier(name, graphs, comma)}


@lru_cache(maxsize=1 << 16)
def _code(row: tuple[Any, ...], comma: bool) -> int:
    """Return the code of the label that these cells make. A blank is a label like any other."""
    plain = []
    for value in flatten(row):
        number = as_number(value, comma)
        text = as_text(value)
        plain.append(_BOOLEANS.get(text.lower(), text) if number is None else number)
    return label_code(plain)


def _notes(
    chosen: dict[str, tuple[str, ...]], node_values: ColumnValues, edge_values: ColumnValues
) -> tuple[str, ...]:
    notes = [
        f"{setting.replace('_', ' ')} from {name_columns(names, most=12)}"
        for setting, names in chosen.items()
        if names
    ]
    used_of_nodes = chosen["node_labels"] + chosen["node_attributes"]
    unused = {
        "node": [name for name in node_values if name not in used_of_nodes],
        "edge": [name for name in edge_values if name not in chosen["edge_labels"]],
    }
    for owner, names in unused.items():
        if names:
            notes.append(f"not used: {owner} {name_columns(names, most=12)}")
    return tuple(notes)


def name_columns(names: Sequence[str], most: int = 5) -> str:
    """Return a phrase such as "column a" or "columns a, b and 3 more"."""
    noun = "columns" if len(names) > 1 else "column"
    return f"{noun} {name_some(names, most)}"
