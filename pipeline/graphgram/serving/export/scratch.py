"""Temporary files that let a join keep what grows with the collection out of memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphgram.errors import GraphgramError
from graphgram.support.arrays import spans

_KEYS_AT_ONCE = 999  # Older builds of SQLite allow no more parameters.
# The file does not outlive the process, so it needs no journal. One transaction, which is never
# committed, saves taking a lock for each statement.
_SETUP = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;
CREATE TABLE entries (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a new temporary folder, and remove it afterwards."""
    try:
        folder = TemporaryDirectory(prefix="graphgram-join-")
    except OSError as error:
        raise cannot_write(error.filename or "the temporary folder", error) from None
    with folder:
        yield Path(folder.name)


def cannot_write(place: Path | str, error: Exception) -> GraphgramError:
    return GraphgramError(
        f"{place}: cannot write the join's temporary files ({error}). Free some space there, or "
        "set TMPDIR to a folder that has more, then export again."
    )


class DiskIndex:
    """A mapping from text to text or to whole numbers, of which memory holds only a small cache."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._cursor = database.executescript(_SETUP)

    def add(self, entries: Iterable[tuple[str, Any]], replace: bool = False) -> None:
        """Add keys and values. A key keeps its first value or, with `replace`, takes its last."""
        on_repeat = "REPLACE" if replace else "IGNORE"
        entries = sorted(entries, key=itemgetter(0))  # In this order each page is visited once.
        self._cursor.executemany(f"INSERT OR {on_repeat} INTO entries VALUES (?, ?)", entries)

    def get(self, key: str) -> Any:
        """Return the key's value, or None if it has none."""
        row = self._cursor.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def get_many(self, keys: list[str]) -> list[Any]:
        """Return what `get` would for each key, in fewer statements."""
        found: dict[str, Any] = {}
        distinct = sorted(dict.fromkeys(keys))
        for span in spans(len(distinct), _KEYS_AT_ONCE):
            marks = ",".join("?" * len(distinct[span]))
            query = f"SELECT key, value FROM entries WHERE key IN ({marks})"
            found.update(self._cursor.execute(query, distinct[span]))
        return [found.get(key) for key in keys]


@contextmanager
def disk_index() -> Iterator[DiskIndex]:
    """Yield an empty index, and remove its file afterwards."""
    with scratch_folder() as folder:
        try:
            with closing(sqlite3.connect(folder / "index.sqlite")) as database:
                yield DiskIndex(database)
        except sqlite3.OperationalError as error:
            raise cannot_write(folder.parent, error) from None
