"""What every format provides, and the rules for ids and classes that all formats share."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from graphgram.graphs import Contents, DroppedEdges, Graphs
from graphgram.readers.settings import SourceSettings

# An exponent needs a decimal point, since 1E3 may as well be a well on a plate.
_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]*([eE][+-]?[0-9]{1,2})?|,0)?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}


class Reject(NamedTuple):
    """A record that gave no graph."""

    file: str
    line: int
    id: str
    reason: str


class Part(NamedTuple):
    """What a run of consecutive records gave: each is either a graph or a reject."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges
    lines: Sequence[int] = ()  # of each graph, where its id came from the file


class Source(Protocol):
    """One file or dataset. Opening it checks whatever can be checked without parsing every record."""

    description: ClassVar[str]
    column_settings: ClassVar[tuple[str, ...]]

    name: str
    digest: str  # of the content, however it is named or compressed
    reading: object  # JSON-like: whatever else decides which graphs come out
    contents: Contents
    has_own_ids: bool

    def __init__(self, path: Path, settings: SourceSettings) -> None: ...

    @staticmethod
    def recognises(path: Path) -> bool: ...

    def split(self, size: int) -> Iterator[Callable[[], Part]]:
        """Jobs that each parse `size` records. They can be pickled, and run anywhere in any order."""


def record_id(digest: str, number: int) -> str:
    """The id of a record that has no name of its own."""
    return f"{digest[:12]}:{number}"


def class_name(text: str) -> str | None:
    """One spelling for each class, so that 3 and 3.0 are the same. None for a missing class."""
    if text.casefold() in _MISSING:
        return None
    if _NUMBER.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text
