"""The shortest-path kernel (Borgwardt and Kriegel 2005)."""

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt

from graphgram.graphs import Graphs
from graphgram.kernels.base import refuse_large
from graphgram.kernels.histograms import HistogramKernel, new_buckets, tally, to_table
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit


class ShortestPath(HistogramKernel):
    """The dot product of counts of (label, label, distance) over ordered, connected node pairs."""

    kind = "shortest-path"

    node_labels: bool = True
    max_nodes: PositiveInt = 20_000

    def check(self, graphs: Graphs) -> None:
        refuse_large(self, graphs, self.max_nodes, "it visits every pair of nodes")

    def encode(self, graphs: Graphs) -> pa.Table:
        starts, neighbours = graphs.neighbour_lists()
        if self.node_labels:
            labels = graphs.labels_or_degrees().astype(np.int64)
        else:
            labels = np.zeros(len(starts) - 1, np.int64)
        distances, queue = np.full((2, len(labels)), -1)

        # The number of distinct paths is known only afterwards. So each pass counts as many graphs
        # as its arrays can hold, and the arrays grow if that is not even one.
        capacity = 8 * len(labels)
        offsets = graphs.node_offsets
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
            queue[0] = source
            distances[source] = 0
            head, tail = 0, 1
            while head < tail:
                node = queue[head]
                head += 1
                for neighbour in neighbours[starts[node] : starts[node + 1]]:
                    if distances[neighbour] < 0:
                        queue[tail] = neighbour
                        distances[neighbour] = distances[node] + 1
                        tail += 1
            origin = mix(np.uint64(0), np.uint64(labels[source]))
            for node in queue[:tail]:
                if node != source:
                    key = mix(origin + np.uint64(distances[node]), np.uint64(labels[node]))
                    used = tally(np.int64(key), buckets, keys, counts, first, used)
                distances[node] = -1
        sizes[graph, 0] = used - first
    return len(sizes)
