"""A store's files, in a folder or in a bucket, as objects that are written whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote, urlsplit

import google_crc32c
from obstore.exceptions import BaseError
from obstore.store import LocalStore

from graphgram.errors import GraphgramError, InputError, StoreError
from graphgram.support import remote
from graphgram.support.remote import Url, retried

SCRATCH = "scratch"
_PAGE, _LARGEST_UPLOAD = 1000, 8 << 20


class Fault(NamedTuple):
    path: str
    problem: str


@dataclass(frozen=True)
class Objects:
    """Small to pickle, so that workers reach the store themselves."""

    root: Path | Url

    @classmethod
    def at(cls, uri: str | PathLike[str]) -> "Objects":
        location = str(uri)
        if url := Url.parse(location):
            return cls(url)
        if location.startswith("file://"):
            location = unquote(urlsplit(location).path)
        try:
            root = Path(location).expanduser().resolve()
            str(root).encode()
            root.is_dir()
        except (OSError, RuntimeError, UnicodeError) as error:
            raise InputError(
                f"store: cannot use the path {location!r} ({error}). Check it."
            ) from None
        return cls(root)

    @property
    def backend(self) -> LocalStore | remote.Backend:
        return LocalStore(self.root) if isinstance(self.root, Path) else self.root.backend

    @property
    def exists(self) -> bool:
        """A bucket has no folders, so any place in it does."""
        return isinstance(self.root, Url) or self.root.is_dir()

    def below(self, prefix: str) -> "Objects":
        """The objects under `prefix`, as a store of their own."""
        if isinstance(root := self.root / prefix, Path):
            with self.explained("create", prefix):
                root.mkdir(parents=True, exist_ok=True)
        return Objects(root)

    def find(self, path: str) -> bytes | None:
        with self.explained("read", path), suppress(FileNotFoundError):
            return retried(lambda: self.backend.get(path).bytes().to_bytes())
        return None

    def has(self, path: str) -> bool:
        """In a folder, much quicker than a `find` that fails."""
        with self.explained("read", path), suppress(FileNotFoundError):
            return (
                (self.root / path).is_file()
                if isinstance(self.root, Path)
                else bool(self.backend.head(path))
            )
        return False

    def get(self, path: str, expected_checksum: int | None = None) -> bytes:
        data = self.find(path)
        if data is None:
            raise StoreError(f"{self.root / path} is missing. {self._remedy}")
        if expected_checksum is not None and checksum(data) != expected_checksum:
            raise self.damaged(path)
        return data

    def put(self, path: str, data: bytes | IO[bytes]) -> None:
        with self.explained("write", path):
            # A bucket is silent until an upload ends, so a long one goes in parts.
            whole = isinstance(data, bytes) and (
                isinstance(self.root, Path) or len(data) <= _LARGEST_UPLOAD
            )
            self.backend.put(path, data, use_multipart=not whole, max_concurrency=2)

    def put_if_changed(self, path: str, data: bytes) -> None:
        if self.find(path) != data:
            self.put(path, data)

    def list(self, prefix: str) -> Iterator[tuple[str, int]]:
        """The path, relative to `prefix`, and the size of each object below it."""
        with self.explained("list", prefix):
            for page in self.backend.list(prefix, chunk_size=_PAGE):
                yield from ((entry["path"][len(prefix) + 1 :], entry["size"]) for entry in page)

    def folders(self, prefix: str) -> set[str]:
        with self.explained("list", prefix):
            return {
                path.rpartition("/")[2]
                for path in self.backend.list_with_delimiter(prefix)["common_prefixes"]
            }

    def names(self) -> set[str]:
        """Of the files and folders at the top."""
        with self.explained("list", ""):
            if isinstance(self.root, Path):
                return {path.name for path in self.root.iterdir()}
            found = self.backend.list_with_delimiter()
            return {*found["common_prefixes"], *(entry["path"] for entry in found["objects"])} - {
                ""
            }

    def delete(self, path: str) -> None:
        with self.explained("delete", path), suppress(FileNotFoundError):
            self.backend.delete(path)

    def delete_all(self, prefix: str) -> None:
        with self.explained("delete", prefix), suppress(FileNotFoundError):
            if isinstance(self.root, Path):
                return shutil.rmtree(self.root / prefix)
            paths = (f"{prefix}/{path}" for path, _ in self.list(prefix))
            while page := [*islice(paths, _PAGE)]:
                self.backend.delete(page)
        return None

    def move_all(self, source: str, target: str) -> None:
        """Object by object, so that a move that was cut short can be finished or reversed."""
        for path, _ in self.list(source):
            self.move(f"{source}/{path}", f"{target}/{path}")
        self.delete_all(source)

    def move(self, source: str, target: str) -> None:
        with self.explained("move", source):
            self.backend.rename(source, target)

    def delete_empty_folders(self, prefixes: Iterable[str]) -> None:
        for prefix in prefixes if isinstance(self.root, Path) else ():
            for folder, _, _ in os.walk(str(self.root / prefix), topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()

    def bytes_below(self, prefix: str) -> int:
        return sum(size for _, size in self.list(prefix))

    def free_bytes(self) -> int:
        if isinstance(self.root, Url):
            return sys.maxsize
        return shutil.disk_usage(
            next(folder for folder in (self.root, *self.root.parents) if folder.exists())
        ).free

    def fault_at(self, path: str) -> Fault:
        """For a file that could not be read as it should be."""
        return Fault(path, "is damaged" if self.has(path) else "is missing")

    def damaged(self, path: str) -> StoreError:
        return StoreError(
            f"{self.root / path} fails its checksum: it is damaged, or a run has replaced it since the store "
            f"was opened, and it should be opened again. {self._remedy}"
        )

    def explained(self, action: str, path: str) -> AbstractContextManager[None]:
        if isinstance(self.root, Url):
            return remote.explained(action, self.root / path)
        return _explained_locally(action, self.root, path)

    @property
    def _remedy(self) -> str:
        return f"'graphgram verify {self.root} --repair' rebuilds what is bad."


def checksum(data: bytes, so_far: int = 0) -> int:
    return int(google_crc32c.extend(so_far, data))


@contextmanager
def _explained_locally(action: str, root: Path, path: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise GraphgramError(
            f"Cannot {action} {root / path}: {str(error).splitlines()[0]}. "
            "Check the disk's free space and permissions, then run again: finished work is kept."
        ) from None
