"""Listing, in a stable order, the files behind paths, archives, globs, addresses and `tu:NAME`."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from graphgram.errors import InputError, NoMatchError, suggest
from graphgram.readers import archives, buckets, download, fetched
from graphgram.readers.files import File
from graphgram.readers.streams import explained
from graphgram.support.remote import Url, is_on_the_web

PIPED = ("-", "/dev/stdin")
"""The names of standard input."""


class Listing(NamedTuple):
    """Files that may belong together: those of a folder or archive, or some named in a row."""

    folder: Path | None
    files: list[File]


def list_sources(names: Sequence[str], encoding: str | None = None) -> Iterator[Listing]:
    """Yield a listing for each folder or archive, and one for each stretch of files between."""
    paths = [path for name in names for path in _paths(name)]
    for are_folders, group in groupby(
        paths, lambda path: path.is_dir() or archives.is_archive(path)
    ):
        if are_folders:
            for path in group:
                yield Listing(path, in_natural_order(_files_below(path, encoding)))
        else:
            yield Listing(None, [file for path in group for file in _files_of(path, encoding)])


def _files_of(path: Path, encoding: str | None) -> list[File]:
    """Return a workbook's sheets, or else the one file."""
    if not archives.is_workbook(path):
        return [File(path, None, encoding)]
    sheets = [File(path, name, "utf-8") for name in archives.open_archive(path).members.values()]
    if not sheets:
        raise InputError(f"{File(path)}: no visible sheet has a value. Check the workbook.")
    return sheets


def _paths(name: str) -> list[Path]:
    """Return the local paths that a name stands for, fetching whatever is remote."""
    if name.startswith(download.PREFIX) and not os.path.lexists(name):
        return [download.tu_dataset(name.removeprefix(download.PREFIX))]
    if name in PIPED:
        return [fetched.standard_input()]
    if name.startswith(fetched.MEMORY) and not os.path.lexists(name):
        if not fetched.from_memory(name).exists():
            raise InputError(
                f"{name}: these graphs were given from Python, and cannot be read again. Give "
                "them to graphgram.run or graphgram.append once more."
            )
        return [fetched.from_memory(name)]
    if is_on_the_web(name):
        return [download.web_file(name)]
    url = Url.parse(name)
    if url:
        copy = buckets.fetch(url)
        return [copy] if copy.exists() else _matches(str(copy), name)
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    with explained(name):
        if name and (path.is_file() or path.is_dir()):
            return [path]
        if name and path.exists():
            raise InputError(
                f"{name}: a pipe or a device can be read only once. Save its content to a file, or "
                "pipe it to the source '-'."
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


def _files_below(path: Path, encoding: str | None) -> Iterator[File]:
    """Yield the files in a folder or archive, to any depth, leaving out the hidden ones."""
    if path.is_file():
        for place, member in archives.open_archive(path).members.items():
            if not any(map(_is_hidden, place.parts)):
                yield File(path, member, encoding)
        return

    def refuse(error: OSError) -> None:
        with explained(error.filename):
            raise error

    for folder, subfolders, names in os.walk(path, onerror=refuse):
        subfolders[:] = [
            name for name in subfolders if not (_is_hidden(name) or _is_store(Path(folder, name)))
        ]
        for file in (Path(folder, name) for name in names if not _is_hidden(name)):
            if file.is_file() and file.suffix.lower() == ".zip":
                yield from _files_below(file, encoding)
            elif file.is_file() or not file.exists():  # A broken link is reported when opened.
                yield File(file, None, encoding)


def with_archives_opened(listing: Listing) -> Listing:
    """Return a folder's listing with each tar and workbook replaced by what it holds."""
    files: list[File] = []
    for file in listing.files:
        if file.member is None and file.suffix in (".tar", ".tgz"):
            files += in_natural_order(_files_below(file.path, file.encoding))
        else:
            files += _files_of(file.path, file.encoding) if file.member is None else [file]
    return listing._replace(files=files)


def _is_store(folder: Path) -> bool:
    """Tell whether a run wrote this folder, which is then no part of the input."""
    if not (folder / "lease").is_file():
        return False
    # A store that has lost its manifest still has a copy, one folder down.
    return (folder / "manifest.json").exists() or any(folder.glob("*/manifest.json"))


def _is_hidden(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name == "__MACOSX"


def common_folder(files: Iterable[File]) -> str:
    return os.path.commonpath([Path(file.folder).absolute() for file in files])


def id_of_file(file: File, folder: str) -> str:
    """Return the file's path below `folder`, without its suffix."""
    below = os.path.relpath(file.folder, folder)
    stem = file.name[: len(file.name) - len(file.suffix)]
    return stem if below == "." else f"{below}/{stem}"


def in_natural_order(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: _natural_key(str(file)))


def _natural_key(name: str) -> tuple[str, str]:
    """Return a key that sorts g2 before g10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name), name
