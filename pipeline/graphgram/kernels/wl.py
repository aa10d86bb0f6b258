"""The Weisfeiler-Lehman subtree kernel (Shervashidze et al. 2011) and its relatives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Depth, OneOrMore, recorded_if_changed
from graphgram.kernels.edge_use import EdgeAwareKernel
from graphgram.kernels.histograms import HistogramKernel, Overlap, count_keys
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # An odd multiplier, which keeps small codes apart.


class ColourKernel(EdgeAwareKernel):
    """A kernel that colours each node by its neighbourhood. Weights count by their bins."""

    edge_labels: bool = False
    bins: int = recorded_if_changed(4, ge=2, le=256)

    def _with_bins(self, batches: Iterable[Graphs]) -> Self:
        """Return this kernel with the cuts between its bins, if it uses weights."""
        if not self.weights:
            return self
        cuts = _cuts(self._sample_weights(batches), self.bins)
        return self.with_state(**self.state, cuts=cuts.tolist())

    def _colours(self, graphs: Graphs, iterations: int) -> Array:
        if not (self.weights or self.directed):
            return colours(graphs, iterations, self.edge_labels)
        weights, directions = self.edge_use.values(graphs)
        bins = np.searchsorted(self.state.get("cuts", []), weights)
        kinds = (2 * bins + (weights < 0) + 1) * directions
        if self.directed and graphs.node_labels is None:
            ends, nodes = graphs.endpoints(), graphs.node_offsets[-1]
            out_degrees = np.bincount(ends[directions], minlength=nodes)
            in_degrees = np.bincount(ends[directions[:, ::-1]], minlength=nodes)
            graphs = replace(graphs, node_labels=(out_degrees << 32) + in_degrees)
        return colours(graphs, iterations, self.edge_labels, (kinds << 16) + kinds[:, ::-1])


class ColourCounts(HistogramKernel, ColourKernel):
    """A kernel that compares the counts of colours over rounds 0 to `iterations`."""

    swept = "iterations"
    count_once: ClassVar[bool] = False  # Whether a colour counts once, however many nodes have it.

    iterations: OneOrMore[Depth] = (3,)
    node_labels: bool = True

    @property
    def rounds(self) -> Sequence[int]:
        return [depth + 1 for depth in self.iterations]

    @property
    def is_structural(self) -> bool:
        return not (self.node_labels or self.edge_labels)

    def fit(self, batches: Iterable[Graphs]) -> Self:
        return self._with_bins(batches)

    def encode(self, graphs: Graphs) -> pa.Table:
        if not self.node_labels:
            graphs = replace(graphs, node_labels=None)
        keys = self._colours(graphs, max(self.iterations))
        return count_keys(graphs.node_offsets, keys, count_once=self.count_once)


class WeisfeilerLehman(ColourCounts):
    """The dot product of the colour counts. With a `base`, it is that kernel on the colours."""

    kind = "wl"

    base: str | dict[str, Any] | None = recorded_if_changed(None)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Any:
        if values.get("base") is None:
            return super().parse(values, where)
        from graphgram.kernels.frameworks.wl import WLFramework  # It imports this module.

        return WLFramework.parse(values, where)


class OptimalAssignment(ColourCounts):
    """The sum of the minima of the colour counts (Kriege, Giscard and Wilson 2016)."""

    kind = "wl-oa"
    overlap = Overlap.MINIMUM


class MinMax(ColourCounts):
    """The sum of the counts' minima over the sum of their maxima (Ralaivola et al. 2005)."""

    kind = "minmax"
    overlap = Overlap.RATIO


class Tanimoto(MinMax):
    """The colours that both graphs have, over the colours that either has."""

    kind = "tanimoto"
    count_once = True


def _cuts(weights: Floats, bins: int) -> Floats:
    """Return the largest weight of each bin but the last. The bins are as equal as ties allow."""
    values, counts = np.unique(weights, return_counts=True)
    if len(values) <= bins:
        return values[:-1]
    shares_below = np.cumsum(counts[:-1]) / len(weights)
    nearest = [np.abs(shares_below - part / bins).argmin() for part in range(1, bins)]
    return values[np.unique(nearest)]


def colours(
    graphs: Graphs, iterations: int, use_edge_labels: bool, edge_kinds: Ints | None = None
) -> Array:
    """Return each node's colour in rounds 0 to `iterations`, as rounds x nodes.

    A colour is a hash of the node's neighbourhood, so it is the same in any batch. `edge_kinds`
    says what else each edge is, as seen from its smaller end and from its larger.
    """
    edge_colours = np.zeros((len(graphs.edges), 2), np.uint64)
    if use_edge_labels and graphs.edge_labels is not None:
        edge_colours[:] = graphs.edge_labels.astype(np.uint64)[:, None]
    if edge_kinds is not None:
        edge_colours += edge_kinds.astype(np.uint64) * _SPREAD
    node_labels = graphs.labels_or_degrees().astype(np.uint64)
    return _refine_colours(node_labels, graphs.endpoints(), edge_colours, iterations)


@jit()
def _refine_colours(labels: Array, endpoints: Ints, edge_colours: Array, iterations: int) -> Array:
    rounds = np.zeros((iterations + 1, len(labels)), np.uint64)
    for node, label in enumerate(labels):
        rounds[0, node] = mix(np.uint64(0), label)
    for depth in range(iterations):
        before, after = rounds[depth], rounds[depth + 1]
        # A sum of hashes ignores the neighbours' order, so they need no sorting.
        for edge in range(len(endpoints)):
            low, high = endpoints[edge, 0], endpoints[edge, 1]
            after[low] += mix(before[high], edge_colours[edge, 0])
            after[high] += mix(before[low], edge_colours[edge, 1])
        # Mixing in the round's number keeps the colours of different rounds apart.
        for node in range(len(labels)):
            after[node] = mix(mix(np.uint64(depth + 1), before[node]), after[node])
    return rounds
