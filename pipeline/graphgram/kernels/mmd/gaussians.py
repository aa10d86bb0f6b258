"""The inner loops: distances and Gaussians from a few vectors to a panel of others, in the L1 cache.

Gaussians are summed in fixed point. Integer sums are exact, so a pair of graphs gets the same
value whatever block it falls in and whichever route computes it.
"""

from typing import Any, NamedTuple

import numpy as np

from graphgram.kernels.mmd.vectors import Vectors
from graphgram.kernels.simd import (
    LANES,
    ROWS,
    aligned_zeros,
    all_above,
    cast,
    fraction,
    halved,
    if_above,
    load,
    minimum,
    smallest,
    store,
    wide_registers,
)
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

ONE = 1 << 24
MOST_TERMS = 127  # How many Gaussians an int32 can sum.

UNDERFLOW = 25.0
# 2^f on [0, 1], exact at both ends: a minimax fit with a relative error of 1e-7.
_SERIES = (1.0, 0.6931517388, 0.2401592713, 0.0558186763, 0.0089909947, 0.0018793188)
_C0, _C1, _C2, _C3, _C4, _C5 = (ONE * term for term in _SERIES)

_Rows = tuple[int, int, int, int]


class Panel(NamedTuple):
    """Up to LANES vectors, laid out one feature to a row."""

    dense: Floats
    sparse: Floats  # Row 0 stays zero, and stands for every label that the panel lacks.
    sparse_rows: Ints
    norms: Floats  # Of the sparse parts.
    rounded: Floats
    doubts: Floats
    distances: Floats

    @classmethod
    def for_vectors(cls, vectors: Vectors) -> "Panel":
        most_labels = min(vectors.width, LANES * int(np.diff(vectors.starts).max()))
        return cls(
            aligned_zeros(vectors.dense.shape[1]),
            aligned_zeros(most_labels + 1),
            np.zeros(vectors.width, np.int32),
            np.zeros(LANES),
            aligned_zeros(vectors.rounded.shape[1], dtype=np.float32),
            aligned_zeros(dtype=np.float32),
            aligned_zeros(MOST_TERMS + ROWS, dtype=np.float32),
        )


def rates_of(bandwidths: Floats) -> Floats:
    """What `gaussian` takes for each bandwidth."""
    return (np.log2(np.e) / bandwidths).astype(np.float32)


@jit(allocates=False)
def fill_panel(panel: Panel, vectors: Vectors, first: int, count: int) -> None:
    """Spare lanes repeat the last vector, and their results are ignored."""
    for column in range(vectors.width):
        panel.sparse_rows[column] = 0
    used = 0
    for lane in range(LANES):
        row = first + min(lane, count - 1)
        for feature in range(vectors.dense.shape[1]):
            panel.dense[feature, lane] = vectors.dense[row, feature]
        for feature in range(vectors.rounded.shape[1]):
            panel.rounded[feature, lane] = vectors.rounded[row, feature]
        panel.doubts[lane], norm = vectors.doubts[row], 0.0
        for entry in range(vectors.starts[row], vectors.starts[row + 1]):
            column, share = vectors.columns[entry], vectors.shares[entry]
            if panel.sparse_rows[column] == 0:
                used += 1
                panel.sparse_rows[column] = used
                store(panel.sparse, used, load(panel.sparse, 0))
            panel.sparse[panel.sparse_rows[column], lane] = share
            norm += share * share
        panel.norms[lane] = norm


@jit(allocates=False, inline=True)
def measure(vectors: Vectors, start: int, stop: int, panel: Panel) -> float:
    """Put the squared distances from rows `start` to `stop` in the panel, then some infinite ones. Return the least."""
    nearest, last = cast(np.inf, np.float32), stop - 1
    for first in range(start, stop, ROWS):
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        if vectors.rounded.shape[1]:
            w, x, y, z = _four_distances(vectors.rounded, rows, panel.rounded)
            doubt = max(
                vectors.doubts[first],
                vectors.doubts[rows[1]],
                vectors.doubts[rows[2]],
                vectors.doubts[rows[3]],
            )
            if not all_above(minimum(minimum(w, x), minimum(y, z)), load(panel.doubts, 0) + doubt):
                w, x, y, z = _beyond_doubt(vectors, rows, panel, (w, x, y, z))
        else:
            w, x, y, z = _four_distances(vectors.dense, rows, panel.dense)
        if vectors.width:
            w, x = (
                w + _sparse_distances(vectors, first, panel),
                x + _sparse_distances(vectors, rows[1], panel),
            )
            y, z = (
                y + _sparse_distances(vectors, rows[2], panel),
                z + _sparse_distances(vectors, rows[3], panel),
            )
        store(panel.distances, first - start, w)
        store(panel.distances, first - start + 1, x)
        store(panel.distances, first - start + 2, y)
        store(panel.distances, first - start + 3, z)
        nearest = minimum(nearest, minimum(minimum(w, x), minimum(y, z)))
    for spare in range(stop - start, stop - start + ROWS - 1):
        store(panel.distances, spare, cast(np.inf, np.float32))
    return smallest(nearest)


@jit(allocates=False, inline=True)
def gaussian(distances: Any, rate: float) -> Any:
    """ONE * 2^(-rate * distance), as whole numbers."""
    exponents = distances * -rate
    f = fraction(exponents)
    return halved(_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))), exponents)


@jit(allocates=False, inline=True)
def _four_distances(points: Floats, rows: _Rows, columns: Floats) -> Any:
    """Four rows share their loads. Attributes can be huge beside their differences, so they are subtracted directly."""
    w, x, y, z = (
        points[np.uint64(rows[0])],
        points[np.uint64(rows[1])],
        points[np.uint64(rows[2])],
        points[np.uint64(rows[3])],
    )
    to_w = to_x = to_y = to_z = cast(0, points.dtype)
    for feature in range(len(w)):
        column = load(columns, feature)
        to_w, to_x = (
            _plus_square(to_w, column - w[feature]),
            _plus_square(to_x, column - x[feature]),
        )
        if wide_registers():
            to_y, to_z = (
                _plus_square(to_y, column - y[feature]),
                _plus_square(to_z, column - z[feature]),
            )
    for feature in range(0 if wide_registers() else len(w)):  # Four sums at once would spill.
        column = load(columns, feature)
        to_y, to_z = (
            _plus_square(to_y, column - y[feature]),
            _plus_square(to_z, column - z[feature]),
        )
    return (
        cast(to_w, np.float32),
        cast(to_x, np.float32),
        cast(to_y, np.float32),
        cast(to_z, np.float32),
    )


@jit(allocates=False, inline=True)
def _plus_square(total: Any, difference: Any) -> Any:
    return total + difference * difference


@jit(allocates=False, inline=True)
def _beyond_doubt(vectors: Vectors, rows: _Rows, panel: Panel, rough: Any) -> Any:
    """Each pair of nodes decides for itself whether it needs float64, so no value depends on its block."""
    exact, doubts = _four_distances(vectors.dense, rows, panel.dense), load(panel.doubts, 0)
    return (
        if_above(rough[0], doubts + vectors.doubts[rows[0]], exact[0]),
        if_above(rough[1], doubts + vectors.doubts[rows[1]], exact[1]),
        if_above(rough[2], doubts + vectors.doubts[rows[2]], exact[2]),
        if_above(rough[3], doubts + vectors.doubts[rows[3]], exact[3]),
    )


@jit(allocates=False, inline=True)
def _sparse_distances(vectors: Vectors, row: int, panel: Panel) -> Any:
    """A vector has few labels, so the dot-product form is cheapest. Its shares are small."""
    dots, norm = cast(0, np.float64), 0.0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        share = vectors.shares[entry]
        dots = dots + share * load(
            panel.sparse, panel.sparse_rows[np.uint64(vectors.columns[entry])]
        )
        norm += share * share
    return cast(norm + load(panel.norms, 0) + -2 * dots, np.float32)
