"""A kernel matrix stored as Zarr chunks, each vouched for by a receipt.

A chunk that exists may be stale, and Zarr reads a missing one as NaN with no error. So a tile counts
only with its receipt, which is written last, names the inputs, and holds both chunks' checksums.
"""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

import numpy as np

from graphgram.arrays import Array, Floats
from graphgram.errors import StoreError
from graphgram.hashing import digest
from graphgram.matrix import KernelMatrix
from graphgram.store.manifest import Manifest
from graphgram.store.objects import SCRATCH, Objects, checksum

GROUP = "kernels.zarr"
RECEIPTS = "receipts"
COMBINED = "combined"

_CRC = struct.Struct("<I")
_INTACT = 0x48674BC7  # The CRC-32C of any data followed by its own CRC-32C.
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

    def block(self, rows: slice, columns: slice) -> Floats:
        parts = [[self._read(i, j)[a, b] for j, b in self._cover(columns)] for i, a in self._cover(rows)]
        return parts[0][0] if len(parts) == len(parts[0]) == 1 else np.block(parts)

    def write(self, i: int, j: int, values: Floats) -> None:
        """Store tile (i, j), where i <= j, on both sides of the diagonal."""
        upper = self._write_chunk(i, j, values)
        lower = self._write_chunk(j, i, values.T) if i != j else upper
        self.objects.put(self._receipt(i, j), upper + lower)

    def clear_unfinished(self) -> Array:
        """Delete whatever is stale or half written, and return which tiles, i <= j, are still to do."""
        strips = len(self.blocks)
        chunks, finished = np.zeros((2, strips, strips), bool)
        chunk_folder, receipt_folder = f"{GROUP}/{self.name}/c", f"{RECEIPTS}/{self.name}"
        for path, size in self.objects.list(chunk_folder):
            place = self._place(_CHUNK, path)
            if place and size == 4 * self.side**2 + _CRC.size:
                chunks[place] = True
            else:
                self.objects.delete(f"{chunk_folder}/{path}")
        for path, size in self.objects.list(receipt_folder):
            place = self._place(_RECEIPT, path)
            current = place and size == 2 * _CRC.size and f"{receipt_folder}/{path}" == self._receipt(*place)
            if place and current and chunks[place] and chunks.T[place]:
                finished[place] = True
            else:
                self.objects.delete(f"{receipt_folder}/{path}")
        for i, j in np.argwhere(chunks & ~(finished | finished.T)):
            self.objects.delete(self._chunk(i, j))
        return np.triu(~finished)

    def _read(self, i: int, j: int) -> Floats:
        receipt = self.objects.find(self._receipt(min(i, j), max(i, j)))
        if receipt is None:
            raise StoreError(
                f"{self.objects.root}: tile ({i}, {j}) of '{self.name}' is not finished, or a run has replaced "
                "it since the store was opened. Repeat the run to finish it, and open the store again."
            )
        data = self.objects.get(self._chunk(i, j))
        recorded = receipt[: _CRC.size] if i <= j else receipt[_CRC.size :]
        if data[-_CRC.size :] != recorded or checksum(data) != _INTACT:
            raise self.objects.damaged(self._chunk(i, j))
        return np.frombuffer(data, "<f4", self.side**2).reshape(self.side, self.side)

    def _write_chunk(self, i: int, j: int, values: Floats) -> bytes:
        """Encode as Zarr's `bytes` and `crc32c` codecs do, and return the checksum."""
        chunk = np.full((self.side, self.side), np.nan, "<f4")
        chunk[: len(values), : values.shape[1]] = values
        data = chunk.tobytes()
        crc = _CRC.pack(checksum(data))
        self.objects.put(self._chunk(i, j), data + crc)
        return crc

    def _chunk(self, i: int, j: int) -> str:
        return f"{GROUP}/{self.name}/c/{i}/{j}"

    def _receipt(self, i: int, j: int) -> str:
        return f"{RECEIPTS}/{self.name}/{i}/{j}.{digest(self.key, self.blocks[i], self.blocks[j])}"

    def _place(self, pattern: re.Pattern[str], path: str) -> tuple[int, int] | None:
        found = pattern.fullmatch(path)
        return (int(found[1]), int(found[2])) if found and max(map(int, found.groups())) < len(self.blocks) else None

    def _cover(self, span: slice) -> Iterator[tuple[int, slice]]:
        for strip in range(span.start // self.side, -(-span.stop // self.side)):
            first = strip * self.side
            yield strip, slice(max(span.start - first, 0), min(span.stop - first, self.side))

    @contextmanager
    def _shared(self, vectors: Floats) -> Iterator[Callable[[], Floats]]:
        """Through the store, since N rows are too many to send with every task."""
        path, buffer = f"{SCRATCH}/{uuid4().hex}.npy", io.BytesIO()
        np.save(buffer, vectors, allow_pickle=False)
        self.objects.put(path, buffer.getvalue())
        try:
            yield partial(_load_vectors, self.objects, path)
        finally:
            self.objects.delete(path)


def stored_matrices(objects: Objects, manifest: Manifest) -> dict[str, TiledMatrix]:
    """Every array that the manifest plans: the base kernels, then `combined` once it has weights."""
    if manifest.dataset is None or manifest.plan is None:
        return {}
    size, plan = manifest.dataset.graphs, manifest.plan
    arrays = [(member.name, member.key, plan.id_blocks if member.by_id else plan.blocks) for member in plan.members]
    if manifest.combination:
        arrays.append((COMBINED, manifest.combination.key, plan.blocks))
    return {name: TiledMatrix(objects, name, key, size, plan.tile, tuple(blocks)) for name, key, blocks in arrays}


def _load_vectors(objects: Objects, path: str) -> Floats:
    return np.asarray(np.load(io.BytesIO(objects.get(path)), allow_pickle=False))
