"""The stored graphs as a kernel sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.store.features import read_features_at
from graphgram.store.manifest import Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_shard
from graphgram.support.arrays import Floats, Ints, spans

_BYTES_COMPARED_AT_ONCE = 8 << 20


@dataclass(frozen=True)
class StoredFeatures:
    objects: Objects
    shards: Sequence[Shard]
    tile: int
    kernel: CombinedKernel

    @property
    def size(self) -> int:
        return sum(shard.graphs for shard in self.shards)

    def rows(self, span: slice) -> Encoded:
        return self.at(np.arange(span.start, span.stop))

    def at(self, positions: Ints) -> Encoded:
        """Each shard that holds some of them is read once."""
        distinct, places = np.unique(positions, return_inverse=True)
        kernels = (term.kernel for term in self.kernel.terms)
        tables = [
            read_features_at(self.objects, kernel.key, kernel.by_id, self.shards, distinct)
            for kernel in kernels
        ]
        encoded = self.kernel.adopt(tables)
        return encoded if np.array_equal(distinct, positions) else encoded.take(places)

    def scan(self, graphs: Encoded, span: slice) -> Iterator[tuple[int, Floats]]:
        """The similarities of `graphs` to a range of the stored ones, as blocks with their first columns."""
        for part in spans(span.stop - span.start, self.tile):
            columns = slice(span.start + part.start, span.start + part.stop)
            yield columns.start, self.kernel.compare(graphs, self.rows(columns))

    def compare_with(self, graphs: Encoded, candidates: Ints) -> Floats:
        """Each graph's similarity to the stored ones at its row of `candidates`, or -inf where that has -1."""
        flat, similarities = candidates.ravel(), np.full(candidates.size, -np.inf, np.float32)
        order = np.argsort(flat)[
            np.count_nonzero(flat < 0) :
        ]  # So that the shards are read in turn.
        for part in spans(len(order), max(64, _BYTES_COMPARED_AT_ONCE // graphs.bytes_per_graph)):
            pairs = order[part]
            mine = graphs.take(pairs // candidates.shape[1])
            similarities[pairs] = self.kernel.compare_pairs(mine, self.at(flat[pairs]))
        return similarities.reshape(candidates.shape)


@lru_cache(maxsize=2)
def encoded_shard(objects: Objects, shard: Shard, kernel: CombinedKernel) -> Encoded:
    """For the landmarks and the representatives, which every task needs."""
    return kernel.encode(read_shard(objects, shard))
