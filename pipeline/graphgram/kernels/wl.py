"""The Weisfeiler-Lehman subtree kernel (Shervashidze et al. 2011) and its relatives."""

import numpy as np
import pyarrow as pa

from graphgram.arrays import Array, Floats, Ints
from graphgram.graphs import Graphs
from graphgram.jit import jit
from graphgram.kernels import histograms
from graphgram.kernels.base import Depth, Device, Kernel, OneOrMore
from graphgram.kernels.mixing import mix


class WeisfeilerLehman(Kernel):
    """The dot product of colour counts over rounds 0 to `iterations`."""

    kind = "wl"
    swept = "iterations"

    iterations: OneOrMore[Depth] = (3,)
    edge_labels: bool = False

    def encode(self, graphs: Graphs) -> pa.Table:
        return histograms.count_keys(graphs.node_offsets, colours(graphs, max(self.iterations), self.edge_labels))

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        return histograms.similarities(a, b, [depth + 1 for depth in self.iterations])


class OptimalAssignment(WeisfeilerLehman):
    """The sum of the minima of the same counts (Kriege, Giscard and Wilson 2016)."""

    kind = "wl-oa"

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        return histograms.similarities(a, b, [depth + 1 for depth in self.iterations], intersect=True)


def colours(graphs: Graphs, iterations: int, edge_labels: bool) -> Array:
    """Each node's colour in rounds 0 to `iterations`: a hash of its neighbourhood, alike in any batch."""
    bonds = graphs.edge_labels if edge_labels else None
    if bonds is None:
        bonds = np.zeros(len(graphs.edges), np.int64)
    return _refine(
        graphs.labels_or_degrees().astype(np.uint64), graphs.endpoints(), bonds.astype(np.uint64), iterations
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
