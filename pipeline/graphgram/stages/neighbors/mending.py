"""The lists of neighbours, once some graphs have been removed."""

from collections.abc import Iterator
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
from graphgram.support.arrays import spans

_SEARCHED_AT_ONCE = 16_384


def mended_entries(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    stored: NeighborResult,
    removal: Removal,
) -> Iterator[Lines]:
    """Yield the entries of each stored part. Only a list that is left too short is searched for."""
    table = PartedTable(context.objects.committed, stored.lists)
    lengths = [list_length(context.config, n) for n in (stored.graphs, combined.dataset.graphs)]
    probes = QUERY_PROBES_FACTOR * (stored.probes or FEWEST_PROBES)
    for _, rows in table.located():
        ends = np.array([rows.start, rows.stop])
        start, stop = (ends - np.searchsorted(removal.positions, ends)).tolist()
        if start < stop:
            search = mode.search_from(context, combined, slice(start, stop), probes)
            yield partial(_entries, table.within(rows), rows, removal, search, *lengths)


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


def _entries(
    table: PartedTable, rows: slice, removal: Removal, search: Search, old_k: int, k: int
) -> list[pa.Table]:
    staying = np.flatnonzero(removal.keeps(rows))
    owners = removal.new_positions(rows.start + staying)
    others, similarities = read_lists(table, rows, old_k).at(staying)
    lists = NeighborLists(removal.new_positions(others), similarities)
    entries = [Entries.of(owners, lists)]
    short = owners[np.count_nonzero(lists.rows != NOBODY, axis=1) < k]
    for span in spans(len(short), _SEARCHED_AT_ONCE):
        found = Entries.of(short[span], search(short[span], k + 1))
        entries.append(found.where(found.owners != found.others))
    return [Entries.joined(entries).table]
