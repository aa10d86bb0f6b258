"""A kernel matrix stored as square Zarr chunks. One receipt covers a tile and its mirror image."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

import numpy as np

from graphgram.matrix import KernelMatrix
from graphgram.store.chunks import CRC_BYTES, ArraySpec, check_chunk, read_chunk, write_chunk
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Fault, Objects
from graphgram.support.arrays import Array, Floats, cover
from graphgram.support.hashing import digest

COMBINED = "combined"
DIMENSIONS = ("id", "other_id")

_TASKS_AIMED_AT, _MOST_TILES_PER_TASK = 4096, 64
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
            [self._read(i, j)[a, b] for j, b in cover(columns, self.side)]
            for i, a in cover(rows, self.side)
        ]
        return parts[0][0] if len(parts) == len(parts[0]) == 1 else np.block(parts)

    def write(self, i: int, j: int, values: Floats) -> None:
        """Store tile (i, j), where i <= j, on both sides of the diagonal."""
        upper = write_chunk(self.objects, self.spec, i, j, values)
        lower = write_chunk(self.objects, self.spec, j, i, values.T) if i != j else upper
        self.objects.put(self._receipt(i, j), upper + lower)

    def clear_unfinished(self) -> Array:
        """Delete whatever is stale or half written, and return which tiles, i <= j, are still to do."""
        strips, spec = len(self.blocks), self.spec
        chunks, finished = np.zeros((2, strips, strips), bool)
        for path, size in self.objects.list(spec.chunks):
            place = self._place(_CHUNK, path)
            if place and size == spec.chunk_bytes:
                chunks[place] = True
            else:
                self.objects.delete(f"{spec.chunks}/{path}")
        for path, size in self.objects.list(spec.receipts):
            place = self._place(_RECEIPT, path)
            current = (
                place
                and size == 2 * CRC_BYTES
                and f"{spec.receipts}/{path}" == self._receipt(*place)
            )
            if place and current and chunks[place] and chunks.T[place]:
                finished[place] = True
            else:
                self.objects.delete(f"{spec.receipts}/{path}")
        for i, j in np.argwhere(chunks & ~(finished | finished.T)):
            self.objects.delete(f"{spec.chunks}/{i}/{j}")
        return np.triu(~finished)

    def refers_to(self, path: str) -> bool:
        """Whether this is one of its chunks or receipts."""
        if place := self._place(_RECEIPT, path.removeprefix(f"{self.spec.receipts}/")):
            return path == self._receipt(*place)
        return self._place(_CHUNK, path.removeprefix(f"{self.spec.chunks}/")) is not None

    def check_strip(self, i: int, promised: bool) -> list[Fault]:
        receipts = ((j, self._receipt(min(i, j), max(i, j))) for j in range(len(self.blocks)))
        faults = [
            f
            for j, at in receipts
            for f in check_chunk(self.objects, self.spec, i, j, at, i > j, promised)
        ]
        # A tile on the diagonal is its own mirror image, so both checksums are its own.
        return faults or check_chunk(
            self.objects, self.spec, i, i, self._receipt(i, i), 1, promised
        )

    def _read(self, i: int, j: int) -> Floats:
        return read_chunk(
            self.objects, self.spec, i, j, self._receipt(min(i, j), max(i, j)), place=int(i > j)
        )

    def _receipt(self, i: int, j: int) -> str:
        return f"{self.spec.receipts}/{i}/{j}.{digest(self.key, self.blocks[i], self.blocks[j])}"

    def _place(self, pattern: re.Pattern[str], path: str) -> tuple[int, int] | None:
        found = pattern.fullmatch(path)
        return (
            (int(found[1]), int(found[2]))
            if found and max(map(int, found.groups())) < len(self.blocks)
            else None
        )

    @contextmanager
    def _shared(self, vectors: Array) -> Iterator[Callable[[], Array]]:
        """Through the store, since N rows are too many to send with every task."""
        path, buffer = f"{SCRATCH}/{uuid4().hex}.npy", io.BytesIO()
        np.save(buffer, vectors, allow_pickle=False)
        self.objects.put(path, buffer.getvalue())
        try:
            yield partial(_load_vectors, self.objects, path)
        finally:
            self.objects.delete(path)


def batches_of_tiles(unfinished: Array, tiles: int, fewest: int = 1) -> Iterator[list[int]]:
    """The columns of a row's unfinished tiles, a task's worth at a time: more, the more `tiles` in all."""
    columns, step = (
        np.flatnonzero(unfinished).tolist(),
        min(fewest + tiles // _TASKS_AIMED_AT, _MOST_TILES_PER_TASK),
    )
    return (columns[start : start + step] for start in range(0, len(columns), step))


def stored_matrices(objects: Objects, manifest: Manifest) -> dict[str, TiledMatrix]:
    """Every N x N array that the manifest plans: the base kernels, then `combined` once it has weights."""
    if manifest.dataset is None or manifest.plan is None or manifest.plan.mode != "exact":
        return {}
    size, plan = manifest.dataset.graphs, manifest.plan
    arrays = [
        (member.name, member.key, plan.id_blocks if member.by_id else plan.blocks)
        for member in plan.members
    ]
    if manifest.combination:
        arrays.append((COMBINED, manifest.combination.key, plan.blocks))
    return {
        name: TiledMatrix(objects, name, key, size, plan.tile, tuple(blocks))
        for name, key, blocks in arrays
    }


def _load_vectors(objects: Objects, path: str) -> Array:
    return np.asarray(np.load(io.BytesIO(objects.get(path)), allow_pickle=False))
