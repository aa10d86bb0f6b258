"""Changing a store all at once.

A change is written to a staging folder, through which the store looks as if the change had been
made. Writing the journal commits it. The staged files are then moved into place. If that is cut
short, readers look through the staging folder, and whoever holds the store next finishes the move.
"""

import json
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from graphgram.errors import StoreError
from graphgram.store import manifest_file
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Objects

PATH = "journal.json"
FOLDER = "staging"
REPLACEMENT = "replacement"  # This starts the key under which a run stages the graphs it reads.
_RESUMABLE = "resumable"  # A staging folder has this file until its removal begins.
_REQUESTS_AT_ONCE = 16
_PATHS_AT_ONCE = 1000


@dataclass(frozen=True)
class Staged(Objects):
    """The store with the change `key` laid over it. Only the staging folder is written."""

    key: str

    def find(self, path: str) -> bytes | None:
        store = self.committed
        # The file may be moved into place between the two calls.
        data = store.find(self._written(path)) if store.has(self._written(path)) else None
        if data is not None:
            return data
        return None if store.has(self._deleted(path)) else store.find(path)

    def has(self, path: str) -> bool:
        store = self.committed
        if store.has(self._written(path)):
            return True
        return not store.has(self._deleted(path)) and store.has(path)

    def put(self, path: str, data: bytes | IO[bytes]) -> None:
        self.committed.put(path if _is_scratch(path) else self._written(path), data)

    def list(self, prefix: str) -> Iterator[tuple[str, int]]:
        written = dict(self.committed.list(self._written(prefix)))
        deleted = dict(self.committed.list(self._deleted(prefix)))
        for path, size in self.committed.list(prefix):
            if path not in written and path not in deleted:
                yield path, size
        yield from written.items()

    def folders(self, prefix: str) -> set[str]:
        return self.committed.folders(prefix) | self.committed.folders(self._written(prefix))

    def delete(self, path: str) -> None:
        if _is_scratch(path):
            self.committed.delete(path)
            return
        # A needless marker could be in the way of those for a folder of the same name.
        if self.committed.has(path):
            self.committed.put(self._deleted(path), b"")
        if self.committed.has(self._written(path)):
            self.committed.delete(self._written(path))

    def delete_all(self, prefix: str) -> None:
        store = self.committed
        if _is_scratch(f"{prefix}/"):
            store.delete_all(prefix)
            return
        _for_each(store, prefix, lambda path, _: store.put(self._deleted(f"{prefix}/{path}"), b""))
        store.delete_all(self._written(prefix))

    def move(self, source: str, target: str, size: int) -> None:
        self.put(target, self.get(source))
        self.delete(source)

    def set_aside(self, path: str, target: str) -> None:
        """Have the commit move the store's present file to `target`, without copying it now.

        A file that this change writes under the same path is not affected.
        """
        self.committed.put(self._moved(path), target.encode())
        self.committed.put(self._deleted(path), b"")

    def written_below(self, prefix: str) -> Objects:
        """Return the place to write files that the commit puts below `prefix`."""
        return self.committed.below(self._written(prefix), create=True)

    def commit(self) -> None:
        self.committed.put(PATH, json.dumps({"staged": self.key}).encode())
        self.roll_forward()

    def roll_forward(self) -> None:
        """Make the change. This is safe to cut short and to repeat.

        Each marker is removed once it is obeyed, and all are gone before the first staged file
        moves into place. So a repeat never takes a new file for the old one that it replaced.
        """
        store = self.committed

        def set_aside(path: str, _: int) -> None:
            target = store.get(self._moved(path)).decode()
            size = store.size_of(path)
            if size is not None:
                store.move(path, target, size)
            # An earlier file at the target was marked for deletion, and this one must stay.
            store.delete(self._deleted(target))
            store.delete(self._moved(path))

        def delete(path: str, _: int) -> None:
            store.delete(path)
            store.delete(self._deleted(path))

        def put_in_place(path: str, size: int) -> None:
            store.move(self._written(path), path, size)

        _for_each(store, self._folder("moved"), set_aside)
        _for_each(store, self._folder("deleted"), delete)
        _for_each(store, self._folder("written"), put_in_place)
        store.delete(PATH)
        store.delete_all(FOLDER)

    def _folder(self, name: str) -> str:
        return f"{FOLDER}/{self.key}/{name}"

    def _written(self, path: str) -> str:
        return f"{self._folder('written')}/{path}"

    def _deleted(self, path: str) -> str:
        return f"{self._folder('deleted')}/{path}"

    def _moved(self, path: str) -> str:
        return f"{self._folder('moved')}/{path}"


def begin(objects: Objects, key: str) -> Staged:
    """Start a change. What an earlier attempt at it left is kept, and other changes are dropped."""
    finish_pending(objects)
    for other in objects.folders(FOLDER):
        if other != key or not objects.has(_resumable(key)):
            _drop(objects, other)
    objects.put(_resumable(key), b"")
    return Staged(objects.root, key, before_write=objects.before_write)


def drop_uncommitted(objects: Objects) -> None:
    if pending(objects) is None:
        for key in objects.folders(FOLDER):
            _drop(objects, key)
        objects.delete_all(FOLDER)


def replacements(objects: Objects) -> set[str]:
    """Return the keys of the changes in which runs staged their graphs. None is ever resumed."""
    return {key for key in objects.folders(FOLDER) if key.startswith(REPLACEMENT)}


def finish_pending(objects: Objects) -> None:
    change = pending(objects)
    if change:
        change.roll_forward()


def view(objects: Objects) -> Objects:
    """Return the store as a reader should see it."""
    return pending(objects) or objects


def read(objects: Objects) -> tuple[Objects, Manifest]:
    """Return the store as a reader should see it, and its manifest."""
    seen = view(objects)
    return seen, manifest_file.load(seen)


def pending(objects: Objects) -> Staged | None:
    """Return the change that is committed but not yet all in place, if there is one."""
    data = objects.find(PATH) if objects.exists else None
    if data is None:
        return None
    found = re.fullmatch(rb'{"staged": "(\w+)"}', data)
    if not found:
        raise StoreError(
            f'{objects.root / PATH} is damaged. It should read {{"staged": "KEY"}}, where KEY is '
            f"the name of the folder in {objects.root / FOLDER}. Write that, and try again."
        )
    return Staged(objects.root, found[1].decode(), before_write=objects.before_write)


def _for_each(objects: Objects, prefix: str, action: Callable[[str, int], None]) -> None:
    """Act on the path and size of each file below `prefix`, and return when all are done.

    In a bucket each action mostly waits for its requests, so several are made at once.
    """
    files = iter(objects.list(prefix))
    if isinstance(objects.root, Path):
        for path, size in list(files):  # An action may remove a folder that the listing is in.
            action(path, size)
        return
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        while page := list(islice(files, _PATHS_AT_ONCE)):
            list(pool.map(lambda file: action(*file), page))


def _drop(objects: Objects, key: str) -> None:
    """Remove a staged change. Half of one would pass old tiles off as new, so none is resumed."""
    objects.delete(_resumable(key))
    objects.delete_all(f"{FOLDER}/{key}")


def _resumable(key: str) -> str:
    return f"{FOLDER}/{key}/{_RESUMABLE}"


def _is_scratch(path: str) -> bool:
    return path.startswith(f"{SCRATCH}/")
