"""Each graph's most similar others, kept up to date as similarities arrive in any order."""

from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit
from graphgram.support.settings import Settings

NOBODY = -1
TIED = 1e-6  # Similarities this close differ by rounding.
_USUAL_SHARE = 0.99


class NeighborSettings(Settings):
    k: PositiveInt = 10
    candidates: PositiveInt = 100


class Nearest(NamedTuple):
    """Graphs x k, most similar first. Of equals, the earlier graph comes first."""

    rows: Ints
    similarities: Floats

    @classmethod
    def empty(cls, graphs: int, k: int) -> "Nearest":
        return cls(
            np.full((graphs, k), NOBODY, np.int32), np.full((graphs, k), -np.inf, np.float32)
        )

    def offer(self, owners: Ints, others: Ints, similarities: Floats) -> None:
        """Consider each of `others` for the list of its owner. The three are broadcast together."""
        owners, others, similarities = np.broadcast_arrays(owners, others, similarities)
        owners, others = (np.array(part, np.int32).ravel() for part in (owners, others))
        _offer(
            owners, others, np.array(similarities, np.float32).ravel(), self.rows, self.similarities
        )

    def offer_block(self, block: Floats, first_column: int, own: Ints | None = None) -> None:
        """Consider consecutive graphs for every list, except each list's `own` graph."""
        owners, columns = np.nonzero(block >= self._bar(block))
        wanted = slice(None) if own is None else own[owners] != columns + first_column
        self.offer(owners[wanted], columns[wanted] + first_column, block[owners, columns][wanted])

    def recall(self, truth: "Nearest") -> float:
        """The share of the true neighbours that were found. One that ties with the last of them counts."""
        return float(np.mean(self.similarities >= truth.similarities[:, -1:] - TIED))

    @property
    def novelty(self) -> Floats:
        return np.maximum(1 - self.similarities[:, 0], 0)

    @property
    def novel_above(self) -> float:
        """The novelty that few of these graphs exceed."""
        return float(np.quantile(self.novelty, _USUAL_SHARE)) + TIED

    def _bar(self, block: Floats) -> Floats:
        """What an entry must reach to stand a chance."""
        bar, spare = self.similarities[:, -1:], block.shape[1] - self.rows.shape[1] - 1
        if spare > 0 and np.isinf(bar).any():
            return np.partition(block, spare, axis=1)[:, spare : spare + 1]
        return bar


@jit(allocates=False)
def _offer(owners: Ints, others: Ints, values: Floats, rows: Ints, similarities: Floats) -> None:
    for entry in range(len(owners)):
        owner, other, value = owners[entry], others[entry], values[entry]
        if owner == NOBODY or other == NOBODY or value < similarities[owner, -1]:
            continue
        held, ranks, place = rows[owner], similarities[owner], 0
        for slot in range(len(held)):
            if held[slot] == other:
                place = len(held)
                break
            place += ranks[slot] > value or (ranks[slot] == value and held[slot] < other)
        if place < len(held):
            for slot in range(len(held) - 1, place, -1):
                held[slot], ranks[slot] = held[slot - 1], ranks[slot - 1]
            held[place], ranks[place] = other, value
