"""Zarr chunks of float32, each vouched for by a receipt.

They are encoded as Zarr's `bytes` and `crc32c` codecs do. A chunk that exists may be stale, and
Zarr reads a missing one as NaN with no error. So a chunk counts only with its receipt, which is
written last, is named after the inputs, and holds the chunk's checksum.
"""

import struct
from typing import NamedTuple

import numpy as np

from graphgram.errors import StoreError
from graphgram.store.objects import Fault, Objects, checksum
from graphgram.support.arrays import Floats, spans

GROUP = "kernels.zarr"
RECEIPTS = "receipts"
CRC_BYTES = 4

_FLOATS_PER_CACHE_LINE = 16
_INTACT = 0x48674BC7  # The CRC-32C of any data followed by its own CRC-32C.


class ArraySpec(NamedTuple):
    """What Zarr is told of an array."""

    name: str
    key: str
    shape: tuple[int, int]
    chunk: tuple[int, int]
    dimensions: tuple[str, str]

    @property
    def chunk_bytes(self) -> int:
        return 4 * self.chunk[0] * self.chunk[1] + CRC_BYTES

    @property
    def chunks(self) -> str:
        return f"{GROUP}/{self.name}/c"

    @property
    def receipts(self) -> str:
        return f"{RECEIPTS}/{self.name}"


def write_chunk(objects: Objects, spec: ArraySpec, i: int, j: int, values: Floats) -> bytes:
    """Write `values`, padded with NaN to the size of a chunk, and return the checksum."""
    chunk = np.full(spec.chunk, np.nan, "<f4")
    # A mirrored tile is a transposed view, which copies far quicker a cache line at a time.
    width = _FLOATS_PER_CACHE_LINE if np.isfortran(values) else spec.chunk[1]
    for columns in spans(values.shape[1], width):
        chunk[: len(values), columns] = values[:, columns]
    data = chunk.tobytes()
    crc = struct.pack("<I", checksum(data))
    objects.put(f"{spec.chunks}/{i}/{j}", data + crc)
    return crc


def check_chunk(
    objects: Objects, spec: ArraySpec, i: int, j: int, receipt: str, place: int, promised: bool
) -> list[Fault]:
    """Find a chunk's fault. Having no receipt is one only if a finished stage `promised` it."""
    path = f"{spec.chunks}/{i}/{j}"
    try:
        read_chunk(objects, spec, i, j, receipt, place)
    except StoreError:
        if objects.has(receipt):
            return [objects.fault_at(path)]
        if promised:
            return [Fault(path, "has no receipt")]
    return []


def read_chunk(
    objects: Objects, spec: ArraySpec, i: int, j: int, receipt: str, place: int = 0
) -> Floats:
    """Read and check a chunk. `place` says which of the receipt's checksums is this chunk's."""
    checksums = objects.find(receipt)
    if checksums is None:
        raise StoreError(
            f"{objects.root}: tile ({i}, {j}) of '{spec.name}' is not finished, or a run has "
            "replaced it since the store was opened. Repeat the run to finish it, and open the "
            "store again."
        )
    path = f"{spec.chunks}/{i}/{j}"
    data = objects.get(path)
    expected = checksums[place * CRC_BYTES : (place + 1) * CRC_BYTES]
    if data[-CRC_BYTES:] != expected or checksum(data) != _INTACT:
        raise objects.damaged(path)
    return np.frombuffer(data, "<f4", spec.chunk[0] * spec.chunk[1]).reshape(spec.chunk)
