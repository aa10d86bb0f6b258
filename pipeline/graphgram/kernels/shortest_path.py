"""The shortest-path kernel (Borgwardt and Kriegel 2005)."""

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt

from graphgram.graphs import Graphs
from graphgram.kernels.base import refuse_large
from graphgram.kernels.histograms import HistogramKernel, new_places, tally, to_table
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit


class ShortestPath(HistogramKernel):
    """The dot product of counts of (label, label, distance) over ordered, connected pairs of nodes."""

    kind = "shortest-path"

    node_labels: bool = True
    max_nodes: PositiveInt = 20_000

    def check(self, graphs: Graphs) -> None:
        refuse_large(self, graphs, self.max_nodes, "it visits every pair of nodes")

    def encode(self, graphs: Graphs) -> pa.Table:
        starts, neighbours = graphs.neighbour_lists()
        labels = (
            graphs.labels_or_degrees() if self.node_labels else np.zeros(len(starts) - 1)
        ).astype(np.int64)
        distances, queue = np.full((2, len(labels)), -1)
        # How many kinds of path there are is known only afterwards, so graphs are done as far as the room lasts.
        room, offsets, tables = 8 * len(labels), graphs.node_offsets, []
        while len(offsets) > 1:
            keys, counts, sizes = (
                np.empty(room, np.int64),
                np.zeros(room),
                np.zeros((len(offsets) - 1, 1), np.int64),
            )
            places = new_places(min(room, int(np.diff(offsets).max()) ** 2))
            done = _count_paths(
                offsets, starts, neighbours, labels, distances, queue, places, keys, counts, sizes
            )
            tables.append(to_table(sizes[:done], keys[: sizes.sum()], counts[: sizes.sum()]))
            room, offsets = room if done else 4 * room, offsets[done:]
        return pa.concat_tables(tables).combine_chunks()


@jit(allocates=False)
def _count_paths(
    offsets: Ints,
    starts: Ints,
    neighbours: Ints,
    labels: Ints,
    distances: Ints,
    queue: Ints,
    places: Ints,
    keys: Array,
    counts: Floats,
    sizes: Ints,
) -> int:
    """A breadth-first search from every node. Returns how many graphs `keys` had room for."""
    used = 0
    for graph in range(len(sizes)):
        first = used
        for source in range(offsets[graph], offsets[graph + 1]):
            if used + offsets[graph + 1] - offsets[graph] > len(keys):
                return graph
            queue[0], distances[source], head, tail = source, 0, 0, 1
            while head < tail:
                node = queue[head]
                head += 1
                for neighbour in neighbours[starts[node] : starts[node + 1]]:
                    if distances[neighbour] < 0:
                        queue[tail], distances[neighbour] = neighbour, distances[node] + 1
                        tail += 1
            origin = mix(np.uint64(0), np.uint64(labels[source]))
            for node in queue[:tail]:
                if node != source:
                    key = mix(origin + np.uint64(distances[node]), np.uint64(labels[node]))
                    used = tally(np.int64(key), places, keys, counts, first, used)
                distances[node] = -1
        sizes[graph, 0] = used - first
    return len(sizes)
