"""Many GraphML or GML files as one source."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from graphgram.errors import suggest
from graphgram.readers.columns import ColumnValues
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS, FeatureColumns
from graphgram.readers.files import File
from graphgram.readers.graph_files.class_lists import listed_classes
from graphgram.readers.graph_files.elements import FileGraph, columns_of
from graphgram.readers.graph_files.gml import GML_START, parse_gml
from graphgram.readers.graph_files.graphml import parse_graphml
from graphgram.readers.parts import Job, Part
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble, in_groups
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.values import as_text, class_name, fold_name

_CLASS_KEYS = ("class", "graphlabel", "target", "y", "label")
_GEPHI_KEYS = ("x", "y", "z", "size", "r", "g", "b")  # The positions and colours that Gephi adds.
_SAMPLE_NODES = 50_000


class _GraphFileSchema(NamedTuple):
    """How to parse the files, and what their keys mean."""

    parse_file: Callable[[str, str], list[FileGraph]]
    features: FeatureColumns
    id_key: str | None
    class_key: str | None


class GraphFiles(Source):
    """Files that each hold one graph or a few. A graph's id is by default its file's name."""

    settings_used = ("id_column", "class_column", *FEATURE_SETTINGS)
    has_own_ids = True
    _parse_file: ClassVar[Any]

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        self._folder = os.path.commonpath([Path(file.folder).absolute() for file in files])
        self._ids = {file: _id_of_file(file, self._folder) for file in files}
        self._classes, class_files = listed_classes(files)
        self.files = [*files, *class_files]
        self.reading = list(self._ids.values())
        if len(files) > 1:
            self.name = self._folder

        sample = self._sample(files)
        nodes = [columns_of(graph.nodes) for graph in sample]
        edges = [columns_of(graph.edges) for graph in sample]
        features = FeatureColumns.choose(
            nodes, edges, settings, self.name, named=True, never=self._never_features(nodes)
        )
        keys = {fold_name(key): key for graph in sample for key in graph.data}
        id_key = self._named_key("id_column", keys)
        class_key = self._named_key("class_column", keys)
        if class_key is None and not class_files:
            class_key = next((keys[key] for key in _CLASS_KEYS if key in keys), None)
        self._schema = _GraphFileSchema(type(self)._parse_file, features, id_key, class_key)
        self.columns = features.by_setting
        self.contents = features.contents

        self.notes = list(features.notes)
        if class_key:
            self.notes.append(f"classes from the key {class_key}")
        elif class_files:
            self.notes.append(f"classes from {class_files[0].name}")

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(files, settings)]

    def qualify_ids(self) -> None:
        """Start each id with the folder's name, as other folders may have files named alike."""
        prefix = Path(self._folder).name
        self._ids = {file: f"{prefix}/{name}" for file, name in self._ids.items()}
        self.reading = list(self._ids.values())

    def split(self, size: int) -> Iterator[Job]:
        files = (Record(str(file), 1, name, file.text()) for file, name in self._ids.items())
        for group in in_groups(files, size):
            classes = [self._classes.get(record.file) for record in group]
            yield partial(_assemble, self._schema, group, classes)

    def _sample(self, files: Sequence[File]) -> list[FileGraph]:
        sample: list[FileGraph] = []
        for file in files[:SAMPLE_GRAPHS]:
            sample += self._parse_file(file.text(), str(file))
            if sum(len(graph.nodes) for graph in sample) >= _SAMPLE_NODES:
                break
        return sample

    def _never_features(self, nodes: Sequence[ColumnValues]) -> Sequence[str]:
        """Return the keys of nodes that are not to be guessed as labels or attributes."""
        is_from_gephi = any({"r", "g", "b", "size"} <= graph.keys() for graph in nodes)
        return _GEPHI_KEYS if is_from_gephi else ()

    def _named_key(self, setting: str, keys: dict[str, str]) -> str | None:
        """Return the graphs' key that a setting names. `keys` holds them all, by folded name."""
        wanted = getattr(self.settings, setting)
        if not wanted:
            return wanted
        if fold_name(wanted) in keys:
            return keys[fold_name(wanted)]
        advice = suggest(wanted, keys.values()) if keys else "They have none."
        raise UnmetSettingError(
            f"{self.name}: source.{setting} is '{wanted}', but the graphs have no such key. "
            f"{advice}",
            setting,
        )


class GraphmlFiles(GraphFiles):
    format = "graphml"
    description = "GraphML"
    _parse_file = staticmethod(parse_graphml)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if file.suffix == ".graphml":
            return True
        head = file.head()
        return head.lstrip().startswith("<") and "<graphml" in head


class GmlFiles(GraphFiles):
    format = "gml"
    description = "GML"
    _parse_file = staticmethod(parse_gml)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix == ".gml" or GML_START.search(file.head()) is not None

    def _never_features(self, nodes: Sequence[ColumnValues]) -> Sequence[str]:
        """Return `label` unless its values repeat, since in GML it is by custom a node's name."""
        labels = [graph["label"] for graph in nodes if "label" in graph]
        are_names = all(len(set(map(str, column))) == len(column) for column in labels)
        return ["label"] if are_names else []


def _id_of_file(file: File, folder: str) -> str:
    """Return the file's path below `folder`, without its suffix."""
    below = os.path.relpath(file.folder, folder)
    stem = file.name[: len(file.name) - len(file.suffix)]
    return stem if below == "." else f"{below}/{stem}"


def _assemble(schema: _GraphFileSchema, files: list[Record], classes: list[str | None]) -> Part:
    records = (
        record
        for file, listed_class in zip(files, classes, strict=True)
        for record in _graphs_in(schema, file, listed_class)
    )
    return assemble(records, partial(_parse, schema.features), schema.features.contents)


def _graphs_in(
    schema: _GraphFileSchema, file: Record, listed_class: str | None
) -> Iterator[Record]:
    """Yield a record for each graph in the file. A file with none gives an empty one, to reject."""
    graphs = schema.parse_file(file.content, file.file) or [FileGraph(1, None)]
    for number, graph in enumerate(graphs, 1):
        if schema.id_key:
            name = as_text(graph.data.get(schema.id_key))
        elif len(graphs) == 1:
            name = file.id
        else:
            name = f"{file.id}:{graph.id or number}"
        own_class = listed_class
        if schema.class_key:
            own_class = class_name(graph.data.get(schema.class_key))
        yield Record(file.file, graph.line, name, (graph, own_class))


def _parse(features: FeatureColumns, record: Record) -> ParsedGraph:
    graph, own_class = record.content
    if graph.flaw:
        raise BadRecord(graph.flaw)
    numbers: dict[str, int] = {}
    for line, (name,), _ in graph.nodes:
        if name in numbers:
            record.line = line
            raise BadRecord(f"the node '{name}' is listed twice")
        numbers[name] = len(numbers)
    ends = []
    for edge in graph.edges:
        for name in edge.names:
            if name not in numbers:
                record.line = edge.line
                raise record.damaged(
                    f"the edge has the node '{name}', which its graph does not. "
                    "Add it, or correct the edge."
                )
            ends.append(numbers[name])
    edges = np.array(ends, np.int64).reshape(-1, 2)
    values = features.read(
        record, columns_of(graph.nodes), len(numbers), columns_of(graph.edges), len(edges)
    )
    return ParsedGraph(len(numbers), edges, **values, class_name=own_class)
