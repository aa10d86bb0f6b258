"""Judging from a sample whether a column holds labels, real attributes, or neither.

Throughout, `comma` says whether a comma marks decimals, and `named` whether the columns have names
or are the numbered columns of a matrix.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphgram.readers.values import as_number, as_text, fold_name, is_missing

ColumnValues = Mapping[str, Sequence[Any]]
"""Values by the column's name. Columns with no names go by their numbers, from 1."""

LABEL_NAMES = (
    "label",
    "labels",
    "nodelabel",
    "nodelabels",
    "vlabel",
    "edgelabel",
    "edgelabels",
    "elabel",
)
_ID_NAMES = ("id", "name", "key", "index", "edgeid", "edgeidx")
_FEWEST_TO_SHOW_A_SERIAL_NUMBER = 10
_AROMATIC_BOND_ORDER = 1.5


def guess_node_columns(
    columns: ColumnValues, comma: bool, named: bool, has_labels: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the columns of labels and those of attributes.

    `has_labels` says that the settings have already named other columns as the labels.
    """
    numeric = tuple(name for name, values in columns.items() if is_numeric(values, comma))
    real = tuple(name for name in numeric if _has_any_fraction(columns[name], comma))
    if not named:  # The columns of one matrix are of one kind.
        if real or has_labels:
            return (), numeric
        return tuple(columns), ()
    labels = tuple(name for name in columns if fold_name(name) in LABEL_NAMES)
    if labels or has_labels:
        return labels, tuple(name for name in numeric if name not in labels)
    return tuple(name for name in columns if name not in real), real


def guess_edge_columns(columns: ColumnValues, comma: bool, named: bool) -> tuple[str, ...]:
    """Return the columns of edge labels."""
    categorical = tuple(
        name
        for name, values in columns.items()
        if fold_name(name) != "weight"
        and not _has_any_fraction(values, comma, besides=_AROMATIC_BOND_ORDER)
    )
    if not named:
        return categorical if len(categorical) == len(columns) else ()
    labels = tuple(name for name in columns if fold_name(name) in LABEL_NAMES)
    return labels or categorical


def is_identifier(name: str, graphs: Sequence[ColumnValues], comma: bool) -> bool:
    """Return whether the column only tells nodes or edges apart, as a serial number does."""
    if fold_name(name) in _ID_NAMES:
        return True
    columns = [graph[name] for graph in graphs if name in graph]
    if max(map(len, columns)) < _FEWEST_TO_SHOW_A_SERIAL_NUMBER:
        return False
    values = flatten(value for column in columns for value in column)
    if any(has_fraction(value, comma) for value in values):
        return False
    # Numeric labels can differ throughout a graph, as when they stand for the words of a title.
    if fold_name(name) in LABEL_NAMES and is_numeric(values, comma):
        return False
    return all(len(distinct(column)) == len(column) for column in columns)


def is_numeric(values: Sequence[Any], comma: bool) -> bool:
    """Return whether most values are numbers. One typo must not turn measurements into labels."""
    filled = [value for value in flatten(values) if not is_missing(value)]
    numbers = sum(as_number(value, comma) is not None for value in filled)
    return 2 * numbers > len(filled)


def has_fraction(value: Any, comma: bool) -> bool:
    number = as_number(value, comma)
    return isinstance(number, float) and math.isfinite(number) and not number.is_integer()


def _has_any_fraction(values: Sequence[Any], comma: bool, besides: float | None = None) -> bool:
    return any(
        has_fraction(value, comma) and as_number(value, comma) != besides
        for value in flatten(values)
    )


def flatten(values: Iterable[Any]) -> list[Any]:
    """Return the values, with each vector among them replaced by its elements."""
    flat: list[Any] = []
    for value in values:
        if isinstance(value, (list, tuple)):
            flat.extend(value)
        else:
            flat.append(value)
    return flat


def hashable(value: Any) -> Any:
    """Return the value in a form that can be the key of a dict."""
    if isinstance(value, list):
        return tuple(map(hashable, value))
    if value is None or isinstance(value, (str, int, float)):
        return value
    return as_text(value)


def distinct(values: Iterable[Any]) -> set[Any]:
    return set(map(hashable, values))
