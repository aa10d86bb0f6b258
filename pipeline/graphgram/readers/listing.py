"""From what the user typed (files, folders, zips, globs, addresses and tu:NAME) to files, in a stable order."""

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
    """Files that may belong together: those of one folder or zip, or some that were named one after another."""

    folder: Path | None
    files: list[File]


def list_sources(names: Sequence[str]) -> Iterator[Listing]:
    paths = [path for name in names for path in _paths(name)]
    for are_folders, group in groupby(paths, lambda path: path.is_dir() or _is_zip(path)):
        if are_folders:
            yield from (Listing(path, in_natural_order(_below(path))) for path in group)
        else:
            yield Listing(None, [File(path) for path in group])


def _paths(name: str) -> list[Path]:
    if name.startswith(download.PREFIX) and not os.path.lexists(name):
        return [download.tu_dataset(name.removeprefix(download.PREFIX))]
    if url := Url.parse(name):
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
    raise InputError(
        f"{name}: no such file or folder. {near if near.endswith('?') else 'Check the path.'}"
    )


def _matches(pattern: str, name: str) -> list[Path]:
    found = [Path(match) for match in sorted(glob.glob(pattern, recursive=True), key=_natural)]  # noqa: PTH207
    # With ** a folder would bring its files a second time.
    if found := [
        path for path in found if path.is_file() or (path.is_dir() and "**" not in pattern)
    ]:
        return found
    raise NoMatchError(f"{name}: no file matches this pattern. Check the path.")


def _is_zip(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".zip" or (
        suffix not in _SPREADSHEETS and File(path).starts_with(_ZIP_MAGIC) and is_zipfile(path)
    )


def _below(path: Path) -> Iterator[File]:
    if path.is_file():
        yield from (
            file
            for file in members_of(path)
            if not any(map(_is_hidden, PurePosixPath(str(file.member)).parts))
        )
        return

    def refuse(error: OSError) -> None:
        with explained(error.filename):
            raise error

    for folder, folders, names in os.walk(path, onerror=refuse):
        # A store that an earlier run wrote here is no part of the input.
        folders[:] = [
            name
            for name in folders
            if not _is_hidden(name) and not Path(folder, name, "lease").exists()
        ]
        for file in (Path(folder, name) for name in names if not _is_hidden(name)):
            if file.is_file() or not file.exists():  # A broken link is reported, when it is opened.
                yield from (
                    _below(file)
                    if file.suffix.lower() == ".zip" and file.exists()
                    else [File(file)]
                )


def _is_hidden(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name == "__MACOSX"


def in_natural_order(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: _natural(str(file)))


def _natural(name: str) -> tuple[str, str]:
    """Sorts g2 before g10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name), name
