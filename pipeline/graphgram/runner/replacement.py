"""What a run owes to the collection that it replaces: a warning, a question, and a way back."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import numpy as np
import pyarrow.compute as pc

from graphgram.context import Ingested
from graphgram.errors import InputError, StoreError, name_some
from graphgram.model.removal import RemovedRecords
from graphgram.readers.values import GENERATED_ID
from graphgram.store import previous
from graphgram.store.catalogue import Catalogue
from graphgram.store.journal import Staged
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import find_positions, read_column
from graphgram.store.tables import is_intact
from graphgram.support.arrays import Array

log = logging.getLogger(__name__)

Ask = Callable[[str], bool]
"""Puts a question to the user, and returns whether they agree."""

_ask = ContextVar[Ask | None]("ask", default=None)


@contextmanager
def asking(ask: Ask | None) -> Iterator[None]:
    """Have runs call `ask` before they drop most of a store's graphs. By default none do."""
    token = _ask.set(ask)
    try:
        yield
    finally:
        _ask.reset(token)


def make_way(change: Staged, manifest: Manifest, origin: str) -> Manifest:
    """Stage the removal of the stored graphs, and return the manifest that the new ones join."""
    stored = manifest.dataset
    previous.clear_graphs(change)
    if stored and stored.origin == origin:
        return manifest  # The same graphs are read again, so what was learned from them stays.

    kept = manifest.previous
    # The graphs of a run that never finished must not push out the collection before them.
    if stored and not (manifest.provisional and kept):
        kept = previous.set_aside(change, manifest, stored)
    previous.clear_results(change)
    return Manifest(previous=kept)


def find_loss(change: Staged, manifest: Manifest, new: Ingested) -> int:
    """Count the stored graphs that the new collection lacks, and refuse to drop appended ones."""
    store, stored = change.committed, manifest.dataset
    if stored is None or stored.origin == new.dataset.origin:
        return 0
    is_readable = [is_intact(store, shard) for shard in stored.shards]
    readable = [shard for shard, can in zip(stored.shards, is_readable, strict=True) if can]
    if not readable:
        return stored.graphs
    catalogue = Catalogue.read(store, readable)
    positions = np.flatnonzero(np.repeat(is_readable, [shard.graphs for shard in stored.shards]))
    is_kept = _is_among(catalogue, Catalogue.read(change, new.dataset.shards))
    lost_appended = ~is_kept & (positions >= stored.graphs - stored.appended)
    if lost_appended.any():
        raise InputError(
            f"{store.root}: these sources, as they are now read, would replace the collection, "
            f"and they lack {lost_appended.sum():,} graphs that were appended to it, such as "
            f"'{catalogue.ids[lost_appended.argmax()]}'. Run with every source "
            f"({name_some(stored.sources)}), use 'graphgram append', or run into a new store."
        )
    return stored.graphs - int(is_kept.sum())


def confirm(store: Objects, before: Manifest, after: Manifest, new: Ingested, lost: int) -> None:
    """Warn that `lost` graphs are about to go, and ask first if they are most of the store's."""
    stored = before.dataset
    if stored is None or after.previous is None:
        return
    if not lost:
        _warn_of_older_collection(store, before, after, new.dataset)
        return
    log.warning(_describe(store, stored, new.dataset, lost, before, after.previous.graphs))
    ask = _ask.get()
    if ask and 2 * lost > stored.graphs and not ask("Replace the collection?"):
        raise InputError(
            f"{store.root} is left as it was. To add graphs to it, use 'graphgram append'. "
            "To keep both collections, name another store with --store."
        )


def warn_of_returning(
    store: Objects, before: Dataset | None, staged: Objects, after: Dataset
) -> None:
    """Warn if the collection that is about to take another's place has ids that were removed."""
    if before is None or not before.removed:
        return
    with suppress(StoreError):  # A damaged collection can still be replaced.
        removed = RemovedRecords(store, before)
        ids = (
            name for part in read_column(staged, after.shards, "id") for name in part.to_pylist()
        )
        returning = [name for name in ids if removed.has(0, name)]
        appended_again = find_positions(store, before.shards, returning)
        returning = [name for name in returning if name not in appended_again]
        if returning:
            log.warning(
                f"This brings back {len(returning):,} of the graphs that were removed from "
                f"{store.root}: {name_some(returning)}. If they are not wanted, remove them again."
            )


def _warn_of_older_collection(
    store: Objects, before: Manifest, after: Manifest, new: Dataset
) -> None:
    """Warn if a run that keeps every graph still pushes out a larger collection from before."""
    older = before.previous
    if older and older != after.previous and older.graphs > new.graphs:
        log.warning(
            f"{store.root} keeps only one replaced collection. After this run, 'graphgram restore' "
            f"no longer brings back the {older.graphs:,} graphs from {name_some(older.sources)}."
        )


def _describe(
    store: Objects, stored: Dataset, new: Dataset, lost: int, before: Manifest, restorable: int
) -> str:
    text = (
        f"This run replaces the {stored.graphs:,} graphs in {store.root}, from "
        f"{name_some(stored.sources)}, with {new.graphs:,}, which lack {lost:,} of them. "
    )
    restore = f"Until the next 'gc', 'graphgram restore {store.root}' brings back"
    if before.previous is None:
        text += f"{restore} the replaced ones. "
    elif before.provisional:
        text += f"Their run never finished. {restore} the {restorable:,} from before it. "
    else:
        text += f"{restore} these, but no longer the {before.previous.graphs:,} before them. "
    return text + "To add graphs to a store, use 'graphgram append'."


def _is_among(stored: Catalogue, new: Catalogue) -> Array:
    """Tell for each stored graph whether the new collection has it, under the same id.

    A generated id changes with its file's content. So a graph that has one may instead be matched
    with an equal graph, if no other stored graph has been.
    """
    places = pc.index_in(stored.ids, new.ids).fill_null(-1).to_numpy()
    is_kept = (places >= 0) & new.matches(places, stored)
    by_details = stored.has_details.all() and new.has_details.all()
    old_digests = stored.details if by_details else stored.digests
    new_digests = new.details if by_details else new.digests
    is_generated = pc.match_substring_regex(stored.ids, GENERATED_ID).to_numpy(zero_copy_only=False)
    unmatched = np.flatnonzero(is_generated & ~is_kept)
    spare_digests = np.delete(new_digests, places[is_kept])
    spare = Counter(spare_digests[np.isin(spare_digests, old_digests[unmatched])].tolist())
    for position in unmatched[np.isin(old_digests[unmatched], spare_digests)]:
        digest = bytes(old_digests[position])
        is_kept[position] = spare[digest] > 0
        spare[digest] -= 1
    return is_kept
