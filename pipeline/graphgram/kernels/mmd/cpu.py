"""Mean Gaussians between the nodes of two graphs, on the CPU, with no node-by-node matrix.

The package's docstring defines m_h, d2 and a plane.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from graphgram.kernels.mmd import bounds, direct, repeats
from graphgram.kernels.mmd.gaussians import ONE, rates_of
from graphgram.kernels.mmd.runs import Runs, by_graph
from graphgram.kernels.mmd.vectors import Clouds, unpack
from graphgram.kernels.simd import LANES, cast, if_above, load, store
from graphgram.support.arrays import Floats, Ints, to_lists
from graphgram.support.jit import jit

Pairs = tuple[Ints, Ints]  # The graphs of `a`, and the graph of `b` that each is paired with.

_DOUBLES_PER_CACHE_LINE = 8
_FEWEST_PAIRS_TO_BOUND = 1 << 15
_PROBE_SIDE = 24
_MOST_IN_DOUBT = 0.01  # A pair of graphs costs far more on its own than in its block.


class _Block:
    """The pairs of a graph from `a` and one from `b`, and the quicker of two routes that agree."""

    def __init__(self, a: Clouds, b: Clouds, planes: int) -> None:
        self.a, self.b = a, b
        self.sizes = np.diff(a.offsets), np.diff(b.offsets)
        of_a = repeats.Repeats.of(a)
        self._repeats = of_a, of_a if a is b else repeats.Repeats.of(b)
        self._by_repeats = repeats.is_quicker(*self._repeats, planes)

    def sums(self, bandwidths: Floats, planes: int) -> Iterator[tuple[slice, Floats]]:
        """Yield the sums of Gaussians for a few graphs of `b` at a time, as `by_graph` does."""
        rates = rates_of(bandwidths)
        runs = Runs.of(self.b.offsets, rates, planes)
        if self._by_repeats:
            return by_graph(runs, repeats.sum_gaussians(*self._repeats, runs, rates, planes))
        return by_graph(runs, direct.sum_gaussians(self.a, self.b, runs, rates, planes))

    def every_d2(self, own_a: Floats, own_b: Floats, bandwidths: Floats) -> Floats:
        """Return d2 for every pair, or if `a is b` for those in the lower triangle."""
        unit = _unit(bandwidths, len(own_a))
        # Padding lets the last graphs of `b` fill a row of lanes.
        shares_a, shares_b = 1 / self.sizes[0], np.pad(1 / self.sizes[1], (0, LANES))
        own_b = np.pad(own_b, ((0, 0), (0, LANES)))
        d2 = np.empty((len(self.sizes[0]), len(self.sizes[1])))
        for graphs, sums in self.sums(bandwidths, len(own_a)):
            lanes = slice(graphs.start, graphs.start + LANES)
            _reduce_to_d2(sums, unit, shares_a, shares_b[lanes], own_a, own_b[:, lanes].copy())
            d2[:, graphs] = sums[0, :, : graphs.stop - graphs.start]
        return d2


def squared_distances(
    a: Clouds, b: Clouds, own_a: Floats, own_b: Floats, bandwidths: Floats
) -> Floats:
    """Return d2 for each pair of graphs, given their own means as planes x graphs."""
    # The graphs of `b` fill the lanes, so with few of them it is quicker to swap the sides.
    if len(b.offsets) < min(len(a.offsets), LANES):
        return squared_distances(b, a, own_b, own_a, bandwidths).T.copy()
    block = _Block(a, b, len(own_a))
    is_large = own_a.shape[1] * own_b.shape[1] >= _FEWEST_PAIRS_TO_BOUND
    features = a.vectors.dense.shape[1] + a.vectors.label_count
    if len(own_a) > 1 and is_large and features <= bounds.MOST_FEATURES:
        d2 = _d2_with_bounds(block, own_a, own_b, bandwidths)
    else:
        d2 = block.every_d2(own_a, own_b, bandwidths)
    if a is b:
        _mirror(d2)
    return d2


def _d2_with_bounds(block: _Block, own_a: Floats, own_b: Floats, bandwidths: Floats) -> Floats:
    """Return what `every_d2` does, computing the wide bandwidths only where they may matter."""
    distances = bounds.mean_squared_distances(block.a, block.b)
    count = _narrow_count(block, distances, own_a, own_b, bandwidths)
    d2 = block.every_d2(own_a[:count], own_b[:count], bandwidths[:count])
    if count < len(bandwidths):
        wide = own_a[count:], own_b[count:], bandwidths[count:]
        doubtful = bounds.may_exceed(d2, distances, *wide)
        if block.a is block.b:
            doubtful = np.tril(doubtful)
        pairs = np.divmod(np.flatnonzero(doubtful), d2.shape[1])
        d2[pairs] = np.maximum(d2[pairs], discrepancies(block.a, block.b, pairs, *wide).max(axis=0))
    return d2


def _narrow_count(
    block: _Block, distances: Floats, own_a: Floats, own_b: Floats, bandwidths: Floats
) -> int:
    """Return how many bandwidths every pair needs, as a grid of sample pairs shows."""
    # The two sides' samples are staggered, since a graph with itself is always in doubt.
    steps = np.arange(_PROBE_SIDE) / _PROBE_SIDE
    rows = (steps * len(distances)).astype(int)
    columns = ((steps + 0.5 / _PROBE_SIDE) * distances.shape[1]).astype(int)
    pairs = rows.repeat(_PROBE_SIDE), np.tile(columns, _PROBE_SIDE)
    by_plane = discrepancies(block.a, block.b, pairs, own_a, own_b, bandwidths)
    sample = distances[pairs].reshape(_PROBE_SIDE, -1)
    for count in range(1, len(bandwidths)):
        d2 = by_plane[:count].max(axis=0).reshape(sample.shape)
        own = own_a[count:].take(rows, axis=1), own_b[count:].take(columns, axis=1)
        doubtful = bounds.may_exceed(d2, sample, *own, bandwidths[count:])
        if doubtful.mean() <= _MOST_IN_DOUBT:
            return count
    return len(bandwidths)


def discrepancies(
    a: Clouds, b: Clouds, pairs: Pairs, own_a: Floats, own_b: Floats, bandwidths: Floats
) -> Floats:
    """Return each plane's discrepancy for some pairs of graphs, as planes x pairs."""
    cross = _paired_means(a, b, pairs, bandwidths, len(own_a))
    return own_a[:, pairs[0]] + own_b[:, pairs[1]] - 2 * cross


def cross_means(clouds: Clouds, bandwidths: Floats, planes: int) -> Floats:
    """Return m_h for each pair of some graphs, as planes x graphs x graphs."""
    block = _Block(clouds, clouds, planes)
    to_means = _unit(bandwidths, planes) / np.outer(*block.sizes)
    sums = np.empty((planes, *to_means.shape))
    for graphs, some in block.sums(bandwidths, planes):
        sums[:, :, graphs] = some[:, :, : graphs.stop - graphs.start]
    for plane in sums:
        _mirror(plane)
    return sums * to_means


def with_own_means(vectors: pa.Table, bandwidths: Floats, planes: int) -> pa.Table:
    """Complete the features, by adding to the node vectors each graph's m_h with itself."""
    each = np.arange(len(vectors))
    own = _paired_means(*unpack(vectors, vectors), (each, each), bandwidths, planes)
    offsets = np.arange(len(vectors) + 1) * planes
    return vectors.append_column("own", to_lists(offsets, own.T.ravel()))


def _paired_means(a: Clouds, b: Clouds, pairs: Pairs, bandwidths: Floats, planes: int) -> Floats:
    """Return m_h for some pairs of graphs, as planes x pairs. It rounds as `_reduce_to_d2` does."""
    shares = (1 / np.diff(a.offsets)[pairs[0]]) * (1 / np.diff(b.offsets)[pairs[1]])
    sums = direct.sum_pairs(a, b, *pairs, rates_of(bandwidths), planes)
    return sums * (shares * _unit(bandwidths, planes))


def _unit(bandwidths: Floats, planes: int) -> float:
    """Return one over what a pair of equal nodes adds to a plane in fixed point."""
    return 1 / (ONE * len(bandwidths) // planes)


@jit(allocates=False)
def _reduce_to_d2(
    sums: Floats, unit: float, shares_a: Floats, shares_b: Floats, own_a: Floats, own_b: Floats
) -> None:
    """Overwrite the first plane of `sums` with d2, which is the largest over the planes.

    A share is one over a graph's number of nodes.
    """
    for row, share in enumerate(shares_a):
        to_mean = load(shares_b, 0) * share * unit
        d2 = cast(0, np.float64)
        for plane in range(len(sums)):
            cross = load(sums[plane], row) * to_mean
            d2 = if_above(load(own_b, plane) + own_a[plane, row] - 2 * cross, d2, d2)
        store(sums[0], row, d2)


@jit(allocates=False)
def _mirror(matrix: Floats) -> None:
    """Copy the lower triangle to the upper one, reading a cache line of columns at a time."""
    for first in range(0, len(matrix), _DOUBLES_PER_CACHE_LINE):
        for row in range(first, len(matrix)):
            for column in range(first, min(first + _DOUBLES_PER_CACHE_LINE, row)):
                matrix[column, row] = matrix[row, column]
