"""The shortest-path kernel (Borgwardt and Kriegel 2005)."""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import recorded_if_changed, refuse_large
from graphgram.kernels.edge_use import EdgeAwareKernel, typical_weight
from graphgram.kernels.histograms import HistogramKernel, from_each, new_buckets, tally, to_table
from graphgram.kernels.mixing import hash_rows, mix
from graphgram.kernels.traversal import breadth_first
from graphgram.support.arrays import Array, Floats, Ints, owners, spans
from graphgram.support.jit import jit

_LARGEST_EXACT_LENGTH = 16
_DISTANCES_AT_ONCE = 1 << 20
_MOST_STEPS = 2.0**62


class ShortestPath(HistogramKernel, EdgeAwareKernel):
    """The dot product of counts of (label, label, distance) over ordered, connected node pairs.

    With `weights`, those are the edges' lengths, and a distance is rounded to `resolution`.
    """

    kind = "shortest-path"

    node_labels: bool = True
    resolution: PositiveFloat | Literal["auto"] = recorded_if_changed("auto")
    max_nodes: PositiveInt = 20_000

    def fit(self, batches: Iterable[Graphs]) -> Self:
        if not self.weights or self.resolution != "auto":
            return self
        lengths = self._sample_weights(batches)
        are_counts = np.all((lengths == np.rint(lengths)) & (lengths <= _LARGEST_EXACT_LENGTH))
        return self.with_state(resolution=1.0 if are_counts else typical_weight(lengths) / 2)

    def check(self, graphs: Graphs) -> None:
        refuse_large(self, graphs, self.max_nodes, "it visits every pair of nodes")
        if self.weights and graphs.edge_weights is not None:
            is_negative = (graphs.edge_weights < 0).any(axis=1)
            if is_negative.any():
                name = graphs.ids[owners(graphs.edge_offsets)[is_negative.argmax()]]
                raise InputError(
                    f"{self.kind}: graph '{name}' has a negative weight, which cannot be a length. "
                    "Use mmd or a Weisfeiler-Lehman kernel, which take signs, or remove 'weights'."
                )

    def encode(self, graphs: Graphs) -> pa.Table:
        adjacency = self.edge_use.adjacency(graphs).sorted_indices()
        if self.node_labels:
            labels = graphs.labels_or_degrees().astype(np.int64)
        else:
            labels = np.zeros(graphs.node_offsets[-1], np.int64)
        if self.weights:
            return self._count_by_length(graphs.node_offsets, adjacency, labels)
        return self._count_by_steps(graphs.node_offsets, adjacency, labels)

    def _count_by_length(self, offsets: Ints, adjacency: csr_array, labels: Ints) -> pa.Table:
        resolution = self.state["resolution"] if self.resolution == "auto" else self.resolution
        return from_each(
            _histogram_of_lengths(adjacency[nodes, nodes], labels[nodes], resolution)
            for nodes in map(slice, offsets[:-1], offsets[1:])
        )

    def _count_by_steps(self, offsets: Ints, adjacency: csr_array, labels: Ints) -> pa.Table:
        starts, neighbours = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
        distances, queue = np.full((2, len(labels)), -1)

        # The number of distinct paths is known only afterwards. So each pass counts as many graphs
        # as its arrays can hold, and the arrays grow if that is not even one.
        capacity = 8 * len(labels)
        tables = []
        while len(offsets) > 1:
            keys = np.empty(capacity, np.int64)
            counts = np.zeros(capacity)
            sizes = np.zeros((len(offsets) - 1, 1), np.int64)
            most_pairs = int(np.diff(offsets).max()) ** 2
            buckets = new_buckets(min(capacity, most_pairs))
            done = _count_paths(
                offsets, starts, neighbours, labels, distances, queue, buckets, keys, counts, sizes
            )
            used = sizes.sum()
            tables.append(to_table(sizes[:done], keys[:used], counts[:used]))
            offsets = offsets[done:]
            if done == 0:
                capacity *= 4
        return pa.concat_tables(tables).combine_chunks()


def _histogram_of_lengths(
    adjacency: csr_array, labels: Ints, resolution: float
) -> tuple[Ints, Floats]:
    """Return the keys of one graph's shortest paths, and the count of each."""
    from scipy.sparse.csgraph import dijkstra

    keys, counts = np.empty(0, np.int64), np.empty(0)
    for some in spans(len(labels), max(1, _DISTANCES_AT_ONCE // len(labels))):
        distances = dijkstra(adjacency, indices=np.arange(some.start, some.stop))
        np.fill_diagonal(distances[:, some], np.inf)
        sources, targets = np.isfinite(distances).nonzero()
        # The small addition decides ties alike, whichever way a path's lengths were summed.
        steps = np.floor(distances[sources, targets] / resolution + 0.5 + 1e-9).clip(0, _MOST_STEPS)
        paths = [labels[some][sources], steps.astype(np.int64), labels[targets]]
        found = hash_rows(np.column_stack(paths))
        keys, which = np.unique(np.concatenate([keys, found]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([counts, np.ones(len(found))])).astype(float)
    return keys, counts


@jit(allocates=False)
def _count_paths(
    offsets: Ints,
    starts: Ints,
    neighbours: Ints,
    labels: Ints,
    distances: Ints,
    queue: Ints,
    buckets: Ints,
    keys: Array,
    counts: Floats,
    sizes: Ints,
) -> int:
    """Fill `keys`, `counts` and `sizes` with histograms, and return how many graphs they held.

    It searches breadth first from every node. Between searches, every entry of `distances` is -1.
    """
    used = 0
    for graph in range(len(sizes)):
        first = used
        for source in range(offsets[graph], offsets[graph + 1]):
            if used + offsets[graph + 1] - offsets[graph] > len(keys):
                return graph
            reached = breadth_first(source, len(queue), starts, neighbours, distances, queue)
            origin = mix(np.uint64(0), np.uint64(labels[source]))
            for node in queue[:reached]:
                if node != source:
                    key = mix(origin + np.uint64(distances[node]), np.uint64(labels[node]))
                    used = tally(np.int64(key), buckets, keys, counts, first, used)
                distances[node] = -1
        sizes[graph, 0] = used - first
    return len(sizes)
