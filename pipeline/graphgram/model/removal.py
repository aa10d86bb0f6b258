"""Which graphs leave a collection, and where that puts the others."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.tables import read_table
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import digest


@dataclass(frozen=True)
class Removal:
    positions: Ints  # These rise, and are those that the graphs had.
    ids: pa.Array

    def __len__(self) -> int:
        return len(self.positions)

    def keeps(self, rows: slice) -> Array:
        """Tell for each graph in a range of the old positions whether it stays."""
        return ~np.isin(np.arange(rows.start, rows.stop), self.positions)

    def new_positions(self, old: Ints) -> Ints:
        """Return where some graphs end up, or NOBODY for those that go."""
        moved = old - np.searchsorted(self.positions, old)
        return np.where(np.isin(old, self.positions), NOBODY, moved).astype(np.int32)

    def old_positions(self, new: Ints) -> Ints:
        return new + np.searchsorted(self.positions - np.arange(len(self)), new, "right")


class RemovedRecords:
    """Tells the records of a store's inputs whose graphs were removed.

    Their ids may since have come back with other graphs, whose own records must take precedence.
    """

    def __init__(self, objects: Objects, dataset: Dataset) -> None:
        self._inputs: dict[str, int] = {}  # How many inputs there were at the id's last removal.
        if dataset.removed_ids:
            digests, inputs = read_table(objects, dataset.removed_ids).to_pydict().values()
            self._inputs = dict(zip(digests, inputs, strict=True))

    def has(self, input_number: int, name: str) -> bool:
        return bool(self._inputs) and input_number < self._inputs.get(digest(name), 0)
