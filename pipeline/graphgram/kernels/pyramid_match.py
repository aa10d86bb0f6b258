"""The pyramid match kernel (Nikolentzos, Meladianos and Vazirgiannis 2017)."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from graphgram.graphs import Graphs
from graphgram.kernels.base import refuse_large
from graphgram.kernels.histograms import HistogramKernel, Overlap, count_keys
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints, offsets_of
from graphgram.support.jit import jit

_DECIMALS = 9  # Symmetric graphs put nodes exactly on cell borders, where rounding must not decide.


class PyramidMatch(HistogramKernel):
    """The matches between two graphs' nodes, which are placed by adjacency eigenvectors.

    Nodes that share a cell of a grid match, and a match in a finer grid counts for more.
    """

    kind = "pyramid-match"
    overlap = Overlap.MINIMUM

    dimensions: int = Field(default=6, ge=1, le=1000)
    levels: int = Field(default=4, ge=0, le=20)
    node_labels: bool = True
    max_nodes: PositiveInt = 6000

    @property
    def rounds(self) -> Sequence[int]:
        return [self.levels + 1]

    def check(self, graphs: Graphs) -> None:
        refuse_large(self, graphs, self.max_nodes, "its eigenvectors take cubic time")

    def encode(self, graphs: Graphs) -> pa.Table:
        # There is an item to count for each node and axis. A graph has no more axes than nodes.
        axis_counts = np.minimum(graphs.node_counts, self.dimensions)
        present = np.arange(self.dimensions) < np.repeat(axis_counts, graphs.node_counts)[:, None]
        nodes, axes = np.nonzero(present)
        if self.node_labels:
            labels = graphs.labels_or_degrees()[nodes].astype(np.int64)
        else:
            labels = np.zeros(len(nodes), np.int64)
        coordinates = _embed_nodes(graphs, self.dimensions)[present]
        keys = _cell_keys(coordinates, axes.copy(), labels, self.levels)
        # The paper sums each level's new matches, I_l - I_l+1. Regrouped, that sum gives each
        # level's matches a weight.
        weights = 0.5 ** (self.levels + 1 - np.maximum(np.arange(self.levels + 1), 1))
        return count_keys(offsets_of(graphs.node_counts * axis_counts), keys, weights)


def _embed_nodes(graphs: Graphs, dimensions: int) -> Floats:
    """Return the magnitudes of the eigenvectors whose eigenvalues are largest in magnitude."""
    embedding = np.zeros((graphs.node_offsets[-1], dimensions))
    for graph, nodes in enumerate(graphs.node_counts):
        low, high = graphs.edges[graphs.edge_offsets[graph] : graphs.edge_offsets[graph + 1]].T
        adjacency = np.zeros((nodes, nodes))
        adjacency[high, low] = 1
        values, vectors = np.linalg.eigh(adjacency, UPLO="L")
        leading = np.argsort(np.abs(values).round(_DECIMALS), kind="stable")[::-1][:dimensions]
        first = graphs.node_offsets[graph]
        embedding[first : first + nodes, : len(leading)] = vectors[:, leading]
    return np.abs(embedding).round(_DECIMALS)


@jit()
def _cell_keys(coordinates: Floats, axes: Ints, labels: Ints, levels: int) -> Array:
    """Return a hash of each item's label, axis and cell, as levels x items."""
    keys = np.empty((levels + 1, len(coordinates)), np.uint64)
    for item, coordinate in enumerate(coordinates):
        label_and_axis = mix(np.uint64(labels[item]), np.uint64(axes[item]))
        for level in range(levels + 1):
            cell_count = 1 << level
            cell = min(int(coordinate * cell_count), cell_count - 1)
            # Adding the count gives the cells of different levels different numbers.
            keys[level, item] = mix(label_and_axis, np.uint64(cell_count + cell))
    return keys
