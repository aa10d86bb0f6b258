"""Opening sources that come after a store was built, so that they are read as its own were."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.graphs import Contents
from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.sources import Sources, open_sources

_PLACES = ("format", "smiles_column", "node_column", "source_column", "target_column")
_NAMES = [(), ("class_column",), ("id_column",), ("class_column", "id_column")]
_DISPENSABLE = [*_NAMES, *(_PLACES + names for names in _NAMES)]
"""Recorded settings that a file laid out otherwise may do without, the fewest first."""
_MOLECULAR = {"smiles", "sdf"}


class RecordedReading(NamedTuple):
    """How a store's own sources were read."""

    store: str
    settings: dict[str, Any]
    columns: dict[str, list[str]]
    qualified: bool
    contents: Contents
    formats: list[str]


def open_as_recorded(
    settings: SourceSettings, reading: RecordedReading, with_classes: bool
) -> tuple[Sources, list[str]]:
    """The sources and some warnings. What `config` leaves out of `source` is as the store recorded it."""
    given = settings.model_dump(mode="json", exclude_unset=True) | (
        {} if with_classes else {"class_column": None}
    )
    recorded = SourceSettings.parse(reading.settings).model_dump(mode="json", exclude_defaults=True)
    inherited = {
        key: value for key, value in (reading.columns | recorded).items() if key not in given
    }
    guessed = tuple(key for key in reading.columns if key not in recorded)

    def attempt(dropped: tuple[str, ...], **more: Any) -> Sources:
        kept = {key: value for key, value in inherited.items() if key not in dropped}
        return open_sources(SourceSettings.parse(kept | given | more, "source"), reading.qualified)

    options = (
        tuple(key for key in keys + also if key in inherited)
        for also in ((), guessed)
        for keys in _DISPENSABLE
    )
    sources, dropped, error = _first_to_open(attempt, dict.fromkeys(options))
    if error and (sources is None or _any_needs_less(sources, dropped, attempt)):
        hint = " Settings that are not given are the store's own; set one to null to do without it."
        hint += " Give files that are laid out differently in separate commands." * (
            sources is not None
        )
        raise InputError(f"{error}{hint * any(f'source.{key}' in str(error) for key in inherited)}")
    assert sources, "one attempt opened them"

    name = name_some(source.name for source in sources.sources)
    check_contents(name, sources.contents, reading)
    same_columns = sources.sources[0].columns in ({}, reading.columns)
    lacking = [
        f"source.{key} ({inherited[key]})"
        for key in dropped
        if not (key in guessed and same_columns)
    ]
    warnings = (
        [f"{name} is read without the store's {' and '.join(lacking)}, which it does not suit."]
        if lacking
        else []
    )
    return sources, warnings + _format_warnings(name, sources, reading) + sources.warnings


def _first_to_open(
    attempt: Callable[..., Sources], options: Iterable[tuple[str, ...]]
) -> tuple[Sources | None, tuple[str, ...], InputError | None]:
    """With what was dropped for it, and why dropping nothing failed."""
    first_error = None
    for dropped in options:
        try:
            return attempt(dropped), dropped, first_error
        except InputError as error:
            first_error = first_error or error
    return None, (), first_error


def _any_needs_less(
    sources: Sources, dropped: tuple[str, ...], attempt: Callable[..., Sources]
) -> bool:
    """Whether some source alone could keep a setting that was dropped for all. It would lose its ids or classes."""
    for source in sources.sources if len(sources.sources) > 1 else ():
        paths = sorted({str(File(file.path)) for file in source.files})
        fewer = [tuple(key for key in dropped if key != kept) for kept in dropped]
        if _first_to_open(partial(attempt, paths=paths), fewer)[0]:
            return True
    return False


def check_contents(name: str, contents: Contents, reading: RecordedReading) -> None:
    if contents != reading.contents:
        raise InputError(
            f"{name} has {contents}, but the graphs in {reading.store} have {reading.contents}. They cannot be "
            "compared: give graphs of the same kind, or set source.node_labels, node_attributes and edge_labels."
        )


def _format_warnings(name: str, sources: Sources, reading: RecordedReading) -> list[str]:
    theirs, ours = set(sources.formats), set(reading.formats)
    if "shards" in theirs | ours or bool(theirs & _MOLECULAR) == bool(ours & _MOLECULAR):
        return []
    return [
        f"{name} is in the format {sources.formats[0]}, and the store was read from {reading.formats[0]}. Molecules "
        "are labelled by element and bond type: check that the other's labels mean the same."
    ]
