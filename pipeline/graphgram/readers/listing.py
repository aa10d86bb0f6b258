"""Listing, in a stable order, the files behind paths, zips, globs, addresses and `tu:NAME`."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import is_zipfile

from graphgram.errors import InputError, NoMatchError, suggest
from graphgram.readers import download, fetched
from graphgram.readers.files import File, explained, members_of
from graphgram.support.remote import Url

_ZIP_MAGIC = b"PK\x03\x04"
_SPREADSHEETS = (".xlsx", ".xlsm", ".ods")  # These are zips too.


class Listing(NamedTuple):
    """Files that may belong together: those of a folder or zip, or some named one after another."""

    folder: Path | None
    files: list[File]


def list_sources(names: Sequence[str]) -> Iterator[Listing]:
    """Yield a listing for each folder or zip, and one for each stretch of files between them."""
    paths = [path for name in names for path in _paths(name)]
    for are_folders, group in groupby(paths, lambda path: path.is_dir() or _is_zip(path)):
        if are_folders:
            for path in group:
                yield Listing(path, in_natural_order(_files_below(path)))
        else:
            yield Listing(None, [File(path) for path in group])


def _paths(name: str) -> list[Path]:
    """Return the local paths that a name stands for, fetching whatever is remote."""
    if name.startswith(download.PREFIX) and not os.path.lexists(name):
        return [download.tu_dataset(name.removeprefix(download.PREFIX))]
    url = Url.parse(name)
    if url:
        copy = fetched.fetch(url)
        return [copy] if copy.exists() else _matches(str(copy), name)
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    with explained(name):
        if name and (path.is_file() or path.is_dir()):
            return [path]
        if name and path.exists():
            raise InputError(
                f"{name}: a pipe or a device can be read only once. Save its content to a file."
            )
        if re.search(r"[*?[]", name):
            return _matches(str(path), str(path))
        near = suggest(path.name, (file.name for file in path.parent.glob("*")))
    advice = near if near.endswith("?") else "Check the path."
    raise InputError(f"{name}: no such file or folder. {advice}")


def _matches(pattern: str, name: str) -> list[Path]:
    matches = sorted(glob.glob(pattern, recursive=True), key=_natural_key)  # noqa: PTH207
    # With ** a folder would bring its files a second time.
    with_folders = "**" not in pattern
    paths = [
        path for path in map(Path, matches) if path.is_file() or (with_folders and path.is_dir())
    ]
    if not paths:
        raise NoMatchError(f"{name}: no file matches this pattern. Check the path.")
    return paths


def _is_zip(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return True
    return suffix not in _SPREADSHEETS and File(path).starts_with(_ZIP_MAGIC) and is_zipfile(path)


def _files_below(path: Path) -> Iterator[File]:
    """Yield the files in a folder or zip, to any depth, leaving out the hidden ones."""
    if path.is_file():
        for member in members_of(path):
            if not any(map(_is_hidden, PurePosixPath(str(member.member)).parts)):
                yield member
        return

    def refuse(error: OSError) -> None:
        with explained(error.filename):
            raise error

    for folder, subfolders, names in os.walk(path, onerror=refuse):
        # A store that an earlier run wrote here is no part of the input.
        subfolders[:] = [
            name
            for name in subfolders
            if not _is_hidden(name) and not Path(folder, name, "lease").exists()
        ]
        for file in (Path(folder, name) for name in names if not _is_hidden(name)):
            if file.is_file() and file.suffix.lower() == ".zip":
                yield from _files_below(file)
            elif file.is_file() or not file.exists():  # A broken link is reported when opened.
                yield File(file)


def _is_hidden(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name == "__MACOSX"


def in_natural_order(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: _natural_key(str(file)))


def _natural_key(name: str) -> tuple[str, str]:
    """Return a key that sorts g2 before g10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name), name
