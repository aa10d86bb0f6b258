"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from graphgram.graphs import Contents, DroppedEdges, Graphs
from graphgram.readers.files import File
from graphgram.readers.settings import Format, SourceSettings
from graphgram.support.hashing import digest


class Reject(NamedTuple):
    """A record that gave no graph."""

    file: str
    line: int
    id: str
    reason: str


class Cells(NamedTuple):
    """What a record holds besides its graph and its id, by column."""

    line: int
    id: str
    content: dict[str, Any]


class Part(NamedTuple):
    """What a run of consecutive records gave: each is either a graph or a reject."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges
    places: Sequence[tuple[str, int]] = ()  # The file and line of each graph.

    def reject(self, position: int, reason: str) -> Reject:
        file, line = self.places[position]
        return Reject(file, line, self.graphs.ids[position], reason)


Job = Callable[[], Part]


class Source(ABC):
    """One file or dataset. Opening it checks whatever can be checked without parsing every record."""

    format: ClassVar[Format]
    description: ClassVar[str]
    settings_used: ClassVar[tuple[str, ...]] = ()
    fills_folder: ClassVar[bool] = False  # Whether the other files in its folder are by-products.

    files: Sequence[File]
    ignored: Sequence[File] = ()  # Its own, but of no use here.
    contents: Contents
    has_own_ids = False
    reading: object = (
        None  # JSON-like: whatever else the format found that decides which graphs come out.
    )

    def __init__(self, file: File, settings: SourceSettings) -> None:
        self.files, self.name, self.settings = [file], str(file), settings
        self.notes: list[str] = []  # What was chosen, changed or not used.
        self.columns: dict[
            str, list[str]
        ] = {}  # Those of the labels and attributes, by setting, if there is a choice.

    @classmethod
    @abstractmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool: ...

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(file, settings) for file in files]

    @abstractmethod
    def split(self, size: int) -> Iterator[Job]:
        """Jobs that each parse up to `size` records. They can be pickled, and need no access to the files."""

    def other_columns(self) -> Iterator[Cells]:
        return iter(())

    @cached_property
    def digest(self) -> str:
        """Of the content, however it is named or compressed."""
        digests = [file.digest() for file in self.files]
        return digests[0] if len(digests) == 1 else digest(digests)
