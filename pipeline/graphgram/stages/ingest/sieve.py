"""Telling which of an append's graphs are new to the store."""

import numpy as np

from graphgram.errors import name_some
from graphgram.readers import Reject
from graphgram.readers.ids import IdIndex
from graphgram.readers.parts import Part
from graphgram.store import results
from graphgram.store.shards import Catalogue
from graphgram.support.arrays import spans

_CONFLICT = "the store has a different graph under this id"
_IDS_AT_ONCE = 1 << 17


class Sieve:
    """Leaves out the graphs that the store has, and rejects those whose id it has for another."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.known = 0
        self.conflicts: list[str] = []  # These are the ids that other graphs have in the store.
        self._unusable = 0  # This counts the records that gave no graph at all.
        self._first_unusable: Reject | None = None
        self._catalogue = catalogue
        self._index = IdIndex()
        for rows in spans(len(catalogue.ids), _IDS_AT_ONCE):
            self._index.number(catalogue.ids[rows].to_pylist())

    @property
    def rejected(self) -> int:
        return self._unusable + len(self.conflicts)

    @property
    def conflict_advice(self) -> str:
        ids = "ids" if len(self.conflicts) > 1 else "id"
        return (
            f"The store has a different graph under the {ids} {name_some(self.conflicts)}, and "
            "keeps its own. To add the new, give them new ids."
        )

    def sift(self, part: Part) -> Part:
        self._unusable += len(part.rejects)
        if part.rejects and self._first_unusable is None:
            self._first_unusable = part.rejects[0]
        if not len(part.graphs):
            return part

        # The stored ids were numbered first, so the number of one is its graph's position.
        numbers = self._index.number(part.graphs.ids.tolist())
        is_stored = numbers < len(self._catalogue.ids)
        if not is_stored.any():
            return part
        stored = np.flatnonzero(is_stored)
        is_same = self._catalogue.matches(numbers[stored], Catalogue.of(part.graphs[stored]))
        differing = stored[~is_same]
        conflicts = [part.reject(position, _CONFLICT) for position in differing]
        self.known += len(stored) - len(conflicts)
        self.conflicts += [reject.id for reject in conflicts]
        rejects = sorted(part.rejects + conflicts, key=lambda reject: (reject.file, reject.line))
        return Part(part.graphs[np.flatnonzero(~is_stored)], rejects, part.dropped)

    def warnings(self) -> list[str]:
        found = []
        first = self._first_unusable
        if first:
            records = "records" if self._unusable > 1 else "record"
            found.append(
                f"{self._unusable:,} {records} gave no graph, first at {first.file}, line "
                f"{first.line}: {first.reason.rstrip('.')}. See {results.REJECTS}."
            )
        if self.conflicts:
            found.append(f"{self.conflict_advice} See {results.REJECTS}.")
        return found
