"""Changing a store all at once.

A change is written to a staging folder, through which the store looks as if it had been made. Writing the
journal commits it. Whoever holds the store next moves the staged files into place, and until then readers
look through the staging folder too.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from graphgram.errors import StoreError
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Objects

PATH = "journal.json"
FOLDER = "staging"


@dataclass(frozen=True)
class Staged(Objects):
    """The store at `root` with the change `key` laid over it. Nothing outside the staging folder is written."""

    key: str

    @property
    def base(self) -> Objects:
        return Objects(self.root)

    def find(self, path: str) -> bytes | None:
        if (
            self.base.has(self._written(path))
            and (data := self.base.find(self._written(path))) is not None
        ):
            return data
        return None if self.base.has(self._deleted(path)) else self.base.find(path)

    def put(self, path: str, data: bytes | IO[bytes]) -> None:
        self.base.put(path if path.startswith(f"{SCRATCH}/") else self._written(path), data)

    def list(self, prefix: str) -> Iterator[tuple[str, int]]:
        written, deleted = (
            dict(self.base.list(place(prefix))) for place in (self._written, self._deleted)
        )
        yield from (
            (path, size)
            for path, size in self.base.list(prefix)
            if not (path in written or path in deleted)
        )
        yield from written.items()

    def folders(self, prefix: str) -> set[str]:
        return self.base.folders(prefix) | self.base.folders(self._written(prefix))

    def delete(self, path: str) -> None:
        if path.startswith(f"{SCRATCH}/"):
            self.base.delete(path)
        else:
            self.base.put(self._deleted(path), b"")
            self.base.delete(self._written(path))

    def delete_all(self, prefix: str) -> None:
        for path, _ in self.base.list(prefix):
            self.base.put(self._deleted(f"{prefix}/{path}"), b"")
        self.base.delete_all(self._written(prefix))

    def move(self, source: str, target: str) -> None:
        self.put(target, self.get(source))
        self.delete(source)

    def abandon(self) -> None:
        self.base.delete_all(FOLDER)

    def commit(self) -> None:
        self.base.put(PATH, json.dumps({"staged": self.key}).encode())
        self.roll_forward()

    def roll_forward(self) -> None:
        """Safe to cut short and repeat. Deletions come first, as a path may have been deleted and then written."""
        base, deleted, written = (
            self.base,
            self._deleted("").rstrip("/"),
            self._written("").rstrip("/"),
        )
        for path, _ in base.list(deleted):
            base.delete(path)
            base.delete(f"{deleted}/{path}")
        for path, _ in base.list(written):
            base.move(f"{written}/{path}", path)
        base.delete(PATH)
        base.delete_all(FOLDER)

    def _written(self, path: str) -> str:
        return f"{FOLDER}/{self.key}/written/{path}"

    def _deleted(self, path: str) -> str:
        return f"{FOLDER}/{self.key}/deleted/{path}"


def begin(objects: Objects, key: str) -> Staged:
    """Whatever an attempt at the same change left is kept, and other uncommitted changes are dropped."""
    for other in objects.folders(FOLDER) - {key}:
        objects.delete_all(f"{FOLDER}/{other}")
    return Staged(objects.root, key)


def read(objects: Objects) -> tuple[Objects, Manifest]:
    """The store as a reader should see it."""
    view = committed(objects) or objects
    return view, Manifest.load(view)


def committed(objects: Objects) -> Staged | None:
    """The change that is committed but not yet all in place, if there is one."""
    if not objects.exists or (data := objects.find(PATH)) is None:
        return None
    if found := re.fullmatch(rb'{"staged": "(\w+)"}', data):
        return Staged(objects.root, found[1].decode())
    raise StoreError(
        f'{objects.root / PATH} is damaged. It should read {{"staged": "KEY"}}, where KEY is the name of the '
        f"folder in {objects.root / FOLDER}. Write that, and try again."
    )
