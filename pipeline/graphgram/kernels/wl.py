"""The Weisfeiler-Lehman subtree kernel (Shervashidze et al. 2011) and its relatives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Depth, OneOrMore
from graphgram.kernels.histograms import HistogramKernel, Overlap, count_keys
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Ints
from graphgram.support.jit import jit


class WeisfeilerLehman(HistogramKernel):
    """The dot product of colour counts over rounds 0 to `iterations`."""

    kind = "wl"
    swept = "iterations"
    count_once: ClassVar[bool] = False  # Whether a colour counts once, however many nodes have it.

    iterations: OneOrMore[Depth] = (3,)
    node_labels: bool = True
    edge_labels: bool = False

    @property
    def rounds(self) -> Sequence[int]:
        return [depth + 1 for depth in self.iterations]

    @property
    def is_structural(self) -> bool:
        return not (self.node_labels or self.edge_labels)

    def encode(self, graphs: Graphs) -> pa.Table:
        if not self.node_labels:
            graphs = replace(graphs, node_labels=None)
        keys = colours(graphs, max(self.iterations), self.edge_labels)
        return count_keys(graphs.node_offsets, keys, count_once=self.count_once)


class OptimalAssignment(WeisfeilerLehman):
    """The sum of the minima of the colour counts (Kriege, Giscard and Wilson 2016)."""

    kind = "wl-oa"
    overlap = Overlap.MINIMUM


class MinMax(WeisfeilerLehman):
    """The sum of the counts' minima over the sum of their maxima (Ralaivola et al. 2005)."""

    kind = "minmax"
    overlap = Overlap.RATIO


class Tanimoto(MinMax):
    """The colours that both graphs have, over the colours that either has."""

    kind = "tanimoto"
    count_once = True


def colours(graphs: Graphs, iterations: int, use_edge_labels: bool) -> Array:
    """Return each node's colour in rounds 0 to `iterations`, as rounds x nodes.

    A colour is a hash of the node's neighbourhood, so it is the same in any batch.
    """
    if use_edge_labels and graphs.edge_labels is not None:
        edge_labels = graphs.edge_labels.astype(np.uint64)
    else:
        edge_labels = np.zeros(len(graphs.edges), np.uint64)
    node_labels = graphs.labels_or_degrees().astype(np.uint64)
    return _refine_colours(node_labels, graphs.endpoints(), edge_labels, iterations)


@jit()
def _refine_colours(labels: Array, endpoints: Ints, edge_labels: Array, iterations: int) -> Array:
    rounds = np.zeros((iterations + 1, len(labels)), np.uint64)
    for node, label in enumerate(labels):
        rounds[0, node] = mix(np.uint64(0), label)
    for depth in range(iterations):
        before, after = rounds[depth], rounds[depth + 1]
        # A sum of hashes ignores the neighbours' order, so they need no sorting.
        for edge, edge_label in enumerate(edge_labels):
            low, high = endpoints[edge, 0], endpoints[edge, 1]
            after[low] += mix(before[high], edge_label)
            after[high] += mix(before[low], edge_label)
        # Mixing in the round's number keeps the colours of different rounds apart.
        for node in range(len(labels)):
            after[node] = mix(mix(np.uint64(depth + 1), before[node]), after[node])
    return rounds
