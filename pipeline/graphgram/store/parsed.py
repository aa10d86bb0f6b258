"""The parts that an ingest has parsed, which stay in scratch so that it can resume."""

from typing import NamedTuple

import pyarrow as pa

from graphgram.errors import GraphgramError
from graphgram.store.objects import SCRATCH, Objects, checksum
from graphgram.store.tables import from_arrow_stream, to_arrow_stream

FOLDER = f"{SCRATCH}/parsed"
_CHECKSUM_BYTES = 4


class ParsedParts(NamedTuple):
    """Numbered tables. Each file is an Arrow stream followed by its checksum."""

    store: Objects
    key: str  # A digest of all that decides what the parts hold.

    @classmethod
    def begin(cls, objects: Objects, key: str) -> "ParsedParts":
        """Keep what an earlier attempt left under this key, and remove all other parts."""
        store = objects.committed
        for other in store.folders(FOLDER) - {key}:
            store.delete_all(f"{FOLDER}/{other}")
        return cls(store, key)

    def write(self, number: int, table: pa.Table) -> None:
        data = to_arrow_stream(table)
        self.store.put(self._path(number), data + _seal(data))

    def find(self, number: int) -> pa.Table | None:
        """Return a part, or None if it is missing or damaged."""
        path = self._path(number)
        sealed = self.store.find(path) if self.store.has(path) else None
        if not sealed:
            return None
        data = sealed[:-_CHECKSUM_BYTES]
        if not data or _seal(data) != sealed[-_CHECKSUM_BYTES:]:
            return None
        return from_arrow_stream(data)

    def get(self, number: int) -> pa.Table:
        table = self.find(number)
        if table is None:
            raise GraphgramError(
                f"{self.store.root / self._path(number)} was removed or damaged during this run. "
                "Run again: finished work is kept."
            )
        return table

    def _path(self, number: int) -> str:
        return f"{FOLDER}/{self.key}/part-{number:08}"


def _seal(data: bytes) -> bytes:
    return checksum(data).to_bytes(_CHECKSUM_BYTES, "little")
