"""Telling ids apart in memory that does not depend on their length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Ints

_GROWTH = 4  # Each run is more than this many times as long as the next.


class _Run(NamedTuple):
    """Rising hashes, and the number of each."""

    hashes: Ints
    numbers: Ints

    def merged(self, other: "_Run") -> "_Run":
        places = np.searchsorted(self.hashes, other.hashes)
        return _Run(
            np.insert(self.hashes, places, other.hashes),
            np.insert(self.numbers, places, other.numbers),
        )


class IdIndex:
    """Numbers ids as they first appear, at twelve bytes each.

    It keeps only their hashes, which differ between processes, so it serves one process. They lie
    in a few sorted runs of falling length, so that each hash is moved only log N times.
    """

    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def __len__(self) -> int:
        return sum(len(run.hashes) for run in self._runs)

    def number(self, ids: Sequence[str]) -> Ints:
        """Return the number of each id, giving the next free numbers to those that are new."""
        given = np.fromiter(map(hash, ids), np.int64, len(ids))
        hashes, firsts, inverse = np.unique(given, return_index=True, return_inverse=True)
        numbers = np.full(len(hashes), -1)
        for run in self._runs:
            places = np.searchsorted(run.hashes, hashes).clip(max=len(run.hashes) - 1)
            is_found = run.hashes[places] == hashes
            numbers[is_found] = run.numbers[places[is_found]]

        new = np.flatnonzero(numbers < 0)
        if len(new):
            numbers[new[np.argsort(firsts[new])]] = len(self) + np.arange(len(new))
            self._add(_Run(hashes[new], numbers[new].astype(np.uint32)))
        return numbers[inverse]

    def _add(self, run: _Run) -> None:
        while self._runs and len(self._runs[-1].hashes) <= _GROWTH * len(run.hashes):
            run = self._runs.pop().merged(run)
        self._runs.append(run)
