"""The interface that every format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from graphgram.graphs import Contents
from graphgram.readers.files import File
from graphgram.readers.parts import Job
from graphgram.readers.settings import Format, SourceSettings
from graphgram.support.executors import Executor
from graphgram.support.hashing import digest


class OtherCells(NamedTuple):
    """What a record holds besides its graph and its id, by column."""

    line: int
    id: str
    content: dict[str, Any]


class Source(ABC):
    """One file or dataset.

    Opening it checks whatever can be checked without parsing it all. `survey` then settles
    whatever depends on every record, and must come before `split`.
    """

    format: ClassVar[Format]
    description: ClassVar[str]
    """The format in words, for messages."""
    settings_used: ClassVar[tuple[str, ...]] = ()
    """The settings that pick columns in this format."""
    fills_folder: ClassVar[bool] = False
    """Whether the other files in its folder are by-products, and not further sources."""
    is_last_resort: ClassVar[bool] = False
    """Whether such a file, in a folder with other sources, is more likely a by-product."""
    declares_direction: ClassVar[bool] = False
    """Whether the format says if its edges are directed."""
    keeps_copies: ClassVar[bool] = False
    """Whether equal graphs under one id are different records, as a molecule's poses are."""

    files: Sequence[File]
    ignored: Sequence[File] = ()
    """Files that belong to it, but hold nothing that is read."""
    further_files: Sequence[File] = ()
    """Files that are read, but are no part of `digest`, since released stores do not count them."""
    contents: Contents
    has_structures = False
    """Whether its graphs are molecules that come with their structures."""
    has_own_ids = False
    """Whether its ids come from the files, and so may repeat."""
    reading: object = None
    """Whatever else the format found that decides which graphs come out, as a JSON-like value.

    It is hashed into `Sources.key`, so changing its shape makes existing stores read again.
    """

    def __init__(self, file: File, settings: SourceSettings) -> None:
        self.files = [file]
        self.name = str(file)
        self.settings = settings
        # What was chosen, changed or not used, in words for the user.
        self.notes: list[str] = []
        # What was read and then not used, or was used in a way that needs a second look.
        self.cautions: list[str] = []
        # The columns of labels and attributes, by setting, in formats that offer a choice.
        self.columns: dict[str, list[str]] = {}

    @classmethod
    @abstractmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        """Return whether the file's name or first lines show it to be in this format."""

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Return the sources that these files make. By default each file is one."""
        return [cls(file, settings) for file in files]

    @classmethod
    def takes_any_file(cls, settings: SourceSettings) -> bool:
        """Return whether it is given the named files that it does not recognise."""
        return settings.format == cls.format and not cls.fills_folder

    def survey(self, executor: Executor, known: str | None = None) -> str:
        """Look through all the records, unless `known` is what an earlier call returned."""
        return ""

    @abstractmethod
    def split(self, size: int) -> Iterator[Job]:
        """Yield jobs that each parse up to `size` records."""

    def other_columns(self) -> Iterator[OtherCells]:
        """Yield each record's other cells, in formats that have any."""
        return iter(())

    @cached_property
    def digest(self) -> str:
        """Return a digest of the content, however it is named or compressed."""
        digests = [file.digest() for file in self.files]
        return digests[0] if len(digests) == 1 else digest(digests)
