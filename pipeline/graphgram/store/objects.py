"""A store's files, in a folder or in a bucket, as objects that are written whole or not at all."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import unquote, urlsplit

import google_crc32c
import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore

from graphgram.errors import GraphgramError, InputError, StoreError
from graphgram.support import remote
from graphgram.support.arrays import spans
from graphgram.support.remote import Url, retried
from graphgram.support.usage import note_bytes

SCRATCH = "scratch"
_PATHS_PER_REQUEST = 1000
_LARGEST_SINGLE_UPLOAD = 8 << 20
# S3 refuses to copy over 5 GiB at once, and is silent for too long well before that.
_LARGEST_SINGLE_COPY = 256 << 20
_MOST_PARTS = 10_000  # S3 takes no more in one upload.


class Fault(NamedTuple):
    path: str
    problem: str


def _allow() -> None:
    """Let every write go ahead."""


@dataclass(frozen=True)
class Objects:
    """The files below `root`. It is small to pickle, so that workers reach the store themselves.

    `before_write` is called before each change, and may raise to prevent it. The runner checks
    its lease there. It does not travel to the workers.
    """

    root: Path | Url
    before_write: Callable[[], None] = field(
        default=_allow, kw_only=True, compare=False, repr=False
    )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"before_write": _allow}

    @classmethod
    def at(cls, uri: str | PathLike[str]) -> "Objects":
        location = str(uri)
        url = Url.parse(location)
        if url:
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
        if isinstance(self.root, Path):
            return LocalStore(self.root, automatic_cleanup=True)
        return self.root.backend

    @property
    def exists(self) -> bool:
        """Whether the root exists. A bucket has no folders, so any place in one does."""
        return isinstance(self.root, Url) or self.root.is_dir()

    @property
    def committed(self) -> "Objects":
        """The store without any change that is staged over it."""
        return Objects(self.root, before_write=self.before_write)

    def below(self, prefix: str, create: bool = False) -> "Objects":
        """Return the objects under `prefix` as a store of their own."""
        root = self.root / prefix
        if create and isinstance(root, Path):
            with self._writing("create", prefix):
                root.mkdir(parents=True, exist_ok=True)
        return Objects(root, before_write=self.before_write)

    def find(self, path: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        if isinstance(self.root, Path) and not self.committed.has(path):
            return None  # The path may lead through a file, which obstore takes for an error.
        with self.explained("read", path), suppress(FileNotFoundError):
            data = retried(lambda: self.backend.get(path).bytes().to_bytes())
            note_bytes(read=len(data))
            return data
        return None

    def has(self, path: str) -> bool:
        """Tell whether a file exists."""
        with self.explained("read", path), suppress(FileNotFoundError):
            if isinstance(self.root, Path):
                return (self.root / path).is_file()
            return bool(self.backend.head(path))
        return False

    def size_of(self, path: str) -> int | None:
        """Return a file's size, or None if there is no such file."""
        with self.explained("read", path), suppress(FileNotFoundError):
            return self.backend.head(path)["size"]
        return None

    def get(self, path: str, expected_checksum: int | None = None) -> bytes:
        data = self.find(path)
        if data is None:
            raise StoreError(f"{self.root / path} is missing. {self._remedy}")
        if expected_checksum is not None and checksum(data) != expected_checksum:
            raise self.damaged(path)
        return data

    def put(self, path: str, data: bytes | IO[bytes]) -> None:
        # A bucket is silent until an upload ends, so a long upload goes in parts.
        in_one_piece = isinstance(data, bytes) and (
            isinstance(self.root, Path) or len(data) <= _LARGEST_SINGLE_UPLOAD
        )
        with self._writing("write", path):
            self.backend.put(path, data, use_multipart=not in_one_piece, max_concurrency=2)
        note_bytes(written=len(data) if isinstance(data, bytes) else data.seek(0, os.SEEK_END))

    def put_if_changed(self, path: str, data: bytes) -> None:
        if self.find(path) != data:
            self.put(path, data)

    def list(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Yield the path, relative to `prefix`, and the size of each object below it."""
        with self.explained("list", prefix):
            for page in self.backend.list(prefix, chunk_size=_PATHS_PER_REQUEST):
                for entry in page:
                    yield entry["path"][len(prefix) + 1 :], entry["size"]

    def files_below(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Yield what `list` does, with each path given from the store's root."""
        return ((f"{prefix}/{path}", size) for path, size in self.list(prefix))

    def folders(self, prefix: str) -> set[str]:
        with self.explained("list", prefix):
            paths = self.backend.list_with_delimiter(prefix)["common_prefixes"]
        return {path.rpartition("/")[2] for path in paths}

    def names(self) -> set[str]:
        """Return the names of the files and folders at the top."""
        with self.explained("list", ""):
            if isinstance(self.root, Path):
                return {path.name for path in self.root.iterdir()}
            found = self.backend.list_with_delimiter()
        files = {entry["path"] for entry in found["objects"]}
        return (files | set(found["common_prefixes"])) - {""}

    def delete(self, path: str) -> None:
        with self._writing("delete", path), suppress(FileNotFoundError):
            self.backend.delete(path)

    def delete_all(self, prefix: str) -> None:
        with self._writing("delete", prefix), suppress(FileNotFoundError):
            if isinstance(self.root, Path):
                shutil.rmtree(self.root / prefix)
                return
            paths = (path for path, _ in self.files_below(prefix))
            while page := [*islice(paths, _PATHS_PER_REQUEST)]:
                self.before_write()
                self.backend.delete(page)

    def move_all(self, source: str, target: str) -> None:
        """Move a folder object by object, so that a move that is cut short can be finished."""
        for path, size in self.list(source):
            self.move(f"{source}/{path}", f"{target}/{path}", size)
        self.delete_all(source)

    def move(self, source: str, target: str, size: int) -> None:
        """Move a file of `size` bytes. In a bucket that is a copy, and then a deletion."""
        with self._writing("move", source):
            if isinstance(self.root, Path) and (self.root / target).is_dir():
                shutil.rmtree(self.root / target)  # The parts of a table have moved out of it.
            if isinstance(self.root, Path) or size <= _LARGEST_SINGLE_COPY:
                self.backend.rename(source, target)
            else:
                self._copy_in_parts(source, target, size)
                self.backend.delete(source)

    def delete_empty_folders(self, prefixes: Iterable[str]) -> None:
        if isinstance(self.root, Url):
            return
        for prefix in prefixes:
            for folder, _, _ in os.walk(self.root / prefix, topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()

    def bytes_below(self, prefix: str) -> int:
        return sum(size for _, size in self.list(prefix))

    def free_bytes(self) -> int:
        if isinstance(self.root, Url):
            return sys.maxsize
        nearest = next(folder for folder in (self.root, *self.root.parents) if folder.exists())
        return shutil.disk_usage(nearest).free

    def fault_at(self, path: str) -> Fault:
        """Describe a file that could not be read as it should be."""
        return Fault(path, "is damaged" if self.has(path) else "is missing")

    def damaged(self, path: str) -> StoreError:
        return StoreError(
            f"{self.root / path} fails its checksum: it is damaged, or a run has replaced it "
            f"since the store was opened, and it should be opened again. {self._remedy}"
        )

    def explained(self, action: str, path: str) -> AbstractContextManager[None]:
        """Turn the storage's own errors into ones that name the file and a remedy."""
        if isinstance(self.root, Url):
            return remote.explained(action, self.root / path)
        return _explained_locally(action, self.root, path)

    def _copy_in_parts(self, source: str, target: str, size: int) -> None:
        """Copy through this process, as obstore cannot have the server copy a range."""
        backend, step = self.backend, max(_LARGEST_SINGLE_UPLOAD, size // _MOST_PARTS + 1)
        # Closing makes the target appear, so after an error the writer is left unclosed.
        writer = obstore.open_writer(backend, target, buffer_size=step, max_concurrency=2)
        for part in spans(size, step):
            read = partial(backend.get_range, source, start=part.start, end=part.stop)
            writer.write(retried(read))
            self.before_write()
        writer.close()

    def _writing(self, action: str, path: str) -> AbstractContextManager[None]:
        self.before_write()
        return self.explained(action, path)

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
