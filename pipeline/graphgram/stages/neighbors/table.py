"""The table of neighbours, which the workers write a part each.

Entries are first brought to the part of the neighbour, which knows its id, and then to the part
of the graph whose list they enter.
"""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.context import Context, Ingested
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.modes.lists import Entries, read_lists
from graphgram.store import results
from graphgram.store.interim import scratch
from graphgram.store.objects import Objects
from graphgram.store.partitioned import (
    PartedTable,
    PlannedPart,
    part_spans,
    plan_parts,
    unchanged_parts,
)
from graphgram.store.records import Part
from graphgram.store.shard_index import ShardIndex
from graphgram.store.shuffle import Lines, shuffle
from graphgram.support.arrays import Floats, joined, spans
from graphgram.support.executors import IN_PROCESS
from graphgram.support.progress import track

_MOST_NOVELTIES = 1 << 20
_LINES_AT_ONCE = 1 << 18


class _PartToWrite(NamedTuple):
    plan: PlannedPart
    shards: ShardIndex
    entries: Lines
    earlier: PartedTable
    unchanged: Part | None  # This will do if no entry comes.


def write_lists(
    context: Context, graphs: Ingested, found: Sequence[Lines], k: int, earlier: Sequence[Part]
) -> tuple[list[Part], Floats]:
    """Merge the entries that were `found` into the `earlier` lists.

    Return the parts, and two rows: the novelty and the node count of evenly spaced graphs, or of
    all if they are not many.
    """
    objects, ranges = context.objects, part_spans(graphs.dataset.graphs)
    executor = context.executor if len(ranges) > 1 else IN_PROCESS
    planned = plan_parts(objects, results.NEIGHBORS, ranges)
    unchanged = {part.path: part for part in unchanged_parts(earlier, planned)}
    stored = PartedTable(objects.committed, earlier)
    write = partial(_write_part, objects, k, ceil(graphs.dataset.graphs / _MOST_NOVELTIES))
    parts, novelties = [], []
    with scratch(objects) as files:
        by_neighbor = shuffle(executor, files.below("neighbors"), found, "others", ranges)
        named = (
            partial(_with_ids, objects, graphs.shards.within(rows), rows, entries)
            for rows, entries in zip(ranges, by_neighbor, strict=True)
        )
        by_owner = shuffle(executor, files.below("owners"), named, "owners", ranges)
        tasks = (
            _PartToWrite(
                plan,
                graphs.shards.within(plan.rows),
                entries,
                stored.within(plan.rows),
                unchanged.get(plan.path),
            )
            for plan, entries in zip(planned, by_owner, strict=True)
        )
        with track("neighbors: parts written", len(planned)) as advance:
            for part, novelty in executor.in_order(write, tasks):
                parts.append(part)
                novelties.append(novelty)
                advance(1)
    return parts, np.hstack(novelties)


def write_no_lists(objects: Objects, graphs: int) -> list[Part]:
    (plan,) = plan_parts(objects, results.NEIGHBORS, [slice(0, graphs)])
    no_ids, no_lists = pa.array([], pa.string()), NeighborLists.empty(0, 1)
    return [plan.write(objects, [results.neighbors_table(no_ids, *no_lists, no_ids)])]


def _with_ids(objects: Objects, shards: ShardIndex, rows: slice, entries: Lines) -> list[pa.Table]:
    tables = entries()
    if not tables:
        return []
    ids = shards.read_ids(objects, rows)
    return [
        table.append_column("neighbor", ids.take(table["others"].to_numpy() - rows.start))
        for table in tables
    ]


def _write_part(objects: Objects, k: int, step: int, task: _PartToWrite) -> tuple[Part, Floats]:
    plan, shards, entries, earlier, unchanged = task
    lists, tables = read_lists(earlier, plan.rows, k), entries()
    before = lists.rows.copy()
    for table in tables:
        owners, others, similarities = (table[name].to_numpy() for name in Entries._fields)
        lists.offer(owners - plan.rows.start, others, similarities)
    nodes = shards.read(objects, plan.rows, ["nodes"])["nodes"].to_numpy()
    novelty = np.array([lists.novelty[::step], nodes[::step]])
    if unchanged and np.array_equal(before, lists.rows):
        return unchanged, novelty

    # Every listed graph came with its id, either in an entry or in an earlier line.
    named = [table.select(["others", "neighbor"]) for table in tables]
    named += earlier.lines_of(plan.rows, ["row", "neighbor"])
    positions = np.concatenate([table[0].to_numpy() for table in named])
    distinct, firsts = np.unique(positions, return_index=True)
    names = joined(chunk for table in named for chunk in table[1].chunks).take(firsts)
    ids = shards.read_ids(objects, plan.rows)

    def lines(span: slice) -> pa.Table:
        rows = lists.rows[span]
        neighbors = names.take(np.searchsorted(distinct, rows.ravel()))
        return results.neighbors_table(ids[span], rows, lists.similarities[span], neighbors)

    batches = map(lines, spans(plan.graphs, max(1, _LINES_AT_ONCE // k)))
    return plan.write(objects, batches), novelty
