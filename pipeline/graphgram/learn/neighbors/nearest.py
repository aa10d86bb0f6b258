"""Each graph's most similar others, kept up to date as similarities arrive in any order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from pydantic import NonNegativeInt, PositiveInt

from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit
from graphgram.support.settings import Settings

DEFAULT_K = 10
NOBODY = -1  # This fills the places of a list that no graph has taken.
TIED = 1e-6  # Similarities this close differ by rounding.


class NeighborSettings(Settings):
    """The `neighbors` group of settings."""

    k: NonNegativeInt = DEFAULT_K
    candidates: PositiveInt = 100


class NeighborLists(NamedTuple):
    """A list of k neighbours for each graph, which is called the list's owner.

    Both arrays are graphs x k. The most similar comes first, and of equals, the earlier graph.
    """

    rows: Ints
    similarities: Floats

    @classmethod
    def empty(cls, graphs: int, k: int, dtype: DTypeLike = np.int32) -> "NeighborLists":
        rows = np.full((graphs, k), NOBODY, dtype)
        similarities = np.full((graphs, k), -np.inf, np.float32)
        return cls(rows, similarities)

    def offer(self, owners: Ints, others: Ints, similarities: Floats) -> None:
        """Consider each of `others` for the list of its owner. The three are broadcast together."""
        owners, others, similarities = np.broadcast_arrays(owners, others, similarities)
        _insert(
            np.array(owners, np.int32).ravel(),
            np.array(others, self.rows.dtype).ravel(),
            np.array(similarities, np.float32).ravel(),
            self.rows,
            self.similarities,
        )

    def offer_block(
        self, block: Floats, first_column: int, own: Ints | None = None, names: Ints | None = None
    ) -> None:
        """Consider consecutive graphs for every list, except each list's `own` graph.

        With `names`, a graph is listed by its entry there, and not by its position.
        """
        others = np.arange(first_column, first_column + block.shape[1])
        if names is not None:
            others, own = names[others], None if own is None else names[own]
        self.offer_all(np.arange(len(block)), others, block, own)

    def offer_all(self, owners: Ints, others: Ints, block: Floats, own: Ints | None = None) -> None:
        """Consider all the `others` for each owner's list. The block is owners x others.

        `own` gives, for every list, a graph that it leaves out.
        """
        if not self.rows.size:  # The compiled loop reads each list's last place.
            return
        left_out = np.full(len(owners), NOBODY) if own is None else own[owners]
        _insert_block(
            np.array(owners, np.int32),
            np.array(others, self.rows.dtype),
            np.array(left_out, self.rows.dtype),
            np.ascontiguousarray(block, np.float32),
            self.rows,
            self.similarities,
        )

    def at(self, owners: Ints) -> "NeighborLists":
        return NeighborLists(self.rows[owners], self.similarities[owners])

    def shares_found(self, truth: "NeighborLists") -> Floats:
        """Return each list's share of the true neighbours. A tie with the last one counts."""
        return np.asarray(np.mean(self.similarities >= truth.similarities[:, -1:] - TIED, axis=1))

    @property
    def novelty(self) -> Floats:
        """How far each graph's best similarity falls short of 1."""
        return np.maximum(1 - self.similarities[:, 0], 0)


@jit(allocates=False)
def _insert(owners: Ints, others: Ints, values: Floats, rows: Ints, similarities: Floats) -> None:
    for entry in range(len(owners)):
        owner, other, value = owners[entry], others[entry], values[entry]
        if owner != NOBODY and other != NOBODY and value >= similarities[owner, -1]:
            _insert_one(other, value, rows[owner], similarities[owner])


@jit(allocates=False)
def _insert_block(
    owners: Ints, others: Ints, left_out: Ints, block: Floats, rows: Ints, similarities: Floats
) -> None:
    for row, owner in enumerate(owners):
        values = block[row]
        floor = similarities[owner, -1]
        # Most rows have no entry that counts, which this vectorised loop finds quickly.
        passing = 0
        for column in range(len(values)):
            passing += values[column] >= floor
        if not passing:
            continue
        for column in range(len(values)):
            if values[column] >= floor and others[column] != left_out[row]:
                _insert_one(others[column], values[column], rows[owner], similarities[owner])
                floor = similarities[owner, -1]


@jit(allocates=False, inline=True)
def _insert_one(other: int, value: float, listed: Ints, values: Floats) -> None:
    """Insert a graph into a sorted list, unless it is there or falls short."""
    if value == values[-1] and listed[-1] <= other:
        return
    place = 0  # This counts the listed graphs that come before the new one.
    copies = 0
    for slot in range(len(listed)):
        place += (values[slot] > value) | ((values[slot] == value) & (listed[slot] < other))
        copies += listed[slot] == other
    if copies:
        return
    for slot in range(len(listed) - 1, place, -1):
        listed[slot] = listed[slot - 1]
        values[slot] = values[slot - 1]
    listed[place] = other
    values[place] = value
