"""The collection that a run replaced, which stays in a folder of the store until `gc`.

The folder holds that collection's manifest, graphs, model and results. Its features and tiles
are not kept, since they can be computed again.
"""

from graphgram.errors import StoreError
from graphgram.store import backups, manifest_file, networks, results, shards
from graphgram.store.journal import Staged
from graphgram.store.kept import FOLDER as KEPT_CLUSTERINGS
from graphgram.store.manifest import IngestedManifest, Manifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import delete_table
from graphgram.store.records import Dataset, Previous, StoredFile
from graphgram.store.tables import find_intact

FOLDER = "previous"


def folder_of(previous: Previous) -> str:
    return f"{FOLDER}/{previous.generation}"


def set_aside(change: Staged, manifest: Manifest, dataset: Dataset) -> Previous:
    """Stage the move of the present collection to a new folder, in place of the one before it."""
    generation = manifest.previous.generation + 1 if manifest.previous else 1
    previous = Previous(generation=generation, graphs=dataset.graphs, sources=dataset.sources)
    change.delete_all(FOLDER)
    # A network stays where it is, as the next collection may train to the same one.
    paths = [file.path for file in manifest.files() if not networks.is_network_file(file.path)]
    paths += [backups.path_of(file.path) for file in manifest.irreplaceable_files()]
    for path in paths:
        change.set_aside(path, f"{folder_of(previous)}/{path}")
    manifest_file.save(change.written_below(folder_of(previous)), manifest.updated(previous=None))
    return previous


def clear_graphs(change: Staged) -> None:
    """Stage the removal of the present graphs, and of the report that shows them."""
    change.delete_all(shards.FOLDER)
    change.delete_all(results.INPUTS)
    change.delete(results.REPORT)


def clear_results(change: Staged) -> None:
    """Stage the removal of the present model and results. The user's own files stay."""
    change.delete_all(results.MODEL)
    change.delete_all(KEPT_CLUSTERINGS)
    change.delete_all(backups.FOLDER)
    for path in results.TABLES:
        delete_table(change, path)


def load(objects: Objects, previous: Previous) -> Manifest:
    """Return the manifest of the replaced collection."""
    kept = objects.below(folder_of(previous))
    if not (kept.has(manifest_file.PATH) or kept.has(manifest_file.COPY)):
        raise _cannot_restore(objects, f"{folder_of(previous)}/{manifest_file.PATH}")
    return manifest_file.load_either(kept)[0]


def bring_back(change: Staged, previous: Previous, manifest: IngestedManifest) -> None:
    """Stage a copy of each file of the replaced collection. Only its graphs are indispensable."""
    store = change.committed
    kept = store.below(folder_of(previous))
    graphs = set[StoredFile](manifest.dataset.shards)
    for file in manifest.files():
        data = (
            find_intact(kept, file)
            or find_intact(kept, backups.copy_of(file))
            or find_intact(store, file)
        )
        if data is not None:
            change.put(file.path, data)
        elif file in graphs:
            raise _cannot_restore(store, f"{folder_of(previous)}/{file.path}")


def _cannot_restore(objects: Objects, path: str) -> StoreError:
    return StoreError(
        f"{objects.root / path} is damaged or missing, so the replaced collection cannot be "
        "brought back. Restore that file from a backup, or run the collection's sources again."
    )
