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
    presence: ClassVar[bool] = False

    iterations: OneOrMore[Depth] = (3,)
    node_labels: bool = True
    edge_labels: bool = False

    @property
    def rounds(self) -> Sequence[int]:
        return [depth + 1 for depth in self.iterations]

    def encode(self, graphs: Graphs) -> pa.Table:
        graphs = graphs if self.node_labels else replace(graphs, node_labels=None)
        keys = colours(graphs, max(self.iterations), self.edge_labels)
        return count_keys(graphs.node_offsets, keys, presence=self.presence)


class OptimalAssignment(WeisfeilerLehman):
    """The sum of the minima of the same counts (Kriege, Giscard and Wilson 2016)."""

    kind = "wl-oa"
    overlap = Overlap.MINIMUM


class MinMax(WeisfeilerLehman):
    """The sum of their minima over the sum of their maxima (Ralaivola et al. 2005)."""

    kind = "minmax"
    overlap = Overlap.RATIO


class Tanimoto(MinMax):
    """The same ratio, with each colour counted once."""

    kind = "tanimoto"
    presence = True


def colours(graphs: Graphs, iterations: int, edge_labels: bool) -> Array:
    """Each node's colour in rounds 0 to `iterations`: a hash of its neighbourhood, alike in any batch."""
    bonds = graphs.edge_labels if edge_labels else None
    if bonds is None:
        bonds = np.zeros(len(graphs.edges), np.int64)
    return _refine(
        graphs.labels_or_degrees().astype(np.uint64),
        graphs.endpoints(),
        bonds.astype(np.uint64),
        iterations,
    )


@jit()
def _refine(labels: Array, endpoints: Ints, bonds: Array, iterations: int) -> Array:
    rounds = np.zeros((iterations + 1, len(labels)), np.uint64)
    for node, label in enumerate(labels):
        rounds[0, node] = mix(np.uint64(0), label)
    for depth in range(iterations):
        before, after = rounds[depth], rounds[depth + 1]
        for edge, bond in enumerate(bonds):
            low, high = endpoints[edge, 0], endpoints[edge, 1]
            after[low] += mix(before[high], bond)
            after[high] += mix(before[low], bond)
        for node in range(len(labels)):
            after[node] = mix(mix(np.uint64(depth + 1), before[node]), after[node])
    return rounds
