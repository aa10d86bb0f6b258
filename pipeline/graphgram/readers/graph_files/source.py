"""Many files, each with one graph or a few, as one source."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from graphgram.readers.choosing import Conventions
from graphgram.readers.files import File
from graphgram.readers.graph_files.class_lists import classes_in_folders, listed_classes
from graphgram.readers.graph_files.elements import FileGraph
from graphgram.readers.listing import common_folder, id_of_file
from graphgram.readers.records import Record, in_groups
from graphgram.readers.settings import SourceSettings
from graphgram.readers.summaries import TableSummary
from graphgram.readers.surveyed import Group, ListedGraph, Owner, SurveyedSource, first_named

FileParser = Callable[[str, str], list[FileGraph]]
"""Takes a file's text, and its name for messages."""

_CLASS_KEYS = ("class", "graphlabel", "target", "y", "label")


class GraphFiles(SurveyedSource):
    """A graph's id is by default its file's name."""

    conventions = Conventions(sorts_columns=True)
    declares_direction = True
    has_own_ids = True

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        self._folder = common_folder(files)
        self._ids = {file: id_of_file(file, self._folder) for file in files}
        self._classes, self._class_files = listed_classes(files)
        self.files = [*files, *self._class_files]
        if not self._classes:
            self._classes, self.further_files = classes_in_folders(files)
        self.reading = list(self._ids.values())
        if len(files) > 1:
            self.name = self._folder

    @abstractmethod
    def parser(self) -> FileParser: ...

    def text_of(self, file: File) -> str:
        return file.text()

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(files, settings)]

    def qualify_ids(self) -> None:
        """Start each id with the folder's name, as other folders may have files named alike."""
        prefix = Path(self._folder).name
        self._ids = {file: f"{prefix}/{name}" for file, name in self._ids.items()}
        self.reading = list(self._ids.values())

    def groups(self, size: int) -> Iterator[Group]:
        files = (Record(str(file), 1, name, self.text_of(file)) for file, name in self._ids.items())
        for group in in_groups(files, size):
            classes = [self._classes.get(record.file) for record in group]
            yield partial(_graphs_in, self.parser(), group, classes)

    def _find_class(
        self, keys: Sequence[str], nodes: TableSummary, edges: TableSummary
    ) -> tuple[Owner, str | None]:
        key = self._named_key("class_column", keys)
        if key is None and not self._class_files:
            key = first_named(_CLASS_KEYS, keys)
        return "graphs", key

    def _describe_classes(self, key: str | None) -> str | None:
        lists = [*self._class_files, *self.further_files]
        return lists[0].name if lists and not key else super()._describe_classes(key)


def _graphs_in(
    parse: FileParser, files: list[Record], classes: list[str | None]
) -> Iterator[tuple[Record, ListedGraph]]:
    """Yield each graph of the files. A file with none gives an empty one, to reject."""
    for file, listed_class in zip(files, classes, strict=True):
        graphs = parse(file.content, file.file) or [FileGraph(1, None)]
        for number, graph in enumerate(graphs, 1):
            name = file.id if len(graphs) == 1 else f"{file.id}:{graph.id or number}"
            record = Record(file.file, graph.line, name, None)
            listed = graph.listed(record)
            listed.class_name = listed_class
            yield record, listed
