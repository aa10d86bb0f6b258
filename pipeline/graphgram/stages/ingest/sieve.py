"""Telling which of an append's graphs are new to the store."""

import numpy as np
import pyarrow as pa

from graphgram.errors import name_some
from graphgram.graphs import DIGEST_BYTES
from graphgram.readers import Reject
from graphgram.readers.ids import IdIndex
from graphgram.stages.ingest.parsing import Outline
from graphgram.store import results
from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset

_CONFLICT = "the store has a different graph under this id"
_IDS_AT_ONCE = 1 << 17


class Sieve:
    """Leaves out the graphs that the store has, and rejects those whose id it has for another."""

    def __init__(self, objects: Objects, dataset: Dataset) -> None:
        self.known = 0
        self.conflicts: list[str] = []  # These are the ids that other graphs have in the store.
        self._unusable = 0  # This counts the records that gave no graph at all.
        self._first_unusable: Reject | None = None
        self._index = IdIndex()
        hashes = np.empty((2, dataset.graphs), f"S{DIGEST_BYTES}")
        for some in Catalogue.in_runs(objects, dataset.shards, _IDS_AT_ONCE):
            hashes[:, self._index.number(some.ids.to_pylist())] = some.digests, some.details
        # The index stands in for the ids, which take much more memory.
        self._catalogue = Catalogue(pa.nulls(dataset.graphs), *hashes)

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

    def sift(self, outline: Outline) -> Outline:
        self._unusable += len(outline.rejects)
        if outline.rejects and self._first_unusable is None:
            self._first_unusable = outline.rejects[0]

        # The stored ids were numbered first, so the number of one is its graph's position.
        ids = outline.catalogue.ids.to_pylist()
        numbers = self._index.number(ids)
        stored = np.flatnonzero(numbers < len(self._catalogue.ids))
        if not len(stored):
            return outline
        is_same = self._catalogue.matches(numbers[stored], outline.catalogue.take(stored))
        differing = stored[~is_same]
        self.known += len(stored) - len(differing)
        self.conflicts += [ids[position] for position in differing]
        return outline.with_rejects(differing, _CONFLICT).without(stored)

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
