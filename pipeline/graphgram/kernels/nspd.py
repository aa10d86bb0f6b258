"""The neighbourhood subgraph pairwise distance kernel (Costa and De Grave 2010).

A block is one radius with one distance. Its features are the ordered pairs of nodes at that
distance, each node known by the subgraph within that radius of it. Every block is normalised.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat

from graphgram.graphs import Graphs
from graphgram.kernels.base import refuse_costly
from graphgram.kernels.histograms import HistogramKernel, from_each, tally
from graphgram.kernels.mixing import mix
from graphgram.kernels.traversal import breadth_first, forget
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit

# A key's lowest bit says whether its two subgraphs differ, and the next bits give its block.
_BLOCK_BITS = 8
_BLOCK_MASK = (1 << _BLOCK_BITS) - 1
_STEPS_PER_FEATURE = 200  # This is far above its time, so that the limit bounds memory too.


class _Batch(NamedTuple):
    """A batch's labelled graphs, with scratch space for two searches."""

    starts: Ints
    neighbours: Ints
    bonds: Ints  # The label of the edge to each of `neighbours`.
    labels: Ints
    distances: Ints  # From the root of a subgraph.
    queue: Ints
    inner_distances: Ints  # From another of its nodes, within the subgraph.
    inner_queue: Ints
    codes: Array  # A hash of each node's place in the subgraph.


class NSPD(HistogramKernel):
    """The sum over radii and distances of the cosine of the counts of pairs of neighbourhoods."""

    kind = "nspd"

    radius: int = Field(default=3, ge=0, le=10)
    distance: int = Field(default=4, ge=0, le=20)
    edge_labels: bool = True
    max_steps: PositiveFloat = 1e10

    def check(self, graphs: Graphs) -> None:
        batch = self._batch(graphs)
        steps = _count_steps(batch, graphs.node_offsets, self.radius, self.distance, self.max_steps)
        refuse_costly(self, graphs, steps, self.max_steps, "lower its radius and its distance")

    def encode(self, graphs: Graphs) -> pa.Table:
        batch = self._batch(graphs)
        return from_each(
            _histogram(batch, first, last, self.radius, self.distance)
            for first, last in pairwise(graphs.node_offsets.tolist())
        )

    def _batch(self, graphs: Graphs) -> _Batch:
        numbers = np.arange(1.0, len(graphs.edges) + 1).repeat(2).reshape(-1, 2)
        numbered = replace(graphs, edge_weights=numbers, edge_directions=None)
        adjacency = numbered.adjacency(weights=True).sorted_indices()
        bonds = np.zeros(adjacency.nnz, np.int64)
        if self.edge_labels and graphs.edge_labels is not None:
            bonds[:] = graphs.edge_labels[adjacency.data.astype(int) - 1]
        labels = graphs.labels_or_degrees().astype(np.int64)
        starts, neighbours = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
        distances, queue, inner_distances, inner_queue = np.full((4, len(labels)), -1)
        codes = np.empty(len(labels), np.uint64)
        return _Batch(
            starts, neighbours, bonds, labels, distances, queue, inner_distances, inner_queue, codes
        )


@jit()
def _count_steps(batch: _Batch, offsets: Ints, radius: int, distance: int, limit: float) -> Floats:
    """Return about how many steps each graph takes. Counting stops at the first over the limit."""
    starts, distances, queue = batch.starts, batch.distances, batch.queue
    depth = max(radius, distance)
    steps = np.zeros(len(offsets) - 1)
    for graph in range(len(steps)):
        for root in range(offsets[graph], offsets[graph + 1]):
            reached = breadth_first(root, depth, starts, batch.neighbours, distances, queue)
            nodes = links = all_links = 0
            for node in queue[:reached]:
                all_links += starts[node + 1] - starts[node]
                if distances[node] <= radius:
                    nodes, links = nodes + 1, all_links
            forget(queue[:reached], distances)
            features = (radius + 1) * reached / 2
            steps[graph] += radius * nodes * links + all_links + _STEPS_PER_FEATURE * features
            if steps[graph] > limit:
                return steps
    return steps


@jit()
def _histogram(
    batch: _Batch, first: int, last: int, radius: int, distance: int
) -> tuple[Ints, Floats]:
    """Return the features of the graph whose nodes run from `first` to `last`."""
    starts, neighbours = batch.starts, batch.neighbours
    distances, queue = batch.distances, batch.queue
    subgraphs = np.empty((last - first, radius + 1), np.uint64)
    pairs = 0
    for root in range(first, last):
        reached = breadth_first(root, max(radius, distance), starts, neighbours, distances, queue)
        inside = 0
        for level in range(radius + 1):
            while inside < reached and distances[queue[inside]] <= level:
                inside += 1
            subgraphs[root - first, level] = _hash_subgraph(batch, queue[:inside], level)
        forget(queue[:reached], distances)
        pairs += reached + 1

    # A pair and its reverse have equal counts, so one key serves both.
    capacity = (radius + 1) * pairs // 2
    keys, counts = np.empty(capacity, np.int64), np.zeros(capacity)
    buckets = np.full(4 << int(np.log2(capacity)), -1, np.int32)
    used = 0
    for root in range(first, last):
        reached = breadth_first(root, distance, starts, neighbours, distances, queue)
        for node in queue[:reached]:
            if node >= root:
                for level in range(radius + 1):
                    ends = subgraphs[root - first, level], subgraphs[node - first, level]
                    key = _pair_key(*ends, distances[node] * (radius + 1) + level)
                    used = tally(key, buckets, keys, counts, 0, used)
        forget(queue[:reached], distances)
    return keys[:used].copy(), _normalised_by_block(keys[:used], counts[:used])


@jit(allocates=False)
def _hash_subgraph(batch: _Batch, nodes: Ints, radius: int) -> np.uint64:
    """Return the paper's invariant of the subgraph on `nodes`, the first of which is its root.

    A node's code is its distance from the root, with the distance and the label of every node as
    seen from it. The subgraph's is the multiset of its edges, each with its label and its ends'.
    """
    starts, neighbours, codes = batch.starts, batch.neighbours, batch.codes
    distances, queue = batch.inner_distances, batch.inner_queue
    for source in nodes:
        code = np.uint64(batch.distances[source])
        queue[0] = source
        distances[source] = 0
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            code += mix(np.uint64(distances[node]), np.uint64(batch.labels[node]))
            for entry in range(starts[node], starts[node + 1]):
                other = neighbours[entry]
                if distances[other] < 0 and 0 <= batch.distances[other] <= radius:
                    queue[tail] = other
                    distances[other] = distances[node] + 1
                    tail += 1
        forget(queue[:tail], distances)
        codes[source] = mix(code, np.uint64(0))

    total = codes[nodes[0]]
    for node in nodes:
        for entry in range(starts[node], starts[node + 1]):
            other = neighbours[entry]
            if other > node and 0 <= batch.distances[other] <= radius:
                total += mix(codes[node] + codes[other], np.uint64(batch.bonds[entry]))
    return total


@jit(allocates=False, inline=True)
def _pair_key(a: np.uint64, b: np.uint64, block: int) -> np.int64:
    hashed = np.int64(mix(min(a, b), max(a, b)))
    return (hashed << (_BLOCK_BITS + 1)) | (block << 1) | (a != b)


@jit()
def _normalised_by_block(keys: Ints, counts: Floats) -> Floats:
    """Return values whose dot products are those of the ordered pairs, over each block's norms."""
    # Two unequal subgraphs make two ordered pairs. Two equal ones make the same pair twice.
    values = np.where(keys & 1, np.sqrt(2), 2.0) * counts
    blocks = (keys >> 1) & _BLOCK_MASK
    return values / np.sqrt(np.bincount(blocks, values * values))[blocks]
