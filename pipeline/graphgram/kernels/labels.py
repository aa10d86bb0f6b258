"""Histograms of node labels and of edge labels."""

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import recorded_if_changed
from graphgram.kernels.edge_use import EdgeAwareKernel
from graphgram.kernels.histograms import HistogramKernel, count_keys, divided_by, to_table
from graphgram.kernels.mixing import hash_rows
from graphgram.support.arrays import Floats, Ints, owners


class VertexHistogram(HistogramKernel):
    """The dot product of the counts of node labels."""

    kind = "vertex"

    def encode(self, graphs: Graphs) -> pa.Table:
        return count_keys(graphs.node_offsets, graphs.labels_or_degrees()[None])


class EdgeHistogram(HistogramKernel, EdgeAwareKernel):
    """The dot product of the counts of edge labels. Unlabelled edges all share one label.

    With `node_labels`, the labels of an edge's ends are part of its own. With `weights`, an edge
    counts as much as it weighs, and negative ones are counted apart.
    """

    kind = "edge"

    node_labels: bool = recorded_if_changed(False)

    def encode(self, graphs: Graphs) -> pa.Table:
        labels = graphs.edge_labels
        if labels is None:
            labels = np.zeros(len(graphs.edges), np.int64)
        # Each edge counts once in each direction in which it runs. A cosine ignores that factor.
        if not (self.node_labels or self.weights or self.directed):
            both_ways = None if self.normalize else np.array(2.0)
            return count_keys(graphs.edge_offsets, labels[None], both_ways)

        weights, _ = self.edge_use.values(graphs)
        ends = np.zeros(weights.shape, np.int64)
        if self.node_labels:
            ends = graphs.labels_or_degrees()[graphs.endpoints()].astype(np.int64)
        counted = weights != 0
        edges = counted.nonzero()[0]
        parts = [labels[edges], ends[counted], ends[:, ::-1][counted], weights[counted] < 0]
        keys = hash_rows(np.column_stack(parts))
        table = _sum_by_key(len(graphs), owners(graphs.edge_offsets)[edges], keys, weights[counted])
        # Scaling to a largest value of 1 keeps the squares from overflowing.
        return divided_by(np.maximum, table) if self.normalize else table


def _sum_by_key(count: int, graphs: Ints, keys: Ints, weights: Floats) -> pa.Table:
    """Return each graph's histogram of the sizes of the weights."""
    order = np.lexsort([keys, graphs])
    graphs, keys = graphs[order], keys[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = (graphs[1:] != graphs[:-1]) | (keys[1:] != keys[:-1])
    sums = np.add.reduceat(np.abs(weights[order]), np.flatnonzero(is_first))
    sizes = np.bincount(graphs[is_first], minlength=count)[:, None]
    return to_table(sizes, keys[is_first], sums)
