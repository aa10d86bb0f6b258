"""Finding the files in a store that its manifest does not refer to."""

from collections.abc import Iterator
from pathlib import Path

from graphgram.store import (
    backups,
    cells,
    features,
    journal,
    kept,
    manifest_file,
    networks,
    pages,
    parsed,
    previous,
    results,
    shards,
)
from graphgram.store.arrays import planned_arrays
from graphgram.store.chunks import GROUP, RECEIPTS
from graphgram.store.group import RETIRED
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.tiles import DIMENSIONS

OWN_FOLDERS = (
    shards.FOLDER,
    results.INPUTS,
    results.MODEL,
    kept.FOLDER,
    networks.FOLDER,
    features.FOLDER,
    cells.FOLDER,
    GROUP,
    RECEIPTS,
    RETIRED,
    backups.FOLDER,
    pages.FOLDER,
    previous.FOLDER,
    journal.FOLDER,
    SCRATCH,
)
"""The folders that hold nothing of the user's."""


def partial_writes(objects: Objects) -> Iterator[Path]:
    """Find what killed writes left in a folder. Such a file is NAME#1, which listings hide."""
    if not isinstance(objects.root, Path):
        return
    for name in (manifest_file.PATH, journal.PATH, results.REPORT, *results.TABLES):
        yield from objects.root.glob(f"{name}#[0-9]")
    for folder in OWN_FOLDERS:
        yield from (objects.root / folder).rglob("*#[0-9]")
    yield from partial_parts(objects)


def partial_parts(objects: Objects) -> Iterator[Path]:
    """Find killed writes among the tables' parts, which pyarrow would read as further parts."""
    if isinstance(objects.root, Path):
        for table in results.TABLES:
            yield from (objects.root / table).glob("*#[0-9]")


def unreferenced(objects: Objects, manifest: Manifest) -> Iterator[tuple[str, int]]:
    """Yield the path and size of each file that nothing needs.

    An unfinished stage has written files that the manifest does not name, and may still adopt
    others, so its folders are left alone.
    """
    named = {file.path for file in manifest.files()} | {manifest_file.COPY}
    named |= {file.path for file in manifest_file.page_files(manifest)}
    named |= {backups.path_of(file.path) for file in manifest.irreplaceable_files()}
    named |= {networks.checkpoint_path(network.key) for network in manifest.networks.values()}
    named |= {f"{features.FOLDER}/{name}" for name in features.planned_features(manifest)}
    named |= {file.path for layer in manifest.layers for file in cells.files_of(objects, layer)}
    settled_by = {
        "ingest": [SCRATCH, shards.FOLDER, results.INPUTS, kept.FOLDER],
        "train": [networks.FOLDER],
        "encode": [features.FOLDER],
        "combine": [RETIRED],
        "neighbors": [results.MODEL, backups.FOLDER, cells.FOLDER, pages.FOLDER],
    }
    if manifest.previous:
        del settled_by["train"]  # The replaced collection's networks are still in that folder.
    for stage in manifest.finished:
        for folder in settled_by.get(stage, []):
            files = objects.files_below(folder)
            yield from ((path, size) for path, size in files if path not in named)
    if "combine" in manifest.finished:
        yield from _unplanned_chunks(objects, manifest)

    spared = {str(manifest.previous.generation)} if manifest.previous else set()
    for generation in objects.folders(previous.FOLDER) - spared:
        yield from objects.files_below(f"{previous.FOLDER}/{generation}")
    for key in journal.replacements(objects):
        yield from objects.files_below(f"{journal.FOLDER}/{key}")
    if "ingest" not in manifest.finished:
        # After a finished ingest, these were yielded above with the rest of scratch.
        yield from objects.files_below(parsed.FOLDER)


def _unplanned_chunks(objects: Objects, manifest: Manifest) -> Iterator[tuple[str, int]]:
    arrays = planned_arrays(objects, manifest)
    planned = {*DIMENSIONS, *(array.spec.name for array in arrays)}
    for folder in (GROUP, RECEIPTS):
        for name in objects.folders(folder) - planned:
            yield from objects.files_below(f"{folder}/{name}")
    for array in arrays:
        for folder in (array.spec.chunks, array.spec.receipts):
            files = objects.files_below(folder)
            yield from ((path, size) for path, size in files if not array.refers_to(path))
