"""Telling ids apart in memory that does not depend on their length."""

from collections.abc import Sequence

import numpy as np

from graphgram.support.arrays import Ints


class IdIndex:
    """Numbers ids as they first appear, at twelve bytes each.

    It keeps only their hashes, which differ between processes, so it serves one process.
    """

    def __init__(self) -> None:
        self._hashes = np.empty(0, np.int64)  # Kept sorted.
        self._numbers = np.empty(0, np.uint32)

    def __len__(self) -> int:
        return len(self._hashes)

    def number(self, ids: Sequence[str]) -> Ints:
        """Return the number of each id, giving the next free numbers to those that are new."""
        distinct = {name: position for position, name in enumerate(dict.fromkeys(ids))}
        hashes = np.fromiter(map(hash, distinct), np.int64, len(distinct))
        places = np.searchsorted(self._hashes, hashes)
        new = places == np.searchsorted(self._hashes, hashes, side="right")
        numbers = len(self) - 1 + np.cumsum(new)
        numbers[~new] = self._numbers[places[~new]]

        rising = np.flatnonzero(new)[np.argsort(hashes[new])]
        self._hashes = np.insert(self._hashes, places[rising], hashes[rising])
        self._numbers = np.insert(self._numbers, places[rising], numbers[rising])
        return numbers[[distinct[name] for name in ids]]
