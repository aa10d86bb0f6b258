"""Finding the shards that hold the graphs at some positions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.store.objects import Objects
from graphgram.store.records import Shard
from graphgram.store.tables import read_table
from graphgram.support.arrays import (
    Ints,
    joined,
    offsets_of,
)


class ShardIndex(NamedTuple):
    """Consecutive shards, with the positions that their graphs have in the collection."""

    shards: Sequence[Shard]
    offsets: Ints  # Where each shard starts, and where the last one ends.

    @classmethod
    def of(cls, shards: Sequence[Shard], first: int = 0) -> "ShardIndex":
        return cls(shards, first + offsets_of([shard.graphs for shard in shards]))

    def within(self, rows: slice) -> "ShardIndex":
        """Return the index of only the shards that hold a range of the graphs."""
        first, last = self._numbers(np.array([rows.start, rows.stop - 1]))
        return ShardIndex(self.shards[first : last + 1], self.offsets[first : last + 2])

    def locate(self, positions: Ints) -> Iterator[tuple[Shard, Ints]]:
        """Yield each shard that holds some of the rising `positions`, and their rows in it."""
        if not len(positions):
            return
        shards, offsets = self.within(slice(positions[0], positions[-1] + 1))
        cuts = np.searchsorted(positions, offsets)
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            yield shards[number], positions[cuts[number] : cuts[number + 1]] - offsets[number]

    def read(self, objects: Objects, rows: slice, columns: list[str]) -> pa.Table:
        """Read some columns for a range of the graphs."""
        shards, offsets = self.within(rows)
        table = pa.concat_tables(read_table(objects, shard, columns) for shard in shards)
        return table[rows.start - offsets[0] : rows.stop - offsets[0]]

    def read_ids(self, objects: Objects, rows: slice) -> pa.Array:
        return joined(self.read(objects, rows, ["id"])["id"].chunks)

    def _numbers(self, positions: Ints) -> list[int]:
        if positions.min() < self.offsets[0] or positions.max() >= self.offsets[-1]:
            held = f"{self.offsets[0]} to {self.offsets[-1] - 1}"
            raise IndexError(f"these shards hold only the graphs from {held}")
        return list(np.searchsorted(self.offsets, positions, side="right") - 1)
