"""Opening new sources for an existing store, so that they are read as its own were.

A store records five things about how its sources were read:

- the layout: `format`, and the columns that hold the SMILES, the nodes and the ends of edges
- `id_column`
- `class_column`
- the column of weights
- the columns that the reader chose for labels and attributes

One rule covers each of the five. It applies if the new sources have what it names. If none of them
has, they are read without it, with a warning. If only some have, they are refused, since those
would silently lose their ids, classes or labels. A source whose format has no use for a setting, as
a TU dataset has none for `id_column`, can stand beside sources that it applies to.

Every other setting always applies: those that are given now, and the rest of the store's own, which
include any labels and attributes that its config named.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from graphgram.errors import InputError, name_some
from graphgram.graphs import Contents
from graphgram.readers.edgeless import comparable_contents
from graphgram.readers.errors import EmptyFileError, UnmetSettingError, UnrecognisedError
from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.sources import Sources, open_sources
from graphgram.support.executors import IN_PROCESS, Executor

_Group = tuple[str, ...]
"""Settings that are kept or left out together."""

_LAYOUT: _Group = ("format", "smiles_column", "node_column", "source_column", "target_column")
_MOLECULAR_FORMATS = {"smiles", "sdf", "mol2"}
_INHERITED_HINT = (
    " Settings that are not given are the store's own; set one to null to do without it."
)
_MIXED_HINT = " Give files that are laid out differently in separate commands."


class RecordedReading(NamedTuple):
    """How a store's own sources were read."""

    store: str
    settings: dict[str, Any]  # The `source` group of its settings.
    columns: dict[str, list[str]]  # The columns of labels and attributes, by setting.
    qualified: bool  # Whether the ids of graph files start with their folder's name.
    contents: Contents
    formats: list[str]
    edges: int  # How many edges its graphs have in all.


@dataclass(frozen=True)
class _Request:
    """The settings to open new sources with, and the groups of them that are left out."""

    given: dict[str, Any]
    inherited: dict[str, Any]
    guessed: _Group  # The settings of labels and attributes that the store's reader chose.
    qualified: bool
    executor: Executor
    left_out: frozenset[_Group] = frozenset()

    @property
    def column_groups(self) -> list[_Group]:
        return [("class_column",), ("id_column",), ("edge_weights",), self.guessed]

    def applies(self, setting: str) -> bool:
        """Return whether the setting is the store's, and has not been left out."""
        return setting in self.inherited and not any(setting in group for group in self.left_out)

    def without(self, group: _Group) -> Self:
        return replace(self, left_out=self.left_out | {group})

    def open(self) -> Sources:
        kept = {key: value for key, value in self.inherited.items() if self.applies(key)}
        settings = SourceSettings.parse(kept | self.given, "source")
        return open_sources(settings, self.qualified, self.executor)


def open_as_recorded(
    settings: SourceSettings,
    reading: RecordedReading,
    is_query: bool,
    executor: Executor = IN_PROCESS,
) -> tuple[Sources, list[str]]:
    """Open new sources by the module's rule, and return them with warnings for the user.

    Whatever `settings` leaves unset is taken from the store. If `is_query` is true, the
    sources are a query: no column of classes is asked for, and they need not agree with the store
    about edge labels if they have no edges.
    """
    request = _request_for(settings, reading, is_query, executor)
    try:
        sources = request.open()
    except EmptyFileError:
        raise
    except InputError as error:
        sources, request = _open_without_unmet_settings(request, error)

    name = name_some(source.name for source in sources.sources)
    contents = _query_contents(sources, reading) if is_query else sources.contents
    check_contents(name, contents, reading)
    return sources, [
        *_left_out_warnings(name, sources, request, reading),
        *format_warnings(name, sources.formats, sources.has_structures, reading),
        *sources.warnings,
        *sources.cautions,
    ]


def check_contents(name: str, contents: Contents, reading: RecordedReading) -> None:
    """Refuse graphs that have other kinds of labels and attributes than the store's."""
    if contents != reading.contents:
        raise InputError(
            f"{name} has {contents}, but the graphs in {reading.store} have {reading.contents}. "
            "They cannot be compared: give graphs of the same kind, or set source.node_labels, "
            "node_attributes and edge_labels."
        )


def _query_contents(sources: Sources, reading: RecordedReading) -> Contents:
    """Return a query's contents. If only its edge labels differ, read it up to its first edge."""
    agreeing = sources.contents._replace(edge_labels=reading.contents.edge_labels)
    if sources.contents == reading.contents or agreeing != reading.contents:
        return sources.contents
    for batch in sources.batches():
        if comparable_contents(batch.graphs, reading.contents, reading.edges) != agreeing:
            return sources.contents
    return agreeing


def _request_for(
    settings: SourceSettings, reading: RecordedReading, is_query: bool, executor: Executor
) -> _Request:
    given = settings.model_dump(mode="json", exclude_unset=True)
    if is_query:
        given["class_column"] = None
    recorded = SourceSettings.parse(reading.settings).model_dump(mode="json", exclude_defaults=True)
    inherited = {
        key: value for key, value in (reading.columns | recorded).items() if key not in given
    }
    guessed = tuple(key for key in reading.columns if key not in (*recorded, "edge_weights"))
    return _Request(given, inherited, guessed, reading.qualified, executor)


def _open_without_unmet_settings(request: _Request, error: InputError) -> tuple[Sources, _Request]:
    """Open sources that raised `error` under all of the store's settings, or refuse them."""
    is_inherited = isinstance(error, UnmetSettingError) and request.applies(error.setting)
    hint = _INHERITED_HINT if is_inherited else ""

    opened = _open_without_missing_columns(request)
    # A file in another layout can fail in any way, and what it seemed to lack then shows nothing.
    if opened is None and any(map(request.applies, _LAYOUT)):
        opened = _open_without_missing_columns(request.without(_LAYOUT))
    if opened is None:
        raise InputError(f"{error}{hint}") from None

    sources, request = opened
    if len(sources.sources) > 1:
        for group in request.left_out:
            if any(_has(source, group, request) for source in sources.sources):
                raise InputError(f"{error}{_INHERITED_HINT}{_MIXED_HINT}") from None
    return opened


def _open_without_missing_columns(request: _Request) -> tuple[Sources, _Request] | None:
    """Leave out each column that a source reports missing. Return None on any other failure."""
    while True:
        try:
            return request.open(), request
        except UnmetSettingError as error:
            missing = error.setting
        except UnrecognisedError:
            missing = "id_column"  # Tables of nodes and edges are recognised by their graph ids.
        except InputError:
            return None
        group = next((group for group in request.column_groups if missing in group), None)
        if group is None or not request.applies(missing):
            return None
        request = request.without(group)


def _has(source: Source, group: _Group, request: _Request) -> bool:
    """Return whether this source, taken alone, has what a group that was left out names."""
    paths = sorted({str(File(file.path)) for file in source.files})
    alone = replace(
        request, given=request.given | {"paths": paths}, left_out=request.left_out - {group}
    )
    try:
        alone.open()
    except InputError:
        return False
    return True


def _left_out_warnings(
    name: str, sources: Sources, request: _Request, reading: RecordedReading
) -> list[str]:
    left_out = set(request.left_out)
    # No labels are lost if the format has no columns to choose from, or the same were chosen again.
    columns = sources.sources[0].columns
    if not columns or all(columns[key] == reading.columns[key] for key in request.guessed):
        left_out.discard(request.guessed)
    groups = [group for group in (_LAYOUT, *request.column_groups) if group in left_out]
    keys = [key for group in groups for key in group if key in request.inherited]
    if not keys or set(sources.formats) == {"shards"}:  # Shards have their ids and classes.
        return []
    listed = " and ".join(f"source.{key} ({request.inherited[key]})" for key in keys)
    return [
        f"{name} is read without the store's {listed}, which it does not suit. So its ids, classes "
        "or labels may differ from the store's. To name its own columns, use --set."
    ]


def format_warnings(
    name: str, formats: Sequence[str], has_structures: bool, reading: RecordedReading
) -> list[str]:
    """Warn if only one side was read as molecules. Shards may hold either kind of graph."""
    new, stored = set(formats), set(reading.formats)
    are_molecules = has_structures or not new.isdisjoint(_MOLECULAR_FORMATS)
    were_molecules = reading.contents.has_structures or not stored.isdisjoint(_MOLECULAR_FORMATS)
    if are_molecules == were_molecules or "shards" in new | stored:
        return []
    return [
        f"{name} is in the format {formats[0]}, and the store was read from "
        f"{reading.formats[0]}. Molecules are labelled by element and bond type: check that the "
        "other's labels mean the same."
    ]
