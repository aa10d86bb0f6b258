"""The stored graphs as a kernel sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from graphgram.kernels.base import Device
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.matrix import KernelMatrix
from graphgram.model.stack import combined_kernel, load_kernels
from graphgram.store.features import read_features_at
from graphgram.store.manifest import CombinedManifest, PlannedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Shard
from graphgram.store.shard_index import ShardIndex
from graphgram.store.shards import read_shard
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Executor


@dataclass(frozen=True)
class StoredFeatures:
    """The features of a store's graphs under a combined kernel.

    It lists every shard, so a task is given only the part `within` the rows that it reads.
    """

    objects: Objects
    shards: Sequence[Shard]
    tile: int
    kernel: CombinedKernel
    first: int = 0  # The position in the collection at which the first of `shards` starts.

    @property
    def size(self) -> int:
        """The number of graphs in the collection, up to the end of the last of `shards`."""
        return int(self._index.offsets[-1])

    def within(self, rows: slice) -> Self:
        """Return the features of only the shards that hold `rows`. Graphs keep their positions."""
        shards, offsets = self._index.within(rows)
        return replace(self, shards=shards, first=int(offsets[0]))

    def rows(self, span: slice) -> Encoded:
        return self.at(np.arange(span.start, span.stop))

    def at(self, positions: Ints) -> Encoded:
        """Return the features of some graphs, reading each shard that holds any of them once."""
        distinct, places = np.unique(positions, return_inverse=True)
        kernels = (term.kernel for term in self.kernel.terms)
        tables = [
            read_features_at(self.objects, kernel, self._index, distinct) for kernel in kernels
        ]
        encoded = self.kernel.adopt(tables)
        return encoded if np.array_equal(distinct, positions) else encoded.take(places)

    def scan(self, graphs: Encoded, span: slice) -> Iterator[tuple[int, Floats]]:
        """Compare `graphs` with a range of stored ones. Yield each block and its first column."""
        for columns in spans(span.stop, self.tile, span.start):
            yield columns.start, self.kernel.compare(graphs, self.rows(columns))

    @cached_property
    def _index(self) -> ShardIndex:
        return ShardIndex.of(self.shards, self.first)


@dataclass(frozen=True)
class ComputedMatrix(KernelMatrix):
    """A matrix whose entries are computed from the stored features when they are asked for."""

    features: StoredFeatures

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.size, self.features.size

    @property
    def tile(self) -> int:
        return self.features.tile

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.take(np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop))

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        taken = np.empty((len(rows), len(columns)), np.float32)
        in_stored_order = np.argsort(columns)
        for some_rows in spans(len(rows), self.tile):
            row_features = self.features.at(rows[some_rows])
            for span in spans(len(columns), self.tile):
                some_columns = in_stored_order[span]
                column_features = self.features.at(columns[some_columns])
                block = self.features.kernel.compare(row_features, column_features)
                taken[some_rows, some_columns] = block
        return taken

    def take_in_runs(self, rows: Ints, columns: Ints, size: int) -> Iterator[Floats]:
        held = self.features.at(columns)  # Fetching them may take a read of every shard.
        for span in spans(len(rows), size):
            yield self.features.kernel.compare(self.features.at(rows[span]), held)


def stored_features(
    objects: Objects, manifest: CombinedManifest, device: Device = "auto"
) -> StoredFeatures:
    """Return a store's features, which give the exact value of its combined kernel."""
    kernels = load_kernels(objects, manifest.plan, manifest.networks)
    kernel = combined_kernel(kernels, manifest.combination, device)
    return StoredFeatures(objects, manifest.dataset.shards, manifest.plan.tile, kernel)


def member_features(objects: Objects, manifest: PlannedManifest, name: str) -> StoredFeatures:
    """Return a store's features, which give the value of one base kernel."""
    member = CombinedKernel.of(load_kernels(objects, manifest.plan, manifest.networks), {name: 1.0})
    return StoredFeatures(objects, manifest.dataset.shards, manifest.plan.tile, member)


@lru_cache(maxsize=2)
def encoded_shard(objects: Objects, shard: Shard, kernel: CombinedKernel) -> Encoded:
    """Encode the landmarks or the representatives, which every task needs, once in a process."""
    return kernel.encode(read_shard(objects, shard))
