"""Where a lease is kept: a locked file in a folder, or an object with conditional writes."""

import fcntl
import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from obstore.exceptions import AlreadyExistsError, GenericError, PreconditionError

from graphgram.store.objects import Objects
from graphgram.support.remote import retried

PATH = "lease"
_LONGEST = 1 << 16
_PATIENCE = 1.0  # Seconds. A reader that looks has the lock for an instant.


class LockState(NamedTuple):
    content: bytes  # Empty if the last holder let go.
    age: float  # Seconds since it was written, by this machine's clock.
    locked: bool = False  # Whether a live process is known to hold it.
    lockable: bool = False  # Whether a live process on this machine would be known.
    version: Any = None


class Lock(ABC):
    @staticmethod
    def of(objects: Objects) -> "Lock":
        return (
            _LockedFile(objects.root / PATH)
            if isinstance(objects.root, Path)
            else _ConditionalObject(objects)
        )

    @abstractmethod
    def look(self) -> LockState: ...

    @abstractmethod
    def claim(self, seen: LockState, content: bytes) -> bool:
        """Take the lock, and return False if another holder has come since it was `seen`."""

    @abstractmethod
    def renew(self, content: bytes) -> bool:
        """Write a heartbeat, and return False if another holder has taken the lock."""

    def release(self) -> None:
        self.renew(b"")


class _LockedFile(Lock):
    """A lock on a file, which the system frees when its process dies."""

    _file: IO[bytes]
    _written: bytes

    def __init__(self, path: Path) -> None:
        self._path = path

    def look(self) -> LockState:
        with suppress(FileNotFoundError, PermissionError), self._path.open("rb") as file:
            free = _lock(file, fcntl.LOCK_SH)
            return LockState(
                file.read(_LONGEST),
                time.time() - os.fstat(file.fileno()).st_mtime,
                free is False,
                free is not None,
            )
        return LockState(b"", 0.0)

    def claim(self, seen: LockState, content: bytes) -> bool:
        self._file = self._path.open("r+b", buffering=0)
        deadline = time.monotonic() + _PATIENCE
        while _lock(self._file, fcntl.LOCK_EX) is False:
            if time.monotonic() > deadline:
                self._file.close()
                return False
            time.sleep(0.05)
        self._written = seen.content
        claimed = self.renew(content)
        if not claimed:
            self._file.close()
        return claimed

    def renew(self, content: bytes) -> bool:
        descriptor = self._file.fileno()
        with suppress(OSError):  # On a full disk the lock still holds.
            # The lock may not reach another machine's run.
            if os.pread(descriptor, _LONGEST, 0) not in (self._written, b""):
                return False
            try:
                os.pwrite(descriptor, content, 0)
                self._file.truncate(len(content))
            finally:
                self._written = os.pread(descriptor, _LONGEST, 0)
        return True

    def release(self) -> None:
        super().release()
        self._file.close()


class _ConditionalObject(Lock):
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._version: Any = None

    def look(self) -> LockState:
        def read() -> LockState:
            result = self._objects.backend.get(PATH)
            meta = result.meta
            age = time.time() - meta["last_modified"].timestamp()
            return LockState(result.bytes().to_bytes(), age, version=_version_of(meta))

        with self._objects.explained("read", PATH), suppress(FileNotFoundError):
            return retried(read)
        return LockState(b"", 0.0)

    def claim(self, seen: LockState, content: bytes) -> bool:
        self._version = seen.version
        return self.renew(content)

    def renew(self, content: bytes) -> bool:
        with (
            self._objects.explained("write", PATH),
            suppress(AlreadyExistsError, PreconditionError),
        ):
            self._version = _version_of(self._write(content))
            return True
        # A write whose answer was lost is refused when it is repeated.
        seen = self.look()
        if seen.content != content:
            return False
        self._version = seen.version
        return True

    def _write(self, content: bytes) -> Any:
        """Repeat a write whose connection drops, which obstore will not do if it is conditional."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                return self._objects.backend.put(PATH, content, mode=self._version or "create")
            except GenericError as error:
                if "error sending request" not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.05)


def _version_of(meta: Any) -> Any:
    return {key: meta[key] for key in ("e_tag", "version") if meta[key] is not None}


def _lock(file: IO[bytes], mode: int) -> bool | None:
    """Return whether the lock was taken, or None if the file system has no locks."""
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # On such network file systems, the heartbeat alone keeps runs apart.
        return None
    return True
