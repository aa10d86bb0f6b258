"""Taking graphs out of the shards, and their ids out of all that was recorded about the input."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.context import Context
from graphgram.model.removal import Removal
from graphgram.stages.ingest.cutting import totals_of
from graphgram.stages.ingest.twins import describe_twins
from graphgram.store import results, shards
from graphgram.store.objects import Objects
from graphgram.store.records import MOST_CLASSES_COUNTED, Dataset, Input, Shard, StoredFile
from graphgram.store.tables import read_parts, read_table, write_table
from graphgram.support.arrays import Ints
from graphgram.support.hashing import digest
from graphgram.support.progress import track


def without(context: Context, stored: Dataset, removal: Removal) -> Dataset:
    """Write the changed files, and return the collection of the graphs that remain."""
    objects = context.objects
    remaining, lost = _cut_shards(context, stored, removal)
    from_fit = np.count_nonzero(removal.positions < stored.fitted)
    appended = np.count_nonzero(removal.positions >= stored.graphs - stored.appended)
    rejects, rejected = without_ids(objects, stored.rejects, "id", removal)
    quoted = [f"'{name}'" for name in removal.ids.to_pylist()]

    def not_quoting_ids(messages: list[str]) -> list[str]:
        return [text for text in messages if not any(name in text for name in quoted)]

    classes = len(shards.distinct_classes(objects, remaining)) if stored.classes else 0
    changes: dict[str, Any] = {name: getattr(stored, name) - count for name, count in lost.items()}
    changes |= {
        "key": digest(stored.key, "without", removal.positions.tolist()),
        "shards": remaining,
        "classes": min(classes, MOST_CLASSES_COUNTED),
        "appended": stored.appended - int(appended),
        "since_fit": stored.since_fit - int(len(removal) - from_fit),
        "removed": stored.removed + len(removal),
        "removed_from_fit": stored.removed_from_fit + int(from_fit),
        "removed_ids": _note_removed_ids(objects, stored, removal),
        "rejects": rejects,
        "rejected": rejected,
        "inputs": [_input_without(objects, entry, removal) for entry in stored.inputs],
        "notes": not_quoting_ids(stored.notes),
        "cautions": not_quoting_ids(stored.cautions),
    }
    dataset = stored.model_copy(update=changes)
    return dataset.model_copy(update={"twins": describe_twins(objects, dataset)})


def without_ids(
    objects: Objects, file: StoredFile, column: str, removal: Removal
) -> tuple[StoredFile, int]:
    """Write a table again without the rows of the removed graphs. Return it, and its length."""
    lengths = []

    def remaining(table: pa.Table) -> pa.Table:
        table = table.filter(pc.invert(pc.is_in(table[column], removal.ids)))
        lengths.append(len(table))
        return table

    written = write_table(objects, file.path, map(remaining, read_parts(objects.committed, file)))
    return written, sum(lengths)


def _cut_shards(
    context: Context, stored: Dataset, removal: Removal
) -> tuple[list[Shard], Counter[str]]:
    """Return the shards that still have graphs, and the totals of the graphs that they lost."""
    tasks = list(shards.locate(stored.shards, removal.positions))
    cut: dict[Shard, Shard | None] = {}
    lost = Counter[str]()
    with track("remove: shards", len(tasks)) as advance:
        for number, (shard, totals) in context.executor.map(partial(_cut, context.objects), tasks):
            cut[tasks[number][0]] = shard
            lost.update(totals)
            advance(1)
    return list(filter(None, (cut.get(shard, shard) for shard in stored.shards))), lost


def _cut(objects: Objects, task: tuple[Shard, Ints]) -> tuple[Shard | None, dict[str, int]]:
    shard, rows = task
    table = read_table(objects.committed, shard)
    lost = totals_of(table.take(rows))
    if len(rows) == len(table):
        objects.delete(shard.path)
        return None, lost
    remaining = table.take(np.delete(np.arange(len(table)), rows))
    return shards.write_rows(objects, shard.path, remaining), lost


def _input_without(objects: Objects, entry: Input, removal: Removal) -> Input:
    changes = {}
    if entry.rejects:
        changes["rejects"], _ = without_ids(objects, entry.rejects, "id", removal)
    if entry.renamed:
        changes["renamed"], _ = without_ids(objects, entry.renamed, "reason", removal)
    return entry.model_copy(update=changes)


def _note_removed_ids(objects: Objects, stored: Dataset, removal: Removal) -> StoredFile:
    digests = [digest(name) for name in removal.ids.to_pylist()]
    latest = pa.table({"id_digest": digests, "inputs": [len(stored.inputs)] * len(digests)})
    earlier = read_parts(objects.committed, stored.removed_ids) if stored.removed_ids else []
    return write_table(objects, results.REMOVED_IDS, [*earlier, latest])
