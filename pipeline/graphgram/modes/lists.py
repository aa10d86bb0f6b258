"""The entries of neighbour lists, as either mode hands them on to be stored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from graphgram.config import Config
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.store.partitioned import PartedTable
from graphgram.support.arrays import Array, Floats, Ints


class Entries(NamedTuple):
    """Graphs that belong in others' lists, with both named by their positions."""

    owners: Ints
    others: Ints
    similarities: Floats

    @classmethod
    def of(cls, owners: Ints, lists: NeighborLists) -> Self:
        rows, ranks = np.nonzero(lists.rows != NOBODY)
        others, similarities = lists.rows[rows, ranks], lists.similarities[rows, ranks]
        return cls(owners[rows].astype(np.int32), others, similarities)

    @classmethod
    def reaching(cls, least: float, owners: Ints, others: Ints, block: Floats) -> Self:
        """Return the entries of a block, owners x others, that are at least so similar."""
        rows, columns = np.divmod(np.flatnonzero(block >= least), len(others))
        return cls(
            owners[rows].astype(np.int32), others[columns].astype(np.int32), block[rows, columns]
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        none = cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    @property
    def table(self) -> pa.Table:
        return pa.table(self._asdict())

    def where(self, is_kept: Array) -> "Entries":
        return Entries(self.owners[is_kept], self.others[is_kept], self.similarities[is_kept])


def list_length(config: Config, graphs: int) -> int:
    """Return how many neighbours a search finds.

    With `neighbors.k: 0` the clustering may still search, and needs a list to measure its recall.
    """
    return min(max(1, config.neighbors.k), graphs - 1)


def read_lists(table: PartedTable, rows: slice, k: int) -> NeighborLists:
    """Return a list of `k` for each graph in a range. It is empty if the table has none."""
    lists = NeighborLists.empty(rows.stop - rows.start, k)
    stored = list(table.lines_of(rows, ["rank", "row", "similarity"]))
    if stored:
        ranks, others, similarities = map(np.asarray, pa.concat_tables(stored).columns)
        owners = np.cumsum(ranks == 1) - 1
        lists.rows[owners, ranks - 1] = others
        lists.similarities[owners, ranks - 1] = similarities
    return lists
