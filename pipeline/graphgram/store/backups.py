"""A second copy of each small file that cannot be computed again."""

from collections.abc import Iterable

from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.store.tables import find_intact, is_intact

FOLDER = "backup"


def path_of(path: str) -> str:
    # A table may be a file at one time and a folder at another, which must not clash here.
    return f"{FOLDER}/{path.replace('.parquet/', '-')}"


def copy_of(file: StoredFile) -> StoredFile:
    return StoredFile(path=path_of(file.path), crc32c=file.crc32c)


def back_up(objects: Objects, files: Iterable[StoredFile]) -> set[StoredFile]:
    """Give each file a sound copy, unless the file itself is lost. Return those that have one."""
    return {file for file in files if _copy_if_needed(objects, file, copy_of(file))}


def recover(objects: Objects, files: Iterable[StoredFile]) -> None:
    """Bring back each lost file from its copy, unless that is lost too."""
    for file in files:
        _copy_if_needed(objects, copy_of(file), file)


def _copy_if_needed(objects: Objects, source: StoredFile, target: StoredFile) -> bool:
    """Return whether the target is sound afterwards."""
    if is_intact(objects, target):
        return True
    data = find_intact(objects, source)
    if data is None:
        return False
    objects.put(target.path, data)
    return True
