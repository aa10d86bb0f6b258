"""What one cell of a node or an edge could be, before it is known what its column is."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from graphgram.readers.node_names import is_numbering
from graphgram.readers.values import DecimalSign, as_number, as_text, decimal_sign, is_missing

Reading = Literal["text", "missing", "whole", "aromatic", "fraction"]
"""`missing` is text such as NaN, and `aromatic` is 1.5, the one bond order with a fraction."""

DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
"""The words in Gephi's column `Type`, and whether each makes an edge directed."""
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_WITH_UNIT = re.compile(r"[^\w\s]{0,2} ?\d[\d\s.,']*\D{0,4}")
_SEPARATORS = re.compile(r"\s*[,;|]\s*|\s+")
_VECTOR = re.compile(r"[\[(].*[\])]|[+.\d-].*[\s,;|].*", re.DOTALL)


class CellKind(NamedTuple):
    """All that matters of a cell in choosing what its column is."""

    with_point: Reading  # How it reads if a point marks decimals.
    with_comma: Reading
    width: int = 1  # How many values it holds.
    sign: DecimalSign = None
    is_numbering: bool = False
    is_direction: bool = False
    is_flag: bool = False
    is_figure: bool = False  # Whether it is a number, perhaps with a unit, as $2.50 and 3 ms are.

    def reading(self, comma: bool) -> Reading:
        return self.with_comma if comma else self.with_point


def kind_of(value: Any) -> CellKind:
    if not isinstance(value, str | tuple):
        reading = _reading(value, comma=False)
        return CellKind(reading, reading, is_numbering=True, is_flag=value in (0, 1))
    is_single = isinstance(value, str) and as_number(value, comma=True) is not None
    vector = [value] if is_single else as_vector(value)
    if isinstance(value, tuple) or vector != [value]:
        readings = {_reading(part, comma=False) for part in vector}
        order: tuple[Reading, ...] = ("text", "fraction", "aromatic", "whole")
        reading = next((first for first in order if first in readings), "missing")
        return CellKind(reading, reading, len(vector))
    return CellKind(
        _reading(value, comma=False),
        _reading(value, comma=True),
        sign=decimal_sign(value),
        is_numbering=is_numbering(value),
        is_direction=value.strip().casefold() in DIRECTIONS,
        is_flag=value.strip().casefold() in FLAGS,
        is_figure=_WITH_UNIT.fullmatch(value.strip()) is not None,
    )


def as_vector(value: Any) -> list[Any]:
    """Return the values in a list, or in text such as "0.5, 1.5" or "[1 0]". Else it is one."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str) and _VECTOR.fullmatch(value.strip()):
        parts = _SEPARATORS.split(value.strip().strip("[]()").strip(", \n"))
        if all(part and (as_number(part) is not None or is_missing(part)) for part in parts):
            return parts
    return [value]


def _reading(value: Any, comma: bool) -> Reading:
    number = as_number(value, comma)
    if number is None:
        return "missing" if is_missing(value) else "text"
    if isinstance(number, int) or number.is_integer():
        return "whole"
    if not math.isfinite(number):
        return "missing"
    return "aromatic" if number == 1.5 else "fraction"


def flatten(values: Iterable[Any]) -> list[Any]:
    """Return the values, with each list among them replaced by its elements."""
    flat: list[Any] = []
    for value in values:
        if isinstance(value, (list, tuple)):
            flat.extend(value)
        else:
            flat.append(value)
    return flat


def hashable(value: Any) -> Any:
    """Return the value in a form that can be the key of a dict."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(hashable, value))
    number = as_number(value)
    return as_text(value) if number is None else number
