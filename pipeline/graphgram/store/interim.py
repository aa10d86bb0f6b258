"""Arrays that one task leaves in the store for another, so that the driver need not hold them."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from graphgram.errors import GraphgramError
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.tables import write_arrays
from graphgram.support.arrays import Array, Ints, by_group

Arrays = Mapping[str, Any]


class LostWorkError(GraphgramError):
    """A file that a task left for another is missing or damaged."""


@dataclass(frozen=True)
class Interim:
    """A folder of files, each with some named arrays. It is small to pickle."""

    objects: Objects
    folder: str

    def below(self, *names: object) -> "Interim":
        return Interim(self.objects, "/".join(map(str, [self.folder, *names])))

    def put(self, name: object, arrays: Arrays) -> None:
        write_arrays(self.objects, f"{self.folder}/{name}.npz", arrays)

    def get(self, name: object, *wanted: str) -> dict[str, Array]:
        """Return the `wanted` arrays of a file, or by default all of them."""
        path = f"{self.folder}/{name}.npz"
        data = self.objects.find(path) or b""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                return {field: arrays[field] for field in wanted or arrays}
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise LostWorkError(
                f"The temporary file {self.objects.root / path} is missing or damaged. "
                "Run again: finished work is kept."
            ) from None

    def get_all(self) -> Iterator[dict[str, Array]]:
        """Yield the arrays of each file."""
        for path, _ in sorted(self.objects.list(self.folder)):
            yield self.get(path.removesuffix(".npz"))

    def resume(self, name: object, work: Callable[[], Arrays]) -> Arrays:
        """Return the result that a run which was cut short has stored, or else do the work."""
        with suppress(LostWorkError):
            return self.get(name)
        result = work()
        self.put(name, result)
        return result

    def delete(self) -> None:
        self.objects.delete_all(self.folder)


@dataclass(frozen=True)
class Blocks:
    """Arrays with a row for each of many items. One task writes each block of the rows."""

    files: Interim

    @classmethod
    def create(cls, files: Interim, starts: Ints) -> Self:
        """`starts` says where each block starts, and where the last one ends."""
        files.put("starts", {"starts": starts})
        return cls(files)

    @property
    def starts(self) -> Ints:
        return self.files.get("starts")["starts"]

    def write(self, block: int, **arrays: Array) -> None:
        self.files.put(block, arrays)

    def read(self, block: int, *names: str) -> list[Array]:
        return list(self.files.get(block, *names).values())

    def at(self, items: Ints, *names: str) -> list[Array]:
        """Return some arrays' rows for any items, reading only the blocks that hold those."""
        starts, flat = self.starts, items.ravel()
        groups = by_group(np.searchsorted(starts, flat, "right") - 1) or [(0, flat)]
        found: list[Array] = []
        for block, places in groups:
            arrays = self.read(block, *names)
            found = found or [np.empty((len(flat), *a.shape[1:]), a.dtype) for a in arrays]
            for target, array in zip(found, arrays, strict=True):
                target[places] = array[flat[places] - starts[block]]
        return [rows.reshape(*items.shape, *rows.shape[1:]) for rows in found]


@contextmanager
def scratch(objects: Objects) -> Iterator[Interim]:
    """Yield a new folder for files that no later run will want, and delete it afterwards."""
    files = Interim(objects.committed, f"{SCRATCH}/{uuid4().hex}")
    yield files
    files.delete()  # After an error, the runner clears all of scratch.


@contextmanager
def shared(objects: Objects, array: Array) -> Iterator[Callable[[], Array]]:
    """Yield a function through which tasks read an array that is too large to send with each."""
    with scratch(objects) as files:
        files.put("shared", {"array": array})
        yield partial(_read_shared, files)


@lru_cache(maxsize=1)
def _read_shared(files: Interim) -> Array:
    return files.get("shared")["array"]
