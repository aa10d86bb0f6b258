"""Many files as one source."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from graphgram.errors import suggest
from graphgram.readers.columns import Columns
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import SAMPLE_GRAPHS, Features
from graphgram.readers.files import File
from graphgram.readers.graph_files.class_lists import listed_classes
from graphgram.readers.graph_files.elements import Drawing, columns_of
from graphgram.readers.graph_files.gml import GML_START, parse_gml
from graphgram.readers.graph_files.graphml import parse_graphml
from graphgram.readers.records import BadRecord, Parsed, Record, assemble, in_runs
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Job, Part, Source
from graphgram.readers.values import as_text, class_name, fold_name

_Parse = Callable[[str, str], list[Drawing]]
_CLASS_KEYS = ("class", "graphlabel", "target", "y", "label")
_DRAWING = ("x", "y", "z", "size", "r", "g", "b")
_SAMPLE_NODES = 50_000


class _Reading(NamedTuple):
    parse: _Parse
    features: Features
    id_key: str | None
    class_key: str | None


class GraphFiles(Source):
    settings_used = ("id_column", "class_column", *FEATURE_SETTINGS)
    has_own_ids = True
    _parse: ClassVar[Any]

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        folder = os.path.commonpath([Path(file.folder).absolute() for file in files])
        self._folder, self._names = folder, {file: _stem(file, folder) for file in files}
        self._classes, class_files = listed_classes(files)
        self.files, self.name = [*files, *class_files], self.name if len(files) == 1 else folder

        sample: list[Drawing] = []
        for file in files[:SAMPLE_GRAPHS]:
            if sum(len(drawing.nodes) for drawing in sample) < _SAMPLE_NODES:
                sample += self._parse(file.text(), str(file))
        nodes, edges = [columns_of(d.nodes) for d in sample], [columns_of(d.edges) for d in sample]
        features = Features.choose(
            nodes, edges, settings, self.name, named=True, never=self._never_features(nodes)
        )
        keys = {fold_name(key): key for drawing in sample for key in drawing.data}
        id_key, class_key = (self._key(setting, keys) for setting in ("id_column", "class_column"))
        if class_key is None and not class_files:
            class_key = next((keys[key] for key in _CLASS_KEYS if key in keys), None)
        self._reading, self.columns = (
            _Reading(type(self)._parse, features, id_key, class_key),
            features.columns,
        )
        self.contents, self.reading, self.notes = (
            features.contents,
            list(self._names.values()),
            [*features.notes, *self.notes],
        )
        if class_key or class_files:
            self.notes.append(
                f"classes from {f'the key {class_key}' if class_key else class_files[0].name}"
            )

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(files, settings)]

    def qualify_ids(self) -> None:
        """Beside other folders, which may have files of the same names."""
        self._names = {
            file: f"{Path(self._folder).name}/{name}" for file, name in self._names.items()
        }
        self.reading = list(self._names.values())

    def split(self, size: int) -> Iterator[Job]:
        records = (Record(str(file), 1, name, file.text()) for file, name in self._names.items())
        for run in in_runs(records, size):
            yield partial(
                _assemble, self._reading, run, [self._classes.get(record.file) for record in run]
            )

    def _never_features(self, nodes: Sequence[Columns]) -> Sequence[str]:
        """The layout and the colours that Gephi adds."""
        return _DRAWING if any({"r", "g", "b", "size"} <= graph.keys() for graph in nodes) else ()

    def _key(self, setting: str, keys: dict[str, str]) -> str | None:
        if (wanted := getattr(self.settings, setting)) and fold_name(wanted) not in keys:
            advice = suggest(wanted, keys.values()) if keys else "They have none."
            raise UnmetSettingError(
                f"{self.name}: source.{setting} is '{wanted}', but the graphs have no such key. {advice}",
                setting,
            )
        return wanted and keys[fold_name(wanted)]


class GraphmlFiles(GraphFiles):
    format = "graphml"
    description = "GraphML"
    _parse = staticmethod(parse_graphml)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix == ".graphml" or (
            (head := file.head()).lstrip().startswith("<") and "<graphml" in head
        )


class GmlFiles(GraphFiles):
    format = "gml"
    description = "GML"
    _parse = staticmethod(parse_gml)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix == ".gml" or GML_START.search(file.head()) is not None

    def _never_features(self, nodes: Sequence[Columns]) -> Sequence[str]:
        """GML's `label` is by custom a node's name."""
        labels = [graph["label"] for graph in nodes if "label" in graph]
        return ["label"] * all(len(set(map(str, column))) == len(column) for column in labels)


def _stem(file: File, folder: str) -> str:
    below = os.path.relpath(file.folder, folder)
    stem = file.name.removesuffix(file.name[len(file.name) - len(file.suffix) :])
    return stem if below == "." else f"{below}/{stem}"


def _assemble(reading: _Reading, files: list[Record], classes: list[str | None]) -> Part:
    def records() -> Iterator[Record]:
        for file, listed_class in zip(files, classes, strict=True):
            drawings = reading.parse(file.content, file.file) or [Drawing(1, None)]
            for number, drawing in enumerate(drawings, 1):
                name = file.id if len(drawings) == 1 else f"{file.id}:{drawing.id or number}"
                name = as_text(drawing.data.get(reading.id_key)) if reading.id_key else name
                own_class = (
                    class_name(drawing.data.get(reading.class_key))
                    if reading.class_key
                    else listed_class
                )
                yield Record(file.file, drawing.line, name, (drawing, own_class))

    return assemble(records(), partial(_parse, reading.features), reading.features.contents)


def _parse(features: Features, record: Record) -> Parsed:
    drawing, own_class = record.content
    if drawing.flaw:
        raise BadRecord(drawing.flaw)
    numbers: dict[str, int] = {}
    for line, (name,), _ in drawing.nodes:
        if name in numbers:
            record.line = line
            raise BadRecord(f"the node '{name}' is listed twice")
        numbers[name] = len(numbers)
    for line, ends, _ in drawing.edges:
        if unknown := [name for name in ends if name not in numbers]:
            record.line = line
            raise record.damaged(
                f"the edge has the node '{unknown[0]}', which its graph does not. Add it, or correct the edge."
            )
    edges = np.array(
        [[numbers[name] for name in edge.names] for edge in drawing.edges], np.int64
    ).reshape(-1, 2)
    found = features.read(
        record, columns_of(drawing.nodes), len(numbers), columns_of(drawing.edges), len(edges)
    )
    return Parsed(len(numbers), edges, **found, class_name=own_class)
