"""The pyramid match kernel on adjacency eigenvectors (Nikolentzos, Meladianos and Vazirgiannis 2017)."""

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
    """Nodes that share a cell match, and a match in a finer grid counts for more."""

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
        # One item for each node and dimension. A graph has no more dimensions than nodes.
        widths = np.minimum(graphs.node_counts, self.dimensions)
        present = np.arange(self.dimensions) < np.repeat(widths, graphs.node_counts)[:, None]
        nodes, dimensions = np.nonzero(present)
        labels = (
            graphs.labels_or_degrees()[nodes]
            if self.node_labels
            else np.zeros(len(nodes), np.int64)
        )
        keys = _cells(
            _embed(graphs, self.dimensions)[present],
            dimensions.copy(),
            labels.astype(np.int64),
            self.levels,
        )
        # The published sum over new matches, I_l - I_l+1, regrouped as a weight on each level's matches.
        weights = 0.5 ** (self.levels + 1 - np.maximum(np.arange(self.levels + 1), 1))
        return count_keys(offsets_of(graphs.node_counts * widths), keys, weights)


def _embed(graphs: Graphs, dimensions: int) -> Floats:
    """The magnitudes of the eigenvectors whose eigenvalues are largest in magnitude."""
    embedding = np.zeros((graphs.node_offsets[-1], dimensions))
    for graph, nodes in enumerate(graphs.node_counts):
        low, high = graphs.edges[graphs.edge_offsets[graph] : graphs.edge_offsets[graph + 1]].T
        adjacency = np.zeros((nodes, nodes))
        adjacency[high, low] = 1
        values, vectors = np.linalg.eigh(adjacency, UPLO="L")
        leading = np.argsort(np.abs(values).round(_DECIMALS), kind="stable")[::-1][:dimensions]
        embedding[graphs.node_offsets[graph] : graphs.node_offsets[graph + 1], : len(leading)] = (
            vectors[:, leading]
        )
    return np.abs(embedding).round(_DECIMALS)


@jit()
def _cells(coordinates: Floats, dimensions: Ints, labels: Ints, levels: int) -> Array:
    keys = np.empty((levels + 1, len(coordinates)), np.uint64)
    for item, coordinate in enumerate(coordinates):
        axis = mix(np.uint64(labels[item]), np.uint64(dimensions[item]))
        for level in range(levels + 1):
            cells = 1 << level
            keys[level, item] = mix(
                axis, np.uint64(cells + min(int(coordinate * cells), cells - 1))
            )
    return keys
