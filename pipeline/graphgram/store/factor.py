"""The combined kernel's low-rank factor, stored as one Zarr chunk for each strip of rows."""

import re
from dataclasses import dataclass

import numpy as np

from graphgram.matrix import LowRank
from graphgram.store.chunks import CRC_BYTES, ArraySpec, check_chunk, read_chunk, write_chunk
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Fault, Objects
from graphgram.support.arrays import Floats, cover
from graphgram.support.hashing import digest

FACTOR = "factor"


@dataclass(frozen=True)
class StoredFactor(LowRank):
    objects: Objects
    spec: ArraySpec
    blocks: tuple[str, ...]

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

    def write(self, strip: int, values: Floats) -> None:
        self.objects.put(
            self._receipt(strip), write_chunk(self.objects, self.spec, strip, 0, values)
        )

    def clear_unfinished(self) -> list[int]:
        """Delete whatever is stale or half written, and return the strips that are still to do."""
        spec = self.spec
        chunks, receipts = (
            {f"{folder}/{path}": size for path, size in self.objects.list(folder)}
            for folder in (spec.chunks, spec.receipts)
        )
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
        """Whether this is one of its chunks or receipts."""
        found = re.search(r"/(\d+)(/0|\.\w+)$", path)
        if found is None or (strip := int(found[1])) >= len(self.blocks):
            return False
        return path in (f"{self.spec.chunks}/{strip}/0", self._receipt(strip))

    def check_strip(self, strip: int, promised: bool) -> list[Fault]:
        return check_chunk(self.objects, self.spec, strip, 0, self._receipt(strip), 0, promised)

    def _receipt(self, strip: int) -> str:
        return f"{self.spec.receipts}/{strip}.{digest(self.spec.key, self.blocks[strip])}"


def stored_factor(objects: Objects, manifest: Manifest) -> StoredFactor | None:
    """The factor that the manifest plans, if any."""
    dataset, plan, approximation = manifest.dataset, manifest.plan, manifest.approximation
    if not (dataset and plan and approximation):
        return None
    shape, chunk = (dataset.graphs, approximation.rank), (plan.tile, approximation.rank)
    # Keyed by the projection's bytes too: another machine may give its eigenvectors other signs.
    spec = ArraySpec(
        FACTOR,
        digest(approximation.key, approximation.projection.crc32c),
        shape,
        chunk,
        ("id", "component"),
    )
    return StoredFactor(objects, spec, tuple(plan.id_blocks or plan.blocks))
