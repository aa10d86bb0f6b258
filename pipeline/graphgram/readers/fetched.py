"""Sources that are not on this disk, copied to a folder that lasts as long as the process."""

import atexit
import glob
import logging
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from graphgram.errors import InputError, NoMatchError
from graphgram.support.hashing import digest
from graphgram.support.remote import WEB_SCHEMES, Url, explained, retried

log = logging.getLogger(__name__)

STANDARD_INPUT = "standard input"

MEMORY = "memory:"  # This starts the name of a copy of graphs or tables that were in memory.

_COPY = re.compile(r".*/graphgram-sources-[^/]*/[^/]*/(\w+)/([^/]*)/?(.*)", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")
# One entry for each open `keeping_copies`. Appending and popping are safe across threads.
_users: list[None] = []


def fetch(url: Url) -> Path:
    """Copy an object, or all below a prefix, and return the path of the copy.

    For a pattern, copy its matches and return the same pattern over the copies.
    """
    found = _objects_at(url)
    if not found:
        raise NoMatchError(f"{url}: no object has this name, prefix or pattern. {url.advice}.")
    versions = digest([(entry["path"], entry["e_tag"], entry["size"]) for entry in found])
    root = Path(folder(), versions, url.scheme, url.bucket)
    missing = [entry["path"] for entry in found if not (root / entry["path"]).exists()]
    if missing:
        log.info("fetching %s", url)
    for path in missing:
        _download(url.whole_bucket / path, root / path)
    if _WILDCARD.search(url.path):
        return Path(glob.escape(str(root)), url.path)
    return root / url.path


def _objects_at(url: Url) -> list[Any]:
    """Return the entries of the objects that a name, a prefix or a pattern stands for."""
    wildcard = _WILDCARD.search(url.path)
    prefix = url.path[: wildcard.start()].rpartition("/")[0] if wildcard else url.path
    with explained("read", url):
        entries = _head(url) if prefix and not wildcard else []
        if not entries:
            entries = [
                entry for page in url.whole_bucket.backend.list(prefix or None) for entry in page
            ]

    # A store that an earlier run wrote below the prefix is no part of the input.
    names = {entry["path"] for entry in entries}
    leased = [name.removesuffix("lease") for name in names if name.endswith("/lease")]
    stores = tuple(
        folder for folder in leased if f"{folder}manifest.json" in names and folder != f"{prefix}/"
    )
    entries = [entry for entry in entries if not entry["path"].startswith(stores)]
    if wildcard:
        entries = [entry for entry in entries if _might_match(entry["path"], url.path)]
    # Some tools mark a folder with an empty object of its name.
    folders = {str(parent) for entry in entries for parent in Path(entry["path"]).parents}
    return [entry for entry in entries if entry["path"] not in folders]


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
    return str(_address_of(path) or path)


def _address_of(path: Path) -> Url | None:
    """Return the address of the object that `path` is a copy of, if it is one."""
    match = _COPY.fullmatch(str(path))
    return Url(*match.groups()) if match else None


def fetch_if_there(path: Path) -> None:
    """Copy the object that belongs at `path`, beside another copy, if there is one."""
    url = _address_of(path)
    if url and url.path and url.scheme not in WEB_SCHEMES and not path.exists():
        with explained("read", url):
            there = _head(url)
        if there:
            _download(url, path)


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


def _head(url: Url) -> list[Any]:
    """Return the object's entry in a list, which is empty if the object is missing or empty."""
    try:
        entry = url.whole_bucket.backend.head(url.path)
    except FileNotFoundError:
        return []
    return [entry] if entry["size"] else []


def _might_match(path: str, pattern: str) -> bool:
    """Return whether the object is worth copying.

    Here a star also crosses slashes. The pattern is later applied to the copies, as to any files.
    """
    pattern = pattern.replace("**/", "*")
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def _download(url: Url, path: Path) -> None:
    with explained("make a temporary copy of", url):
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = Path(folder(), uuid4().hex)
        retried(partial(_stream, url, unfinished))
        unfinished.replace(path)


def _stream(url: Url, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(url.whole_bucket.backend.get(url.path).stream())
