"""Telling which record of the input each stored graph, or each reject, came from.

An id alone does not tell, since a rejected record may share its id with a stored graph. Nor does a
file's name, since a nightly job may append another file under the same name each time. So a file is
known by its content, and is held to the rejects of the run or append that read it.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from graphgram.errors import InputError
from graphgram.model.removal import RemovedRecords
from graphgram.model.sources import recorded_reading, reopen_input
from graphgram.readers.fetched import MEMORY
from graphgram.readers.recorded import RecordedReading
from graphgram.readers.source import Source
from graphgram.serving.export.rejects import RejectIndex
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Input, StoredFile

log = logging.getLogger(__name__)

KeyedRecord = tuple[str, dict[str, Any]]


def keyed_records(
    objects: Objects,
    manifest: IngestedManifest,
    paths: Sequence[str],
    of_rejects: bool,
    rejects: RejectIndex,
) -> Iterator[KeyedRecord]:
    """Yield the cells of the stored graphs' records by id, or of the rejects by `reject_keys`."""
    dataset = manifest.dataset
    removed = RemovedRecords(objects, dataset)
    changed, outdated = [], []
    for source, entry in _open_sources(objects, manifest, paths):
        if entry is None:
            changed.append(source)
        else:
            listing, name = entry.rejects or dataset.rejects, entry.files[source.digest]
            if of_rejects and entry.rejects is None and rejects.has_file(listing, name):
                _warn_of_namesakes(entry, source)
            number = dataset.inputs.index(entry)
            records = _records_of_known(source, rejects, listing, name, of_rejects, entry.renamed)
            for record in records:
                if removed.has(number, record[0]):
                    outdated.append(record)
                else:
                    yield record
    yield from outdated  # One of these is wanted only if its file was appended again.
    # These come last, so that they only fill in what no unchanged file has given.
    for source in changed:
        log.warning(
            f"{source.name} is not as the store read it: it has changed, or is another file. It "
            "is joined by id all the same, so check that its ids mean the same, or give the "
            "earlier file with --source."
        )
        yield from _records_of_changed(source, rejects, dataset.rejects, of_rejects)


def _warn_of_namesakes(entry: Input, source: Source) -> None:
    """Warn if other files had this one's name, since format 1 lists all their rejects as one."""
    name = entry.files[source.digest]
    if list(entry.files.values()).count(name) > 1:
        log.warning(
            f"Several files were read under the name {name}, and the store does not say which had "
            "each reject. Where they had one id on one line, a reject may get another's columns."
        )


def _records_of_known(
    source: Source,
    rejects: RejectIndex,
    listing: StoredFile,
    file: str,
    of_rejects: bool,
    renamed: StoredFile | None = None,
) -> Iterator[KeyedRecord]:
    """Hold the source's records to the rejects that `listing` has under the name `file`."""
    has_rejects = rejects.has_file(listing, file)
    for line, name, cells in source.other_columns():
        if renamed:
            name = rejects.reason_at(renamed, file, line, name) or name
        reject_key = rejects.key_at(listing, file, line, name) if has_rejects else None
        if of_rejects and reject_key:
            yield reject_key, cells
        elif not of_rejects and not reject_key:
            yield name, cells


def _records_of_changed(
    source: Source, rejects: RejectIndex, listing: StoredFile, of_rejects: bool
) -> Iterator[KeyedRecord]:
    """An id that was ever rejected may stand for two graphs here, so it is left unmatched."""
    if of_rejects:
        yield from _records_of_known(source, rejects, listing, source.name, True)
        return
    for _, name, cells in source.other_columns():
        if not rejects.has_id(listing, name):
            yield name, cells


def _open_sources(
    objects: Objects, manifest: IngestedManifest, paths: Sequence[str]
) -> list[tuple[Source, Input | None]]:
    """Return each source with the input that read this very content, or with None if none did."""
    inputs, reading = manifest.dataset.inputs, recorded_reading(objects, manifest)
    # Inputs that were given the same settings open a file alike, so one stands for the others.
    by_settings = {str(entry.settings | {"paths": None}): entry for entry in inputs}
    if paths:
        attempts = [[(entry, [path]) for entry in by_settings.values()] for path in paths]
    else:
        from_files = [e for e in inputs if not "".join(e.settings["paths"]).startswith(MEMORY)]
        attempts = [[(entry, entry.settings["paths"])] for entry in from_files]

    by_content: dict[str, tuple[Source, Input | None]] = {}
    for ways in attempts:
        for source, entry in _open_each_way(ways, inputs, reading):
            if source.digest not in by_content or by_content[source.digest][1] is None:
                by_content[source.digest] = source, entry
    return list(by_content.values())


def _open_each_way(
    ways: Sequence[tuple[Input, Sequence[str]]], inputs: Sequence[Input], reading: RecordedReading
) -> list[tuple[Source, Input | None]]:
    """Open some paths with each input's settings in turn. At least one way must work."""
    opened: list[tuple[Source, Input | None]] = []
    errors = []
    for entry, paths in ways:
        try:
            sources = reopen_input(entry, reading, paths)
        except InputError as error:
            errors.append(error)
        else:
            opened += [(source, _reader_of(source, entry, inputs)) for source in sources.sources]
    if not opened:
        raise InputError(
            f"The input is needed for the join. {errors[0]} --source says where it is now."
        )
    return opened


def _reader_of(source: Source, opener: Input, inputs: Sequence[Input]) -> Input | None:
    """Return the first input that read this content with the settings that it is now open with."""
    settings = opener.settings | {"paths": None}
    for entry in inputs:
        if source.digest in entry.files and entry.settings | {"paths": None} == settings:
            return entry
    return None
