"""What a cell or JSON value means: the rules for numbers, ids and classes in every format."""

import math
import re
from decimal import Decimal
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from graphgram.readers import limits

DecimalMark = Literal["auto", "point", "comma"]
DecimalSign = Literal["point", "comma", "either"] | None

# An exponent needs a decimal point, since 1E3 may as well be a well on a plate.
_CLASS_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]*([eE][+-]?[0-9]{1,2})?)?")
_WITH_POINT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WITH_COMMA = re.compile(r"[+-]?([0-9]*|[0-9]{1,3}(\.[0-9]{3})+),[0-9]+([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")
_DOTTED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}( [0-9]{3})+,[0-9]+")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_MOST_WHOLE_DIGITS = 40
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_NOT_FINITE = {"inf", "-inf", "+inf", "infinity", "-infinity"}


def fold_name(name: str) -> str:
    """Return a name in a form that ignores case, spaces, hyphens and underscores."""
    return "".join(re.sub("[_-]", " ", name).casefold().split())


GENERATED_ID = r"^[0-9a-f]{12}:\d+$"
"""Matches what `record_id` returns."""


def record_id(digest: str, number: int) -> str:
    """Return the id of a record that has no name of its own."""
    return f"{digest[:12]}:{number}"


def as_text(value: Any) -> str:
    """Return a value from a typed file as it would stand in a table."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return str(value)


def is_missing(value: Any) -> bool:
    return as_text(value).casefold() in MISSING


def class_name(value: Any) -> str | None:
    """Return the class that a value stands for, or None if it is missing.

    Each class has one spelling, so that 3 and 3.0 are the same. Several values make one class.
    """
    if isinstance(value, list | tuple):
        names = [class_name(part) for part in value]
        return ", ".join(name or "" for name in names) if any(names) else None
    text = as_text(value)
    if is_missing(text):
        return None
    if _WITH_COMMA.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        text = text.replace(".", "").replace(",", ".")
    if _CLASS_NUMBER.fullmatch(text):
        number = Decimal(text)
        if number == int(number):
            return str(int(number))
    return text


def is_measurement(name: str) -> bool:
    """Return whether a class, or a part of it, is a number with a fraction."""
    return any("." in part and _WITH_POINT.fullmatch(part) for part in name.split(", "))


def as_number(value: Any, comma: bool = False) -> int | float | None:
    """Return the value as a number, or None if it is not one. `comma` marks decimals if true."""
    if not isinstance(value, str):
        if isinstance(value, (int, float)):
            return value
        return float(value) if isinstance(value, Decimal) else None
    if not value.isascii():
        value = normalize("NFKC", value).replace("\N{MINUS SIGN}", "-")
    text = value.strip()
    if comma and _SPACED_THOUSANDS.fullmatch(text):
        text = text.replace(" ", "")
    if comma and (_WITH_COMMA.fullmatch(text) or _DOTTED_THOUSANDS.fullmatch(text)):
        text = text.replace(".", "").replace(",", ".")
    elif _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    if _WITH_POINT.fullmatch(text):
        is_whole = len(text) <= _MOST_WHOLE_DIGITS and text.lstrip("+-").isdecimal()
        return int(text) if is_whole else float(text)
    return math.inf if text.casefold() in _NOT_FINITE else None


def decimal_sign(cell: str) -> DecimalSign:
    """Return what a cell shows about the mark for decimals. 1,234 could have either."""
    text = cell.strip()
    if "," in text and _WITH_COMMA.fullmatch(text):
        return "either" if _THOUSANDS.fullmatch(text) else "comma"
    if "." in text and not _DOTTED_THOUSANDS.fullmatch(text) and as_number(text):
        return "point"
    return None


def nests_too_deeply(text: str) -> bool:
    if text.count("[") + text.count("{") <= limits.DEEPEST_NESTING:
        return False
    # Setting this bit turns [ into { and ] into }.
    marks = np.frombuffer(_STRING.sub("", text).encode(errors="replace"), np.uint8) | 0x20
    steps = (marks == ord("{")).view(np.int8) - (marks == ord("}")).view(np.int8)
    depth = steps[steps != 0].cumsum(dtype=np.int32).max(initial=0)
    return bool(depth > limits.DEEPEST_NESTING)
