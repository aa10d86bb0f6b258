"""Opening files as a store's own were read: new ones, and its own again."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import Sources, SourceSettings
from graphgram.readers.download import PREFIX as DOWNLOAD_PREFIX
from graphgram.readers.fetched import MEMORY
from graphgram.readers.listing import PIPED
from graphgram.readers.recorded import RecordedReading, open_as_recorded
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Input
from graphgram.store.tables import read_table
from graphgram.support.arrays import Ints, from_lists
from graphgram.support.remote import Url, is_on_the_web


def recorded_reading(objects: Objects, manifest: IngestedManifest) -> RecordedReading:
    dataset = manifest.dataset
    return RecordedReading(
        store=str(objects.root),
        settings=manifest.settings["source"],
        columns=dataset.columns,
        qualified=dataset.qualified,
        contents=dataset.contents,
        formats=dataset.formats,
        edges=dataset.edges,
    )


def known_labels(objects: Objects, manifest: IngestedManifest) -> Ints:
    """Return some of the store's node labels, which show whether new nodes' names are labels."""
    if not manifest.dataset.node_labels:
        return np.empty(0, np.int64)
    table = read_table(objects, manifest.dataset.shards[0], ["node_labels"])
    return np.unique(from_lists(table["node_labels"])[1])


def reopen_input(entry: Input, reading: RecordedReading, paths: Sequence[str] = ()) -> Sources:
    """Open an input, or some of its `paths`, with the settings that it was given.

    A relative path is tried from the folder where it was typed, and then from the current one, in
    case the files have moved with the store. Files whose content is unchanged are preferred.
    """
    typed = tuple(paths or entry.settings["paths"])
    if set(typed).intersection(PIPED):
        raise InputError("The store was read from standard input, which cannot be read again.")
    anchored = tuple(_from_folder(entry.working_folder, path) for path in typed)
    changed: list[Sources] = []
    errors: list[InputError] = []
    for candidates in dict.fromkeys([anchored, typed]):
        settings = SourceSettings.parse(entry.settings | {"paths": candidates}, "source")
        try:
            sources, _ = open_as_recorded(settings, reading, is_query=False)
        except InputError as error:
            errors.append(error)
            continue
        if all(source.digest in entry.files for source in sources.sources):
            return sources
        changed.append(sources)
    if changed:
        return changed[0]
    raise errors[0]


def input_paths(entries: Sequence[Input]) -> list[str]:
    """Return every path at which some inputs may be found."""
    paths = []
    for entry in entries:
        for path in entry.settings["paths"]:
            paths += [path, _from_folder(entry.working_folder, path)]
    return list(dict.fromkeys(paths))


def working_folder() -> str | None:
    """Return the current folder, or None if it is gone or its name is not text."""
    with suppress(OSError, UnicodeError):
        return os.fsencode(Path.cwd()).decode()
    return None


def _from_folder(folder: str | None, path: str) -> str:
    is_elsewhere = (
        is_on_the_web(path) or Url.parse(path) or path.startswith((DOWNLOAD_PREFIX, MEMORY, "~/"))
    )
    if folder in (None, working_folder()) or is_elsewhere:
        return path
    plain = Path(str(folder), path)
    # A path that names no file may be a pattern, which the folder's name must not become part of.
    return str(plain if plain.exists() else Path(glob.escape(str(folder)), path))
