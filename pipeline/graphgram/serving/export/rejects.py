"""Looking up a store's rejects without holding them in memory."""

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.serving.export.scratch import DiskIndex
from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.store.tables import read_parts
from graphgram.support.arrays import spans

_ROWS_AT_ONCE = 1 << 14


def reject_keys(rejects: pa.Table) -> pa.ChunkedArray:
    lines = rejects["line"].cast(pa.string())
    columns = (rejects["file"], lines, rejects["id"], rejects["reason"])
    return pc.binary_join_element_wise(*columns, "\n")


class RejectIndex:
    """The store's listings of rejects. Each is indexed when it is first asked about."""

    def __init__(self, objects: Objects, index: DiskIndex) -> None:
        self._objects = objects
        self._index = index
        self._numbers: dict[str, int] = {}  # A number is shorter in a key than a listing's path.

    def has_file(self, listing: StoredFile, file: str) -> bool:
        """Tell whether a file of this name had any reject."""
        return bool(self._index.get(_key(self._load(listing), "file", file)))

    def has_id(self, listing: StoredFile, name: str) -> bool:
        """Tell whether any reject had this id."""
        return bool(self._index.get(_key(self._load(listing), "id", name)))

    def key_at(self, listing: StoredFile, file: str, line: int, name: str) -> str | None:
        """Return what `reject_keys` gives for this record, or None if it was not rejected."""
        return self._index.get(_key(self._load(listing), line, file, name))

    def reason_at(self, listing: StoredFile, file: str, line: int, name: str) -> str | None:
        key = self.key_at(listing, file, line, name)
        return key and key.removeprefix(f"{file}\n{line}\n{name}\n")

    def _load(self, listing: StoredFile) -> int:
        """Index the listing unless that is done, and return its number."""
        if listing.path not in self._numbers:
            number = self._numbers[listing.path] = len(self._numbers)
            for part in read_parts(self._objects, listing):
                for rows in spans(len(part), _ROWS_AT_ONCE):
                    self._add(number, part[rows])
        return self._numbers[listing.path]

    def _add(self, number: int, rejects: pa.Table) -> None:
        lines, files, ids = (rejects[column].to_pylist() for column in ("line", "file", "id"))
        places = (_key(number, *place) for place in zip(lines, files, ids, strict=True))
        self._index.add(zip(places, reject_keys(rejects).to_pylist(), strict=True), replace=True)
        self._index.add((_key(number, "file", file), True) for file in set(files))
        self._index.add((_key(number, "id", name), True) for name in ids)


def _key(*fields: int | str) -> str:
    """Return text that keeps the fields apart, whatever characters they contain."""
    return repr(fields)
