"""Cutting stored parts into shards of one size, which the workers write."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.graphs import EdgeCounts
from graphgram.store import shards
from graphgram.store.objects import Objects
from graphgram.store.parsed import ParsedParts
from graphgram.store.records import Shard
from graphgram.support.arrays import Ints
from graphgram.support.executors import Executor

_SHARDS_PER_TASK = 8  # One shard takes about as long to write as a task takes to schedule.


class Piece(NamedTuple):
    """Some rows of a stored part."""

    part: int
    rows: range | Ints
    new_ids: dict[int, str] | None = None  # By their rows in the part.


class Written(NamedTuple):
    """A shard, and the counts of what is in it."""

    shard: Shard
    totals: dict[str, int]  # These are named as in `Dataset`.
    classes: list[str]


def write_shards(
    objects: Objects,
    parts: ParsedParts,
    pieces: Iterable[Piece],
    first: int,
    size: int,
    executor: Executor,
) -> Iterator[Written]:
    """Write the pieces end to end as shards of `size` graphs, which are numbered from `first`."""
    numbered = enumerate(_cut(pieces, size), first)
    tasks = iter(lambda: list(islice(numbered, _SHARDS_PER_TASK)), [])
    return chain.from_iterable(executor.in_order(partial(_write_shards, objects, parts), tasks))


def _cut(pieces: Iterable[Piece], size: int) -> Iterator[list[Piece]]:
    """Yield the pieces of each shard. The last shard may be shorter."""
    shard: list[Piece] = []
    room = size
    for part, rows, new_ids in pieces:
        while len(rows):
            taken, rows = rows[:room], rows[room:]
            shard.append(Piece(part, taken, new_ids))
            room -= len(taken)
            if not room:
                yield shard
                shard, room = [], size
    if shard:
        yield shard


def _write_shards(
    objects: Objects, parts: ParsedParts, task: list[tuple[int, list[Piece]]]
) -> list[Written]:
    read = lru_cache(maxsize=1)(parts.get)  # A part often ends one shard and starts the next.
    written = []
    for number, pieces in task:
        table = shards.join_rows([_select(read(piece.part), piece) for piece in pieces])
        shard = shards.write_rows(objects, shards.path_of(number), table)
        classes = table["class"].unique().drop_null().to_pylist()
        written.append(Written(shard, totals_of(table), classes))
    return written


def totals_of(table: pa.Table) -> dict[str, int]:
    """Count what some rows of a shard hold, under the names that `Dataset` has."""
    has_edge_data = "edge_digest" in table.column_names
    counts = EdgeCounts.of(shards.from_table(table)) if has_edge_data else EdgeCounts()
    return {
        "graphs": len(table),
        "nodes": pc.sum(table["nodes"]).as_py(),
        "edges": pc.sum(pc.list_value_length(table["sources"])).as_py(),
        "weighted_edges": counts.weighted,
        "directed_edges": counts.directed,
        "without_class": table["class"].null_count,
    }


def _select(table: pa.Table, piece: Piece) -> pa.Table:
    _, rows, new_ids = piece
    if new_ids:
        ids = [new_ids.get(row, name) for row, name in enumerate(table["id"].to_pylist())]
        table = table.set_column(0, "id", pa.array(ids, pa.string()))
    return table[rows.start : rows.stop] if isinstance(rows, range) else table.take(rows)
