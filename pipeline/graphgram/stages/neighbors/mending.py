"""The lists of neighbours, once some graphs have been removed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.context import Combined, Context
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.model.cells import QUERY_PROBES_FACTOR
from graphgram.model.removal import Removal
from graphgram.modes.base import Mode, Recall, Search
from graphgram.modes.lists import Entries, list_length, read_lists
from graphgram.modes.low_rank.search import FEWEST_PROBES
from graphgram.modes.recall import find_truth
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import NeighborResult, Part
from graphgram.store.shuffle import Lines
from graphgram.support.arrays import Ints, spans

_SEARCHED_AT_ONCE = 16_384
_PARTS_PER_SEARCH = 4  # Reading the cells takes most of a search's time, so parts share one.

_ReadRemaining = Callable[[], tuple[Ints, NeighborLists]]


def mended_entries(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    stored: NeighborResult,
    removal: Removal,
) -> Iterator[Lines]:
    """Yield the entries that remain, and new ones for each list that is left too short."""
    table = PartedTable(context.objects.committed, stored.lists)
    old_k, k = (list_length(context.config, n) for n in (stored.graphs, combined.dataset.graphs))
    probes = QUERY_PROBES_FACTOR * (stored.probes or FEWEST_PROBES)
    ranges = [rows for _, rows in table.located() if removal.keeps(rows).any()]
    remaining = [partial(_remaining, table.within(rows), rows, removal, old_k) for rows in ranges]
    for group in spans(len(ranges), _PARTS_PER_SEARCH):
        ends = np.array([ranges[group.start].start, ranges[group.stop - 1].stop])
        rows = slice(*(ends - np.searchsorted(removal.positions, ends)).tolist())
        search = mode.search_from(context, combined, rows, probes)
        yield partial(_searched_entries, remaining[group], search, k)
    yield from (partial(_remaining_entries, read) for read in remaining)


def measure_recall(context: Context, combined: Combined[Any], lists: list[Part]) -> Recall:
    k = list_length(context.config, combined.dataset.graphs)
    truth = find_truth(context, combined, k, start=0)
    table = PartedTable(context.objects, lists)
    found = NeighborLists.empty(len(truth.positions), k)
    for _, rows in table.located():
        inside = np.flatnonzero((rows.start <= truth.positions) & (truth.positions < rows.stop))
        listed = read_lists(table, rows, k).at(truth.positions[inside] - rows.start)
        found.offer(inside[:, None], *listed)
    return truth.recall_of(found)


def _remaining(
    table: PartedTable, rows: slice, removal: Removal, old_k: int
) -> tuple[Ints, NeighborLists]:
    """Return the graphs of a part that stay, and their lists, all in the new positions."""
    staying = np.flatnonzero(removal.keeps(rows))
    others, similarities = read_lists(table, rows, old_k).at(staying)
    lists = NeighborLists(removal.new_positions(others), similarities)
    return removal.new_positions(rows.start + staying), lists


def _remaining_entries(read: _ReadRemaining) -> list[pa.Table]:
    return [Entries.of(*read()).table]


def _searched_entries(parts: Sequence[_ReadRemaining], search: Search, k: int) -> list[pa.Table]:
    remaining = (read() for read in parts)
    short = np.concatenate(
        [owners[(lists.rows != NOBODY).sum(axis=1) < k] for owners, lists in remaining]
    )
    batches = (short[span] for span in spans(len(short), _SEARCHED_AT_ONCE))
    found = (Entries.of(owners, search(owners, k + 1)) for owners in batches)
    return [entries.where(entries.owners != entries.others).table for entries in found]
