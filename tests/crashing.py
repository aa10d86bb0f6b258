"""Stopping a command at one of its writes, as `kill -9` would, without starting a process."""

from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from graphgram.store.objects import Objects


class Crash(BaseException):
    """The process is dead. No handler of ordinary errors sees this."""


class Write(NamedTuple):
    action: str
    place: str  # The file or folder at the top of the store.
    number: int  # How many writes with this action and place came before it.


class Writes:
    """The writes of one command. Once the `fatal` one is reached, no other takes effect."""

    def __init__(self, fatal, moment):
        self.fatal = fatal
        self.moment = moment
        self.seen = []
        self.crashed = False
        self._counts = Counter()

    def attempt(self, action, objects, path, write):
        if self.crashed:
            raise Crash
        kind = (action, path.partition("/")[0])
        self.seen.append(Write(*kind, self._counts[kind]))
        self._counts[kind] += 1
        if self.seen[-1] != self.fatal:
            write()
            return
        self.crashed = True
        if self.moment == "after":
            write()
        elif self.moment == "during" and action == "put":
            partial = Path(objects.root, f"{path}#1")
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(b"half a file")
        raise Crash


@contextmanager
def crashing(fatal=None, moment="before"):
    """Note each write to a local store, and crash "before", "during" or "after" the `fatal` one."""
    writes = Writes(fatal, moment)
    delete_all = Objects.delete_all

    def watched(action):
        method = getattr(Objects, action)

        def write(objects, path, *arguments):
            writes.attempt(action, objects, path, lambda: method(objects, path, *arguments))

        return write

    def delete_one_by_one(objects, prefix):
        if writes.crashed:
            raise Crash
        for file in sorted(Path(objects.root, prefix).rglob("*")):
            if file.is_file():
                writes.attempt("delete_all", objects, prefix, file.unlink)
        delete_all(objects, prefix)

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        for action in ("put", "delete", "move"):
            patch.setattr(Objects, action, watched(action))
        patch.setattr(Objects, "delete_all", delete_one_by_one)
        yield writes
