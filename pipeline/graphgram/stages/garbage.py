"""Finding the files in a store that its manifest does not refer to."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from graphgram.model import parts
from graphgram.report import PAGE
from graphgram.store import features, journal, lease, networks, results, shards
from graphgram.store.chunks import GROUP, RECEIPTS
from graphgram.store.group import RETIRED, planned_arrays
from graphgram.store.manifest import PATH as MANIFEST
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.tiles import DIMENSIONS

_PRUNED = (SCRATCH, RETIRED, GROUP, RECEIPTS, features.FOLDER, networks.FOLDER)


class Collected(NamedTuple):
    files: int
    size: int
    spared_append: bool


def collect(objects: Objects, dry_run: bool) -> Collected:
    """Work that a repeated command would resume is spared, and so is anything outside graphgram's own folders."""
    Manifest.load(objects)  # Taking the lease would create a store.
    files = size = 0
    with lease.hold(objects) as (manifest, held):
        for partial in partial_writes(objects):
            files, size = files + 1, size + partial.stat().st_size
            if not dry_run:
                partial.unlink()
        for path, length in _unreferenced(objects, manifest):
            files, size = files + 1, size + length
            if not dry_run:
                held.check()
                objects.delete(path)
        if not dry_run:
            objects.delete_empty_folders(_PRUNED)
        return Collected(files, size, bool(objects.folders(journal.FOLDER)))


def partial_writes(objects: Objects) -> Iterator[Path]:
    """In a folder, a write that is killed leaves NAME#1, which listings hide."""
    if isinstance(root := objects.root, Path):
        for name in (MANIFEST, journal.PATH, PAGE, *results.LEARNED, results.REJECTS):
            yield from root.glob(f"{name}#[0-9]")
        for folder in (*_PRUNED, shards.FOLDER, parts.FOLDER, journal.FOLDER):
            yield from (root / folder).rglob("*#[0-9]")


def _unreferenced(objects: Objects, manifest: Manifest) -> Iterator[tuple[str, int]]:
    def below(folder: str) -> Iterator[tuple[str, int]]:
        return ((f"{folder}/{path}", size) for path, size in objects.list(folder))

    yield from below(SCRATCH)
    # A stage that has yet to finish has written what the manifest does not name, or may still adopt what is there.
    named, finished = {file.path for file in manifest.files()}, manifest.finished
    if "ingest" in finished:
        yield from (entry for entry in below(shards.FOLDER) if entry[0] not in named)
    if "train" in finished:
        named |= {networks.checkpoint_path(network.key) for network in manifest.networks.values()}
        yield from (entry for entry in below(networks.FOLDER) if entry[0] not in named)
    if "encode" in finished:
        named |= {f"{features.FOLDER}/{name}" for name in features.planned_features(manifest)}
        yield from (entry for entry in below(features.FOLDER) if entry[0] not in named)
    if "combine" in finished:
        yield from below(RETIRED)
        arrays = planned_arrays(objects, manifest)
        kept = {*DIMENSIONS, *(array.spec.name for array in arrays)}
        for folder in (GROUP, RECEIPTS):
            for name in objects.folders(folder) - kept:
                yield from below(f"{folder}/{name}")
        for array in arrays:
            for folder in (array.spec.chunks, array.spec.receipts):
                yield from (entry for entry in below(folder) if not array.refers_to(entry[0]))
    if manifest.complete:
        yield from (entry for entry in below(parts.FOLDER) if entry[0] not in named)
