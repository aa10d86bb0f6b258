"""Judging from a sample whether a column holds labels, real attributes, or neither."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphgram.readers.values import as_number, as_text, fold_name, is_missing

Columns = Mapping[str, Sequence[Any]]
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


def guess_node_columns(
    columns: Columns, comma: bool, named: bool, has_labels: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    numeric = tuple(name for name, values in columns.items() if is_numeric(values, comma))
    real = tuple(
        name for name in numeric if any(has_fraction(value, comma) for value in flat(columns[name]))
    )
    if not named:  # The columns of one matrix are of one kind.
        return ((), numeric) if real or has_labels else (tuple(columns), ())
    labels = tuple(name for name in columns if fold_name(name) in LABEL_NAMES)
    if labels or has_labels:
        return labels, tuple(name for name in numeric if name not in labels)
    return tuple(name for name in columns if name not in real), real


def guess_edge_columns(columns: Columns, comma: bool, named: bool) -> tuple[str, ...]:
    def is_real(values: Sequence[Any]) -> bool:  # 1.5 is the order of an aromatic bond.
        return any(
            has_fraction(value, comma) and as_number(value, comma) != 1.5 for value in flat(values)
        )

    categorical = tuple(
        name for name in columns if fold_name(name) != "weight" and not is_real(columns[name])
    )
    if not named:
        return categorical if len(categorical) == len(columns) else ()
    return tuple(name for name in columns if fold_name(name) in LABEL_NAMES) or categorical


def identifies(name: str, graphs: Sequence[Columns], comma: bool) -> bool:
    """Whether the column tells nodes or edges apart, as a serial number does, rather than describing them."""
    if fold_name(name) in _ID_NAMES:
        return True
    columns = [graph[name] for graph in graphs if name in graph]
    values = flat(value for column in columns for value in column)
    if max(map(len, columns)) < _FEWEST_TO_SHOW_A_SERIAL_NUMBER or any(
        has_fraction(v, comma) for v in values
    ):
        return False
    if fold_name(name) in LABEL_NAMES and is_numeric(
        values, comma
    ):  # Such as the words of a title.
        return False
    return all(len(distinct(column)) == len(column) for column in columns)


def is_numeric(values: Sequence[Any], comma: bool) -> bool:
    """By a majority, so that one mistyped number does not turn measurements into labels."""
    filled = [value for value in flat(values) if not is_missing(value)]
    return 2 * sum(as_number(value, comma) is not None for value in filled) > len(filled)


def has_fraction(value: Any, comma: bool) -> bool:
    number = as_number(value, comma)
    return isinstance(number, float) and math.isfinite(number) and not number.is_integer()


def flat(values: Iterable[Any]) -> list[Any]:
    return [
        part
        for value in values
        for part in (value if isinstance(value, list | tuple) else (value,))
    ]


def hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(hashable, value))
    return value if value is None or isinstance(value, str | int | float) else as_text(value)


def distinct(values: Iterable[Any]) -> set[Any]:
    return set(map(hashable, values))
