"""Each graph's most similar others, kept up to date as similarities arrive in any order."""

from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit
from graphgram.support.settings import Settings

NOBODY = -1  # This fills the places of a list that no graph has taken.
TIED = 1e-6  # Similarities this close differ by rounding.
_USUAL_SHARE = 0.99


class NeighborSettings(Settings):
    """The `neighbors` group of settings."""

    k: PositiveInt = 10
    candidates: PositiveInt = 100


class NeighborLists(NamedTuple):
    """A list of k neighbours for each graph, which is called the list's owner.

    Both arrays are graphs x k. The most similar comes first, and of equals, the earlier graph.
    """

    rows: Ints
    similarities: Floats

    @classmethod
    def empty(cls, graphs: int, k: int) -> "NeighborLists":
        rows = np.full((graphs, k), NOBODY, np.int32)
        similarities = np.full((graphs, k), -np.inf, np.float32)
        return cls(rows, similarities)

    def offer(self, owners: Ints, others: Ints, similarities: Floats) -> None:
        """Consider each of `others` for the list of its owner. The three are broadcast together."""
        owners, others, similarities = np.broadcast_arrays(owners, others, similarities)
        _insert(
            np.array(owners, np.int32).ravel(),
            np.array(others, np.int32).ravel(),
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
        owners, columns = np.nonzero(block >= self._thresholds(block))
        if own is not None:
            is_another = own[owners] != columns + first_column
            owners = owners[is_another]
            columns = columns[is_another]
        others = columns + first_column
        self.offer(owners, others if names is None else names[others], block[owners, columns])

    def recall(self, truth: "NeighborLists") -> float:
        """Return the share of the true neighbours that were found. A tie with the last counts."""
        return float(np.mean(self.similarities >= truth.similarities[:, -1:] - TIED))

    @property
    def novelty(self) -> Floats:
        """How far each graph's best similarity falls short of 1."""
        return np.maximum(1 - self.similarities[:, 0], 0)

    @property
    def novel_above(self) -> float:
        """The novelty that few of these graphs exceed."""
        return float(np.quantile(self.novelty, _USUAL_SHARE)) + TIED

    def _thresholds(self, block: Floats) -> Floats:
        """Return, for each row of the block, what an entry must reach to stand a chance."""
        last_in_list = self.similarities[:, -1:]
        # Only a row's k + 1 best entries can matter, one of which may be the owner's own.
        surplus = block.shape[1] - (self.rows.shape[1] + 1)
        lists_have_room = np.isinf(last_in_list).any()
        if surplus > 0 and lists_have_room:
            return np.partition(block, surplus, axis=1)[:, surplus : surplus + 1]
        return last_in_list


@jit(allocates=False)
def _insert(owners: Ints, others: Ints, values: Floats, rows: Ints, similarities: Floats) -> None:
    """Insert each of `others` into its owner's sorted list, unless it is there or falls short."""
    k = rows.shape[1]
    for entry in range(len(owners)):
        owner = owners[entry]
        other = others[entry]
        value = values[entry]
        if owner == NOBODY or other == NOBODY or value < similarities[owner, -1]:
            continue
        listed = rows[owner]
        listed_values = similarities[owner]
        place = 0  # This counts the listed graphs that come before the new one.
        for slot in range(k):
            if listed[slot] == other:
                place = k
                break
            wins_tie = listed_values[slot] == value and listed[slot] < other
            if listed_values[slot] > value or wins_tie:
                place += 1
        if place < k:
            for slot in range(k - 1, place, -1):
                listed[slot] = listed[slot - 1]
                listed_values[slot] = listed_values[slot - 1]
            listed[place] = other
            listed_values[place] = value
