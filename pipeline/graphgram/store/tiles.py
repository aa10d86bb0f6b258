"""A kernel matrix stored as square Zarr chunks. One receipt covers a tile and its mirror."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from graphgram.matrix import KernelMatrix
from graphgram.store.chunks import CRC_BYTES, ArraySpec, check_chunk, read_chunk, write_chunk
from graphgram.store.interim import shared
from graphgram.store.objects import Fault, Objects
from graphgram.support.arrays import Array, Floats, cover
from graphgram.support.hashing import digest

COMBINED = "combined"
DIMENSIONS = ("id", "other_id")

_TASKS_AIMED_AT = 4096
_MOST_TILES_PER_TASK = 64
_CHUNK = re.compile(r"(\d+)/(\d+)")
_RECEIPT = re.compile(r"(\d+)/(\d+)\.\w+")


@dataclass(frozen=True)
class TiledMatrix(KernelMatrix):
    objects: Objects
    name: str
    key: str
    size: int
    side: int
    blocks: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def tile(self) -> int:
        return self.side

    @property
    def spec(self) -> ArraySpec:
        return ArraySpec(self.name, self.key, self.shape, (self.side, self.side), DIMENSIONS)

    def block(self, rows: slice, columns: slice) -> Floats:
        parts = [
            [self._read(i, j)[within_i, within_j] for j, within_j in cover(columns, self.side)]
            for i, within_i in cover(rows, self.side)
        ]
        return parts[0][0] if len(parts) == len(parts[0]) == 1 else np.block(parts)

    def write(self, i: int, j: int, values: Floats) -> None:
        """Store tile (i, j), where i <= j, on both sides of the diagonal."""
        upper = write_chunk(self.objects, self.spec, i, j, values)
        lower = write_chunk(self.objects, self.spec, j, i, values.T) if i != j else upper
        self.objects.put(self._receipt(i, j), upper + lower)

    def clear_unfinished(self) -> Array:
        """Delete whatever is stale or half written, and mark the tiles, i <= j, still to do."""
        spec, strips = self.spec, len(self.blocks)
        has_chunk = np.zeros((strips, strips), bool)
        for path, size in self.objects.list(spec.chunks):
            place = self._place(_CHUNK, path)
            if place and size == spec.chunk_bytes:
                has_chunk[place] = True
            else:
                self.objects.delete(f"{spec.chunks}/{path}")

        finished = np.zeros((strips, strips), bool)
        for path, size in self.objects.list(spec.receipts):
            place = self._place(_RECEIPT, path)
            is_current = size == 2 * CRC_BYTES and self.refers_to(f"{spec.receipts}/{path}")
            if place and is_current and has_chunk[place] and has_chunk.T[place]:
                finished[place] = True
            else:
                self.objects.delete(f"{spec.receipts}/{path}")

        for i, j in np.argwhere(has_chunk & ~(finished | finished.T)):
            self.objects.delete(f"{spec.chunks}/{i}/{j}")
        return np.triu(~finished)

    def refers_to(self, path: str) -> bool:
        """Tell whether `path` is one of this array's chunks or receipts."""
        place = self._place(_RECEIPT, path.removeprefix(f"{self.spec.receipts}/"))
        if place:
            return path == self._receipt(*place)
        return self._place(_CHUNK, path.removeprefix(f"{self.spec.chunks}/")) is not None

    def check_strip(self, i: int, promised: bool) -> list[Fault]:
        faults = []
        for j in range(len(self.blocks)):
            receipt = self._receipt(min(i, j), max(i, j))
            faults += check_chunk(self.objects, self.spec, i, j, receipt, int(i > j), promised)
        if faults:
            return faults
        # A tile on the diagonal is its own mirror image, so both checksums are its own.
        return check_chunk(self.objects, self.spec, i, i, self._receipt(i, i), 1, promised)

    def _read(self, i: int, j: int) -> Floats:
        receipt = self._receipt(min(i, j), max(i, j))
        return read_chunk(self.objects, self.spec, i, j, receipt, place=int(i > j))

    def _receipt(self, i: int, j: int) -> str:
        return f"{self.spec.receipts}/{i}/{j}.{digest(self.key, self.blocks[i], self.blocks[j])}"

    def _place(self, pattern: re.Pattern[str], path: str) -> tuple[int, int] | None:
        """Return the tile that a path names, if it lies within the matrix."""
        found = pattern.fullmatch(path)
        if found is None:
            return None
        i, j = int(found[1]), int(found[2])
        return (i, j) if max(i, j) < len(self.blocks) else None

    def _shared(self, vectors: Array) -> AbstractContextManager[Callable[[], Array]]:
        return shared(self.objects, vectors)


def batches_of_tiles(unfinished: Array, tiles: int, fewest: int = 1) -> Iterator[list[int]]:
    """Group the columns of a row's unfinished tiles into tasks, which grow with `tiles` in all."""
    columns = np.flatnonzero(unfinished).tolist()
    step = min(fewest + tiles // _TASKS_AIMED_AT, _MOST_TILES_PER_TASK)
    return (columns[start : start + step] for start in range(0, len(columns), step))
