"""The temporary folder for copies of sources that are not on this disk, and their names."""

import atexit
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from graphgram.errors import InputError
from graphgram.support.remote import Url

STANDARD_INPUT = "standard input"

MEMORY = "memory:"  # This starts the name of a copy of graphs or tables that were in memory.

_COPY = re.compile(r".*/graphgram-sources-[^/]*/[^/]*/(\w+)/([^/]*)/?(.*)", re.DOTALL)
# One entry for each open `keeping_copies`. Appending and popping are safe across threads.
_users: list[None] = []


def standard_input() -> Path:
    """Return the path of a copy of standard input, which can be read only once."""
    path = folder() / STANDARD_INPUT
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("-: nothing is piped to standard input. Pipe a file in, or give its path.")
    unfinished = folder() / uuid4().hex
    try:
        with unfinished.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    except OSError as error:
        raise InputError(
            f"-: cannot copy standard input to {folder()} ({error}). Give the file's path."
        ) from None
    if unfinished.stat().st_size or not path.exists():  # If it has run dry, it was copied before.
        unfinished.replace(path)
    return path


def from_memory(name: str) -> Path:
    """Return where the copy of that name is kept, for as long as the call that was given it."""
    return folder() / "memory" / name.removeprefix(MEMORY)


def name_of(path: Path) -> str:
    """Return the name by which the user knows a file, which may be a copy."""
    if path.name == STANDARD_INPUT and path.parent == folder():
        return STANDARD_INPUT
    if "memory" in path.parts and path.is_relative_to(from_memory("")):
        return f"{MEMORY}{path.relative_to(from_memory(''))}"
    return str(address_of(path) or path)


def address_of(path: Path) -> Url | None:
    """Return the address of the object that `path` is a copy of, if it is one."""
    match = _COPY.fullmatch(str(path))
    return Url(*match.groups()) if match else None


@contextmanager
def keeping_copies() -> Iterator[None]:
    """Remove the copies when the last user leaves this block.

    This is for a process that may end by a signal, and so without running `atexit`.
    """
    _users.append(None)
    try:
        yield
    finally:
        _users.pop()
        if not _users and _folder.cache_info().currsize:
            _folder().cleanup()
            _folder.cache_clear()


def folder() -> Path:
    return Path(_folder().name)


@cache
def _folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="graphgram-sources-")
    atexit.register(folder.cleanup)
    return folder
