"""Zips, tars and workbooks, each as a set of files.

A tar cannot be read out of order, so it is first copied into a temporary zip. So is a workbook,
with each sheet as a CSV file. No member is ever written to disk under its own name.
"""

import csv
import io
import shutil
import tarfile
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from uuid import uuid4
from zipfile import ZipFile

from graphgram.errors import InputError
from graphgram.readers import fetched
from graphgram.readers.streams import check_expansion, decompressed, explained
from graphgram.readers.values import as_text
from graphgram.support.hashing import digest

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_ZIP_MAGIC = b"PK\x03\x04"
_TAR_MAGIC = slice(257, 262)


class Archive(NamedTuple):
    zip: ZipFile
    members: dict[PurePosixPath, str]


def is_archive(path: Path) -> bool:
    """Return whether the file is a zip or a tar. A workbook is not taken for one."""
    if path.suffix.lower() in (*WORKBOOK_SUFFIXES, ".ods"):
        return False
    return path.suffix.lower() == ".zip" or _is_tar(path) or _start_of(path)[:4] == _ZIP_MAGIC


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def open_archive(path: Path) -> Archive:
    with explained(fetched.name_of(path)):
        status = path.stat()
        return _open(path, status.st_size, (status.st_ino, status.st_mtime_ns))


def open_member(path: Path, member: str) -> Any:
    try:
        return open_archive(path).zip.open(member)
    except RuntimeError as error:  # It needs a password, or a compression that Python lacks.
        raise InputError(
            f"{path}: cannot be unpacked ({error}). Unpack it and give the folder."
        ) from None


@lru_cache(maxsize=1)  # Opening reads the whole list of members, which is too slow to do for each.
def _open(path: Path, size: int, version: tuple[int, int]) -> Archive:
    """`version` keys the cache and the copy, so that a changed file is opened again."""
    key = digest(str(path.absolute()), size, version)
    if is_workbook(path):
        _open_zip(path, size).zip.close()  # This refuses one that would unpack without end.
        path = _copy_as_zip(path, key, _copy_sheets)
    elif _is_tar(path):
        path = _copy_as_zip(path, key, _copy_tar)
    return _open_zip(path, path.stat().st_size)


def _open_zip(path: Path, size: int) -> Archive:
    archive = ZipFile(path)
    files = [member for member in archive.infolist() if not member.filename.endswith("/")]
    check_expansion(str(path), sum(member.file_size for member in files), size)
    return Archive(archive, {PurePosixPath(member.filename): member.filename for member in files})


def _start_of(path: Path) -> bytes:
    name = fetched.name_of(path)
    with explained(name), path.open("rb") as file, decompressed(file, name, 0) as content:
        return bytes(content.read(_TAR_MAGIC.stop))


def _is_tar(path: Path) -> bool:
    return _start_of(path)[_TAR_MAGIC] == b"ustar"


def _copy_as_zip(path: Path, key: str, copy: Callable[[Path, ZipFile], None]) -> Path:
    finished = fetched.folder() / f"{key}.zip"
    if not finished.exists():
        unfinished = fetched.folder() / uuid4().hex
        # A name that comes twice draws a warning. As when unpacking, the later file counts.
        with ZipFile(unfinished, "w") as archive, warnings.catch_warnings(action="ignore"):
            copy(path, archive)
        unfinished.replace(finished)
    return finished


def _copy_tar(path: Path, archive: ZipFile) -> None:
    name, packed, unpacked = fetched.name_of(path), path.stat().st_size, 0
    with (
        path.open("rb") as file,
        decompressed(file, name, packed) as content,
        tarfile.open(fileobj=content, mode="r|", errors="replace") as tar,
    ):
        for member in tar:
            if member.islnk() or member.issym():
                raise InputError(
                    f"{name}: {member.name} is a link. Unpack the archive and give the folder."
                )
            unpacked += member.size  # A sparse file is larger than what the tar holds of it.
            check_expansion(name, unpacked, packed)
            source = tar.extractfile(member) if member.isfile() else None
            if source:
                with archive.open(member.name.removeprefix("./"), "w", force_zip64=True) as copy:
                    shutil.copyfileobj(source, copy)
        while content.read(1 << 20):  # The checksum comes after the last member.
            pass


def _copy_sheets(path: Path, archive: ZipFile) -> None:
    """Copy each sheet that is visible and has a value, with a line for each row."""
    from openpyxl import load_workbook

    name, packed = fetched.name_of(path), path.stat().st_size
    try:
        with path.open("rb") as file:
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
                if sheet.sheet_state == "visible" and any(map(_cells, sheet.values)):
                    _copy_sheet(sheet, archive, name, packed)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its XML parser raises.
        raise InputError(
            f"{name}: the workbook is damaged ({error}). Save it again, or save the sheet as CSV."
        ) from None


def _copy_sheet(sheet: Any, archive: ZipFile, name: str, packed: int) -> None:
    member = archive.open(f"{sheet.title}.csv", "w", force_zip64=True)
    written = 0
    with io.TextIOWrapper(member, "utf-8", newline="") as text:
        writer = csv.writer(text)
        for row in sheet.values:
            written += writer.writerow(_cells(row))
            check_expansion(name, written, packed)


def _cells(row: tuple[Any, ...]) -> list[str]:
    cells = [" ".join(as_text(value).splitlines()) for value in row]
    return cells if any(cells) else []
