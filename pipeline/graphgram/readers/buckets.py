"""Copying sources from object storage into the folder of `fetched`."""

import glob
import logging
import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from graphgram.errors import NoMatchError
from graphgram.readers import fetched
from graphgram.support.hashing import digest
from graphgram.support.remote import WEB_SCHEMES, Url, explained, retried

log = logging.getLogger(__name__)

_WILDCARD = re.compile(r"[*?[]")


def fetch(url: Url) -> Path:
    """Copy an object, or all below a prefix, and return the path of the copy.

    For a pattern, copy its matches and return the same pattern over the copies.
    """
    found = _objects_at(url)
    if not found:
        raise NoMatchError(f"{url}: no object has this name, prefix or pattern. {url.advice}.")
    versions = digest([(entry["path"], entry["e_tag"], entry["size"]) for entry in found])
    root = Path(fetched.folder(), versions, url.scheme, url.bucket)
    missing = [entry["path"] for entry in found if not (root / entry["path"]).exists()]
    if missing:
        log.info("fetching %s", url)
    for path in missing:
        _download(url.whole_bucket / path, root / path)
    if _WILDCARD.search(url.path):
        return Path(glob.escape(str(root)), url.path)
    return root / url.path


def fetch_if_there(path: Path) -> None:
    """Copy the object that belongs at `path`, beside another copy, if there is one."""
    url = fetched.address_of(path)
    if url and url.path and url.scheme not in WEB_SCHEMES and not path.exists():
        with explained("read", url):
            there = _head(url)
        if there:
            _download(url, path)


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
        unfinished = Path(fetched.folder(), uuid4().hex)
        retried(partial(_stream, url, unfinished))
        unfinished.replace(path)


def _stream(url: Url, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(url.whole_bucket.backend.get(url.path).stream())
