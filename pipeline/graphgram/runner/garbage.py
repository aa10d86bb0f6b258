"""`gc`: removing what a store no longer needs."""

from typing import NamedTuple

from graphgram.compute.settings import ComputeSettings
from graphgram.runner.runner import hold
from graphgram.store import journal
from graphgram.store.leftovers import OWN_FOLDERS, partial_writes, unreferenced
from graphgram.store.objects import Objects
from graphgram.store.records import Previous


class Collected(NamedTuple):
    files: int
    size: int
    removed_previous: Previous | None  # The replaced collection, if it was among the files.
    spared_previous: Previous | None  # The same, if it stays as its successor is unfinished.
    spared_change: bool  # Whether a staged change stays, so that it can be resumed.


def collect_garbage(store: Objects, dry_run: bool) -> Collected:
    """Spare the user's own files, and all work that can be resumed except an ingest's parts."""
    journal.read(store)  # Taking the lease would create a store where there is none.
    with hold(store, ComputeSettings(workers=0), clean_up=False) as runner:
        objects, manifest = runner.objects, runner.manifest
        spared = manifest.previous if manifest.provisional else None
        removed = None if spared else manifest.previous
        if removed and not dry_run:
            runner.record(previous=None)  # From here on, `restore` will not look for its files.

        files = size = 0
        for partial in partial_writes(objects):
            files += 1
            size += partial.stat().st_size
            if not dry_run:
                partial.unlink()
        for path, length in unreferenced(objects, manifest.updated(previous=spared)):
            files += 1
            size += length
            if not dry_run:
                objects.delete(path)
        if not dry_run:
            objects.delete_empty_folders(OWN_FOLDERS)
        staged = objects.folders(journal.FOLDER) - journal.replacements(objects)
        return Collected(files, size, removed, spared, bool(staged))
