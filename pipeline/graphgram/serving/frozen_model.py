"""Clusters and neighbours for other graphs, with nothing learned and nothing written."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.fingerprints.base import Fingerprint
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.neighbors.cells import as_cell_points
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.neighbors.novelty import LEAST_SIMILARITY_OF_ANALOGUES, limit_at
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model import parts
from graphgram.model.cells import QUERY_PROBES_FACTOR, Cells
from graphgram.model.features import StoredFeatures, encoded_shard, stored_features
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.low_rank.search import probes_for
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, ClusterResult, NeighborResult
from graphgram.store.results import clusters_table, neighbors_table
from graphgram.store.shards import read_ids_at
from graphgram.support.arrays import Floats, Ints, as_strings


@dataclass(frozen=True)
class FrozenModel:
    """What a store has learned. It is small enough to send to a worker, which reads the rest."""

    features: StoredFeatures
    approximation: Approximation | None
    clustering: ClusterResult
    search: NeighborResult
    layers: list[Cells]
    candidates: int

    @classmethod
    def of(
        cls, objects: Objects, manifest: CompleteManifest, device: Device, candidates: int
    ) -> "FrozenModel":
        features = stored_features(objects, manifest, device)
        layers = [Cells(objects, layer, features.kernel) for layer in manifest.layers]
        learned = (manifest.approximation, manifest.clustering, manifest.neighbors)
        return cls(features, *learned, layers, candidates)

    def neighbors(self, k: int, graphs: Graphs) -> pa.Table:
        encoded = self.features.kernel.encode_new(graphs)
        nearest = NeighborLists.empty(len(graphs), min(k, self.features.size))
        if self.layers and self.approximation:
            points = as_cell_points(self._factor_rows(encoded, self.approximation))
            self._search(self.layers, encoded, points, nearest)
        else:
            deque(self._scan(encoded, nearest), maxlen=0)
        return neighbors_table(pa.array(graphs.ids, pa.string()), *nearest, self._ids_at(nearest))

    def assign(self, graphs: Graphs) -> pa.Table:
        objects, kernel = self.features.objects, self.features.kernel
        encoded = self.features.kernel.encode_new(graphs)
        nearest = NeighborLists.empty(len(graphs), 1)
        if self.clustering.exemplars is None:
            clusters, similarities = self._place_by_threshold(encoded, nearest)
            outliers = clusters == NOBODY
        else:
            _, clusters, outliers = self._place(encoded, nearest)
            exemplars = encoded_shard(objects, self.clustering.exemplars, kernel).take(clusters)
            similarities = kernel.compare_pairs(encoded, exemplars)
        numbers = np.where(clusters == NOBODY, NOBODY, np.take(self.clustering.numbers, clusters))
        table = clusters_table(pa.array(graphs.ids, pa.string()), numbers, outliers, similarities)
        table = table.append_column("nearest", as_strings(self._ids_at(nearest)))
        table = table.append_column("novelty", [nearest.novelty])
        return table.append_column("novel", [nearest.novelty > self._novel_above(graphs)])

    def _novel_above(self, graphs: Graphs) -> Floats | float:
        terms = self.features.kernel.terms
        if all(isinstance(term.kernel, Fingerprint) and not any(term.scales) for term in terms):
            return 1 - LEAST_SIMILARITY_OF_ANALOGUES
        if self.search.novel_by_size:
            return limit_at(self.search.novel_by_size, graphs.node_counts)
        return self.search.novel_above

    def _place_by_threshold(self, encoded: Encoded, nearest: NeighborLists) -> tuple[Ints, Floats]:
        """Return what `ThresholdClusters.place` does, and fill in `nearest` on the way."""
        model = parts.read_threshold_clusters(self.features.objects, self.clustering.model[0])

        def blocks() -> Iterator[tuple[Ints, Ints, Floats]]:
            if self.approximation:
                points = as_cell_points(self._factor_rows(encoded, self.approximation))
                probes = max(model.probes, QUERY_PROBES_FACTOR * (self.search.probes or 0))
                for cells in self.layers:
                    for visitors, members, block, _ in cells.visit(encoded, points, probes):
                        nearest.offer_all(visitors, members, block)
                        yield visitors, members, block
            else:
                for first, block in self.features.scan(encoded, slice(0, self.features.size)):
                    nearest.offer_block(block, first)
                    yield np.arange(len(encoded)), first + np.arange(block.shape[1]), block

        return model.place(len(encoded), blocks())

    def _place(self, encoded: Encoded, nearest: NeighborLists) -> Placement:
        """Return the graphs' places among the clusters, and fill in `nearest` on the way."""
        objects, model = self.features.objects, self.clustering.model
        by_neighbors = self.clustering.affinity == "neighbors"
        if self.approximation is None:
            if by_neighbors:
                return NeighborModel(objects, model).first().place(self._scan(encoded, nearest))
            return parts.read_dense_model(objects, model[0]).place(self._scan(encoded, nearest))
        factor_rows = self._factor_rows(encoded, self.approximation)
        points = as_cell_points(factor_rows)
        if not by_neighbors:
            if self.layers:
                self._search(self.layers, encoded, points, nearest)
            else:
                deque(self._scan(encoded, nearest), maxlen=0)
            return parts.read_factor_clusters(objects, model[0]).place(factor_rows)

        clusters = NeighborModel(objects, model)
        clustered, *later = self.layers
        found = clusters.search(clustered, encoded, points)
        nearest.offer(np.arange(len(encoded))[:, None], *found)
        self._search(later, encoded, points, nearest)
        return clusters.place_among(found)

    def _factor_rows(self, encoded: Encoded, approximation: Approximation) -> Floats:
        objects, kernel = self.features.objects, self.features.kernel
        strips = encoded.in_strips(self.features.tile)
        return np.vstack([parts.factor_rows(objects, approximation, kernel, s) for s in strips])

    def _search(
        self, layers: list[Cells], encoded: Encoded, points: Floats, nearest: NeighborLists
    ) -> None:
        """Fill in `nearest` from some layers' cells."""
        k = nearest.rows.shape[1]
        for cells in layers:
            probes = max(self.search.probes or 0, probes_for(self.candidates, cells.layer, k))
            found = cells.search(encoded, points, QUERY_PROBES_FACTOR * probes, k)
            nearest.offer(np.arange(len(encoded))[:, None], *found)

    def _scan(self, encoded: Encoded, nearest: NeighborLists) -> Iterator[Floats]:
        """Yield the similarities to every stored graph, in blocks, and note the nearest."""
        for first, block in self.features.scan(encoded, slice(0, self.features.size)):
            nearest.offer_block(block, first)
            yield block

    def _ids_at(self, nearest: NeighborLists) -> pa.Array:
        return read_ids_at(self.features.objects, self.features.shards, nearest.rows.ravel())
