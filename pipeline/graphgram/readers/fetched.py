"""Sources in object storage, as copies in a temporary folder that lasts as long as the process."""

import atexit
import glob
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from graphgram.errors import NoMatchError
from graphgram.support.hashing import digest
from graphgram.support.remote import Url, explained, retried

log = logging.getLogger(__name__)

_COPY = re.compile(r".*/graphgram-sources-[^/]*/[^/]*/(\w+)/([^/]*)/?(.*)", re.DOTALL)
_MAGIC = re.compile(r"[*?[]")
_users: list[None] = []


def fetch(url: Url) -> Path:
    """The copy of an object or of all below a prefix. For a pattern, the same pattern over copies of its matches."""
    pattern = _MAGIC.search(url.path)
    prefix = url.path[: pattern.start()].rpartition("/")[0] if pattern else url.path
    bucket = url.whole_bucket
    with explained("read", url):
        found = [] if pattern or not prefix else _head(url)
        found = found or [entry for page in bucket.backend.list(prefix or None) for entry in page]
    names = {entry["path"] for entry in found}
    stores = tuple(
        folder
        for folder in (name.removesuffix("lease") for name in names if name.endswith("/lease"))
        if f"{folder}manifest.json" in names and folder != f"{prefix}/"
    )
    found = [
        e
        for e in found
        if not e["path"].startswith(stores) and (not pattern or _might_match(e["path"], url.path))
    ]
    # Some tools mark a folder with an empty object of its name.
    folders = {str(parent) for entry in found for parent in Path(entry["path"]).parents}
    if not (found := [entry for entry in found if entry["path"] not in folders]):
        raise NoMatchError(f"{url}: no object has this name, prefix or pattern. {url.advice}.")

    versions = digest([(entry["path"], entry["e_tag"], entry["size"]) for entry in found])
    root = Path(_folder().name, versions, url.scheme, url.bucket)
    if missing := [entry for entry in found if not (root / entry["path"]).exists()]:
        log.info("fetching %s", url)
    for entry in missing:
        _download(bucket / entry["path"], root / entry["path"])
    return Path(glob.escape(str(root)) if pattern else root, url.path)


def address_of(path: Path) -> Url | None:
    """Of the object that `path` is a copy of, if it is one."""
    return Url(*found.groups()) if (found := _COPY.fullmatch(str(path))) else None


def fetch_if_there(path: Path) -> None:
    """For a file that belongs beside a copy."""
    if (url := address_of(path)) and url.path and not path.exists():
        with explained("read", url):
            there = _head(url)
        if there:
            _download(url, path)


@contextmanager
def keeping_copies() -> Iterator[None]:
    """For a process that may end by a signal, with no `atexit`. The last user to leave removes the copies."""
    _users.append(None)
    try:
        yield
    finally:
        _users.pop()
        if not _users and _folder.cache_info().currsize:
            _folder().cleanup()
            _folder.cache_clear()


@cache
def _folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="graphgram-sources-")
    atexit.register(folder.cleanup)
    return folder


def _head(url: Url) -> list[Any]:
    try:
        entry = url.whole_bucket.backend.head(url.path)
    except FileNotFoundError:
        return []
    return [entry] if entry["size"] else []


def _might_match(path: str, pattern: str) -> bool:
    """Here a star also crosses slashes. The pattern is applied to the copies too, as to any files."""
    pattern = pattern.replace("**/", "*")
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def _download(url: Url, path: Path) -> None:
    with explained("make a temporary copy of", url):
        path.parent.mkdir(parents=True, exist_ok=True)
        retried(partial(_stream, url, unfinished := Path(_folder().name, uuid4().hex)))
        unfinished.replace(path)


def _stream(url: Url, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(url.whole_bucket.backend.get(url.path).stream())
