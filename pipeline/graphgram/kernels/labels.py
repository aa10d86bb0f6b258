"""Histograms of node labels and of edge labels."""

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, count_keys


class VertexHistogram(HistogramKernel):
    kind = "vertex"

    def encode(self, graphs: Graphs) -> pa.Table:
        return count_keys(graphs.node_offsets, graphs.labels_or_degrees()[None])


class EdgeHistogram(HistogramKernel):
    kind = "edge"

    def encode(self, graphs: Graphs) -> pa.Table:
        labels = (
            np.zeros(len(graphs.edges), np.int64)
            if graphs.edge_labels is None
            else graphs.edge_labels
        )
        return count_keys(graphs.edge_offsets, labels[None])
