"""Splitting a store into a training and a test set, or into folds, and measuring what leaks."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.splitting import divide
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.learn.weights.held import hold
from graphgram.model.features import StoredFeatures, stored_features
from graphgram.modes.lists import Entries, read_lists
from graphgram.serving.structures import with_smiles
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable, part_spans
from graphgram.store.shard_index import ShardIndex
from graphgram.support.arrays import Floats, Ints, as_strings, spans
from graphgram.support.disk_arrays import DiskArray, disk_array
from graphgram.support.executors import Executor, Threads
from graphgram.support.machine import usable_cores

MOST_FOLDS = 100
LEVELS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4)

# A list holds only a few neighbours, so two dense series may be close with no link between them.
# Where comparing every pair is cheap, the closest pairs across the parts are added as links.
_MOST_PAIRS_COMPARED = 400_000_000
_MOST_ROUNDS = 4
_SAMPLED = 1024
_LINKS_AT_ONCE = 1 << 20
_COLUMNS_PER_TASK = 8192
_PLACE_BITS = 44  # A link's sort key has its similarity above its place among the links.


class Split(NamedTuple):
    parts: Ints  # Each graph's part.
    names: list[Any]  # What each part is called.
    leakage: dict[str, Any]

    def lines(self, objects: Objects, manifest: CompleteManifest) -> Iterator[pa.Table]:
        shards = ShardIndex.of(manifest.dataset.shards)
        for rows in part_spans(len(self.parts)):
            ids = as_strings(shards.read_ids(objects, rows))
            table = pa.table({"id": ids, "part": pa.array(self.names).take(self.parts[rows])})
            yield with_smiles(objects, manifest.dataset, table, np.r_[rows])


def split(
    objects: Objects, manifest: CompleteManifest, test: float | None, folds: int | None, seed: int
) -> Split:
    graphs = manifest.dataset.graphs
    names, shares = _parts_asked_for(graphs, test, folds)
    if not manifest.neighbors.settings["k"]:
        raise InputError(
            f"{objects.root} has no lists of neighbours, which a split follows. Repeat its run "
            "with --set neighbors.k=10."
        )
    if seed < 0:
        raise InputError(f"seed: got {seed}, but it should be 0 or more.")
    features = stored_features(objects, manifest)
    shuffled = np.random.default_rng(seed).permutation(np.arange(graphs, dtype=np.int32))
    held_out = graphs if folds else graphs * shares[1]
    checks_all = held_out * graphs <= _MOST_PAIRS_COMPARED or held_out <= _SAMPLED

    with (
        disk_array(np.int32) as ends,
        disk_array(np.uint64) as keys,
        closing(Threads(usable_cores())) as threads,
    ):
        for entries in _listed_links(objects, manifest):
            _add_links(ends, keys, entries)
        parts: Ints = np.empty(0, np.int16)
        for _ in range(_MOST_ROUNDS if checks_all else 1):
            earlier, parts = parts, _divide(ends, keys, shares, shuffled)
            if np.array_equal(earlier, parts):
                break
            checked = shuffled if folds else shuffled[parts[shuffled] == 1]
            checked = np.sort(checked if checks_all else checked[:_SAMPLED])
            across = _nearest_across(features, parts, checked, threads)
            _add_links(ends, keys, Entries.of(checked, across))

    sizes = np.bincount(parts, minlength=len(names)).tolist()
    nearest = across.similarities[:, 0]
    leakage = {
        "sizes": dict(zip(map(str, names), sizes, strict=True)),
        "checked": len(checked),
        "median": float(np.median(nearest)),
        "greatest": float(nearest.max()),
        "share_at": {str(level): float(np.mean(nearest >= level)) for level in LEVELS},
    }
    return Split(parts, names, leakage)


def _parts_asked_for(
    graphs: int, test: float | None, folds: int | None
) -> tuple[list[Any], Floats]:
    if folds is not None and test is not None:
        raise InputError("A split has either a test set or folds. Give only one of the two.")
    if folds is not None:
        most = min(graphs, MOST_FOLDS)
        if not 2 <= folds <= most:
            raise InputError(f"folds: got {folds:,}, but it should be from 2 to {most}.")
        return list(range(folds)), np.full(folds, 1 / folds)
    test = 0.2 if test is None else test
    if not 1 <= test * graphs <= graphs - 1:
        raise InputError(
            f"test: got {test:g}, but it should be a share, such as 0.2, that leaves some of the "
            f"{graphs:,} graphs on each side."
        )
    return ["train", "test"], np.array([1 - test, test])


def _listed_links(objects: Objects, manifest: CompleteManifest) -> Iterator[Entries]:
    table = PartedTable(objects, manifest.neighbors.lists)
    k = min(manifest.neighbors.settings["k"], manifest.dataset.graphs - 1)
    return (Entries.of(np.r_[rows], read_lists(table, rows, k)) for _, rows in table.located())


def _add_links(ends: DiskArray, keys: DiskArray, links: Entries) -> None:
    # The bits of a positive float rise with it, so their complement puts the most similar first.
    bits = ~np.maximum(links.similarities, np.float32(1e-30)).view(np.uint32)
    places = np.arange(len(keys), len(keys) + len(bits), dtype=np.uint64)
    keys.append(bits.astype(np.uint64) >> (_PLACE_BITS - 32) << _PLACE_BITS | places)
    ends.append(np.column_stack([links.owners, links.others]))


def _divide(ends: DiskArray, keys: DiskArray, shares: Floats, shuffled: Ints) -> Ints:
    pairs, in_order = ends.whole().reshape(-1, 2), keys.whole()
    in_order.sort()

    def links(chosen: slice) -> Iterator[Ints]:
        for span in spans(chosen.stop, _LINKS_AT_ONCE, chosen.start):
            yield np.take(pairs, (in_order[span] % (1 << _PLACE_BITS)).astype(np.int64), axis=0)

    return divide(links, len(in_order), shares, shuffled)


def _nearest_across(
    features: StoredFeatures, parts: Ints, positions: Ints, threads: Executor
) -> NeighborLists:
    """Return, for each of some graphs, the most similar graph in any other part."""
    nearest = NeighborLists.empty(len(positions), 1)
    if len(positions):
        scan = partial(_scan, features, features.at(positions), parts[positions], parts)
        for _, found in threads.map(scan, spans(features.size, _COLUMNS_PER_TASK)):
            nearest.offer(np.arange(len(positions))[:, None], *found)
    return nearest


def _scan(
    features: StoredFeatures, graphs: Encoded, own_parts: Ints, parts: Ints, span: slice
) -> NeighborLists:
    found = NeighborLists.empty(len(graphs), 1)
    held = hold(features.kernel, graphs, len(graphs) * (span.stop - span.start))
    for columns in spans(span.stop, features.tile, span.start):
        compare = held.against(features.rows(columns))
        for rows in (np.r_[some] for some in spans(len(graphs), held.rows_at_once)):
            block = np.where(own_parts[rows, None] == parts[columns], -np.inf, compare(rows))
            best = block.max(axis=1)
            others = np.where(np.isfinite(best), columns.start + block.argmax(axis=1), NOBODY)
            found.offer(rows, others, best)
    return found
