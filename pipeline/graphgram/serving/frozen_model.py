"""Clusters and neighbours for other graphs, with nothing learned and nothing written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.learn.clustering.factor_clusters import FactorClusters
from graphgram.learn.neighbors.nearest import Nearest
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model import parts
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.model.stack import combined_kernel, restore_stack
from graphgram.store.manifest import Approximation, ClusterResult, Manifest, NeighborResult
from graphgram.store.objects import Objects
from graphgram.store.results import clusters_table, neighbors_table
from graphgram.store.shards import read_ids_at
from graphgram.support.arrays import Floats

_CANDIDATES_PER_NEIGHBOR = 4


@dataclass(frozen=True)
class FrozenModel:
    """Small enough to send to a worker, which reads the rest from the store."""

    features: StoredFeatures
    approximation: Approximation | None
    clustering: ClusterResult
    search: NeighborResult
    candidates: int

    @classmethod
    def of(
        cls, objects: Objects, manifest: Manifest, device: Device, candidates: int
    ) -> "FrozenModel":
        dataset, plan, clustering, search = (
            manifest.dataset,
            manifest.plan,
            manifest.clustering,
            manifest.neighbors,
        )
        assert dataset and plan and clustering and search, "the store is complete"  # noqa: PT018
        kernel = combined_kernel(restore_stack(objects, manifest), manifest, device)
        features = StoredFeatures(objects, dataset.shards, plan.tile, kernel)
        return cls(features, manifest.approximation, clustering, search, candidates)

    def neighbors(self, k: int, graphs: Graphs) -> pa.Table:
        encoded, nearest = (
            self._encode(graphs),
            Nearest.empty(len(graphs), min(k, self.features.size)),
        )
        self._search(encoded, self._factor_rows(encoded) if self.search.index else None, nearest)
        return neighbors_table(pa.array(graphs.ids, pa.string()), *nearest, self._ids_at(nearest))

    def assign(self, graphs: Graphs) -> pa.Table:
        objects, kernel = self.features.objects, self.features.kernel
        encoded, nearest = self._encode(graphs), Nearest.empty(len(graphs), 1)
        model = parts.cluster_model(objects, self.clustering.model)
        if isinstance(model, FactorClusters):
            placed = model.place(rows := self._factor_rows(encoded))
            self._search(encoded, rows, nearest)
        else:
            placed = model.place(self._scan(encoded, nearest))
        exemplars = encoded_shard(objects, self.clustering.exemplars, kernel).take(placed.clusters)
        table = clusters_table(
            pa.array(graphs.ids, pa.string()),
            np.take(self.clustering.numbers, placed.clusters),
            placed.outliers,
            kernel.compare_pairs(encoded, exemplars),
        )
        table = table.append_column("nearest", self._ids_at(nearest)).append_column(
            "novelty", [nearest.novelty]
        )
        return table.append_column("novel", [nearest.novelty > self.search.novel_above])

    def _encode(self, graphs: Graphs) -> Encoded:
        for term in self.features.kernel.terms:
            term.kernel.check(graphs)
        return self.features.kernel.encode(graphs)

    def _factor_rows(self, encoded: Encoded) -> Floats:
        assert self.approximation, "the store has a factor"
        strips = encoded.in_strips(self.features.tile)
        objects, kernel = self.features.objects, self.features.kernel
        return np.vstack(
            [parts.factor_rows(objects, self.approximation, kernel, strip) for strip in strips]
        )

    def _search(self, encoded: Encoded, rows: Floats | None, nearest: Nearest) -> None:
        if self.search.index is None or rows is None:
            for _ in self._scan(encoded, nearest):
                pass
            return
        # Twice as many as for a stored graph, which also hears of the graphs that found it.
        count = shortlist_length(2 * self.candidates, nearest.rows.shape[1], self.features.size)
        candidates = parts.shared_index(self.features.objects, self.search.index).search(
            rows, count
        )
        nearest.offer(
            np.arange(len(rows))[:, None],
            candidates,
            self.features.compare_with(encoded, candidates),
        )

    def _scan(self, encoded: Encoded, nearest: Nearest) -> Iterator[Floats]:
        """Every stored graph's column, a block at a time, noting the nearest on the way."""
        for first, block in self.features.scan(encoded, slice(0, self.features.size)):
            nearest.offer_block(block, first)
            yield block

    def _ids_at(self, nearest: Nearest) -> pa.Array:
        return read_ids_at(self.features.objects, self.features.shards, nearest.rows.ravel())


def shortlist_length(candidates: int, k: int, graphs: int) -> int:
    return min(max(candidates, _CANDIDATES_PER_NEIGHBOR * k), graphs)
