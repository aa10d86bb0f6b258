"""Lists of rejects that may be too long to hold in memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import SEEK_END
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import GraphgramError
from graphgram.readers.ids import IdIndex
from graphgram.store import results
from graphgram.store.tables import from_arrow_stream, to_arrow_stream

_ROWS_AT_ONCE = 1 << 16
_BYTES_HELD = 1 << 20


class RejectList:
    """Rejects in order. All but the latest are kept in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._blocks: list[tuple[int, int]] = []  # The start and length of each table in the file.
        self._latest = [results.rejects_table([])]
        self._held = 0
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield the rejects as one or more tables. Only an empty list gives an empty one."""
        for start, length in self._blocks:
            self._file.seek(start)
            yield from_arrow_stream(self._file.read(length))
        if self._held or not self._blocks:
            yield pa.concat_tables(self._latest)

    def add(self, rejects: pa.Table) -> None:
        if not len(rejects):
            return
        self._latest.append(rejects)
        self._held += len(rejects)
        self._count += len(rejects)
        if self._held >= _ROWS_AT_ONCE:
            self._spill()

    def add_merged(self, earlier: Iterable[pa.Table], later: Iterable[pa.Table]) -> None:
        """Add the earlier rejects, then those of other records, wherever their files now are."""
        index = IdIndex()
        for table in earlier:
            index.number(_records(table))
            self.add(table)
        known = len(index)
        for table in later:
            self.add(table.filter(pa.array(index.number(_records(table)) >= known)))

    def _spill(self) -> None:
        data = to_arrow_stream(pa.concat_tables(self._latest).combine_chunks())
        try:
            start = self._file.seek(0, SEEK_END)
            self._blocks.append((start, self._file.write(data)))
            self._file.flush()
        except OSError as error:
            raise GraphgramError(
                f"Cannot keep the rejects in the temporary folder {gettempdir()}: {error}. Free "
                "some space there, or set TMPDIR, then try again. A run or an append keeps its "
                "finished work."
            ) from None
        self._latest, self._held = [results.rejects_table([])], 0


@contextmanager
def reject_list() -> Iterator[RejectList]:
    with SpooledTemporaryFile(_BYTES_HELD) as file:
        yield RejectList(file)


def _records(rejects: pa.Table) -> list[str]:
    lines = rejects["line"].cast(pa.string())
    joined = pc.binary_join_element_wise(rejects["id"], lines, rejects["reason"], "\n")
    return list(joined.to_pylist())
