"""The combined kernel's low-rank factor, stored as one Zarr chunk for each strip of rows."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphgram.matrix import LowRank
from graphgram.store.chunks import CRC_BYTES, ArraySpec, check_chunk, read_chunk, write_chunk
from graphgram.store.interim import shared
from graphgram.store.objects import Fault, Objects
from graphgram.support.arrays import Array, Floats, cover
from graphgram.support.hashing import digest

FACTOR = "factor"


@dataclass(frozen=True)
class StoredFactor(LowRank):
    objects: Objects
    spec: ArraySpec
    blocks: tuple[str, ...]  # A digest of the graphs in each strip, from `first_strip` on.
    first_strip: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.spec.shape[0], self.spec.shape[0]

    @property
    def rank(self) -> int:
        return self.spec.shape[1]

    @property
    def tile(self) -> int:
        return self.spec.chunk[0]

    def rows(self, span: slice) -> Floats:
        parts = [
            read_chunk(self.objects, self.spec, strip, 0, self._receipt(strip))[inside]
            for strip, inside in cover(span, self.tile)
        ]
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def within(self, rows: slice) -> Self:
        first, last = rows.start // self.tile, (rows.stop - 1) // self.tile
        blocks = tuple(self._block(strip) for strip in range(first, last + 1))
        return replace(self, blocks=blocks, first_strip=first)

    def write(self, strip: int, values: Floats) -> None:
        self.objects.put(
            self._receipt(strip), write_chunk(self.objects, self.spec, strip, 0, values)
        )

    def clear_unfinished(self) -> list[int]:
        """Delete whatever is stale or half written, and return the strips that are still to do."""
        spec = self.spec
        chunks = dict(self.objects.files_below(spec.chunks))
        receipts = dict(self.objects.files_below(spec.receipts))
        unfinished = []
        for strip in range(len(self.blocks)):
            chunk, receipt = f"{spec.chunks}/{strip}/0", self._receipt(strip)
            if chunks.get(chunk) == spec.chunk_bytes and receipts.get(receipt) == CRC_BYTES:
                del chunks[chunk], receipts[receipt]
            else:
                unfinished.append(strip)
        for path in [*receipts, *chunks]:
            self.objects.delete(path)
        return unfinished

    def refers_to(self, path: str) -> bool:
        """Tell whether `path` is one of this array's chunks or receipts."""
        found = re.search(r"/(\d+)(/0|\.\w+)$", path)
        if found is None or int(found[1]) >= len(self.blocks):
            return False
        strip = int(found[1])
        return path in (f"{self.spec.chunks}/{strip}/0", self._receipt(strip))

    def check_strip(self, strip: int, promised: bool) -> list[Fault]:
        return check_chunk(self.objects, self.spec, strip, 0, self._receipt(strip), 0, promised)

    def _shared(self, vectors: Array) -> AbstractContextManager[Callable[[], Array]]:
        return shared(self.objects, vectors)

    def _receipt(self, strip: int) -> str:
        return f"{self.spec.receipts}/{strip}.{digest(self.spec.key, self._block(strip))}"

    def _block(self, strip: int) -> str:
        if not 0 <= strip - self.first_strip < len(self.blocks):
            raise IndexError(f"strip {strip} is not in this part of the factor")
        return self.blocks[strip - self.first_strip]
