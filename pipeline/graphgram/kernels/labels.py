"""Histograms of node labels and of edge labels."""

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, count_keys


class VertexHistogram(HistogramKernel):
    """The dot product of the counts of node labels."""

    kind = "vertex"

    def encode(self, graphs: Graphs) -> pa.Table:
        return count_keys(graphs.node_offsets, graphs.labels_or_degrees()[None])


class EdgeHistogram(HistogramKernel):
    """The dot product of the counts of edge labels. Unlabelled edges all share one label."""

    kind = "edge"

    def encode(self, graphs: Graphs) -> pa.Table:
        labels = graphs.edge_labels
        if labels is None:
            labels = np.zeros(len(graphs.edges), np.int64)
        return count_keys(graphs.edge_offsets, labels[None])
