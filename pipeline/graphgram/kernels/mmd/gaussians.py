"""The CPU's inner loops, which find distances and Gaussians without leaving the L1 cache.

A panel holds LANES node vectors, one in each SIMD lane. Other vectors, called rows, are streamed
past it, and each instruction compares one row with the whole panel.

Gaussians are summed in fixed point. Integer sums are exact, so a pair of graphs gets the same
value whatever block it falls in and whichever route computes it.
"""

from typing import Any, NamedTuple

import numpy as np

from graphgram.kernels.mmd.vectors import Vectors
from graphgram.kernels.simd import (
    LANES,
    aligned_zeros,
    cast,
    do_not_unroll,
    fraction,
    if_above,
    load,
    shift_down,
    smallest,
    store,
)
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

ONE = 1 << 24  # This is 1.0 in fixed point.
MOST_TERMS = 127  # An int32 can sum this many Gaussians.
MOST_ROWS = 128  # The distances of this many rows stay in the L1 cache.
UNDERFLOW = 25.0  # Once rate * distance reaches this, the Gaussian is 0 in fixed point.

# This polynomial is a minimax fit to 2^f on [0, 1]. It is exact at both ends, and its relative
# error is 1e-7.
_SERIES = (1.0, 0.6931517388, 0.2401592713, 0.0558186763, 0.0089909947, 0.0018793188)
_C0, _C1, _C2, _C3, _C4, _C5 = (ONE * term for term in _SERIES)


class Panel(NamedTuple):
    """Up to LANES vectors, with a lane for each vector and a row for each feature."""

    dense: Floats
    sparse: Floats  # Row 0 stays zero, and stands for every label that the panel lacks.
    sparse_rows: Ints  # For each label, its row of `sparse`.
    sparse_norms: Floats  # The squared length of each vector's sparse part.
    rounded: Floats
    error_floors: Floats
    distances: Floats  # `fill_distances` puts its results here.
    nearest: Floats  # The least of each row of `distances`.

    @classmethod
    def for_vectors(cls, vectors: Vectors) -> "Panel":
        """Return an empty panel that can hold any LANES of these vectors."""
        most_labels = min(vectors.label_count, LANES * int(np.diff(vectors.starts).max()))
        return cls(
            dense=aligned_zeros(vectors.dense.shape[1]),
            sparse=aligned_zeros(most_labels + 1),
            sparse_rows=np.zeros(vectors.label_count, np.int32),
            sparse_norms=np.zeros(LANES),
            rounded=aligned_zeros(vectors.rounded.shape[1], dtype=np.float32),
            error_floors=aligned_zeros(dtype=np.float32),
            distances=aligned_zeros(MOST_ROWS, dtype=np.float32),
            nearest=np.zeros(MOST_ROWS, np.float32),
        )


def rates_of(bandwidths: Floats) -> Floats:
    """Return for each bandwidth h the rate at which 2^(-rate * d) equals exp(-d / h)."""
    return (np.log2(np.e) / bandwidths).astype(np.float32)


def longest_run(rates: Floats, planes: int) -> int:
    """Return the most rows whose Gaussians can be summed in one plane of int32."""
    return MOST_TERMS * planes // len(rates)


@jit(allocates=False)
def fill_panel(panel: Panel, vectors: Vectors, nodes: Ints) -> None:
    """Put the vectors of up to LANES nodes in the panel.

    Spare lanes repeat the last vector, and their results are ignored.
    """
    for column in range(vectors.label_count):
        panel.sparse_rows[column] = 0
    used = 0
    for lane in range(LANES):
        row = nodes[min(lane, len(nodes) - 1)]
        for feature in range(vectors.dense.shape[1]):
            panel.dense[feature, lane] = vectors.dense[row, feature]
        for feature in range(vectors.rounded.shape[1]):
            panel.rounded[feature, lane] = vectors.rounded[row, feature]
        panel.error_floors[lane] = vectors.error_floors[row]
        norm = 0.0
        for entry in range(vectors.starts[row], vectors.starts[row + 1]):
            column, share = vectors.columns[entry], vectors.shares[entry]
            if panel.sparse_rows[column] == 0:
                # A label that is new to the panel gets the next row, which row 0 clears.
                used += 1
                panel.sparse_rows[column] = used
                store(panel.sparse, used, load(panel.sparse, 0))
            panel.sparse[panel.sparse_rows[column], lane] = share
            norm += share * share
        panel.sparse_norms[lane] = norm


@jit(allocates=False, inline=True)
def fill_distances(vectors: Vectors, start: int, stop: int, panel: Panel) -> None:
    """Fill the panel's `distances`, which are squared, and `nearest` for up to MOST_ROWS rows."""
    if vectors.rounded.shape[1]:
        _fill_dense(vectors.rounded[start:stop], panel.rounded, panel.distances)
        _fill_nearest(stop - start, panel)
        _redo_near_pairs(vectors, start, stop, panel)
        if not vectors.label_count:
            return
    else:
        _fill_dense(vectors.dense[start:stop], panel.dense, panel.distances)
    if vectors.label_count:
        for row in range(stop - start):
            sparse = _sparse_distances(vectors, start + row, panel)
            store(panel.distances, row, load(panel.distances, row) + sparse)
    _fill_nearest(stop - start, panel)


@jit(allocates=False, inline=True)
def gaussian(distances: Any, rate: float) -> Any:
    """Return ONE * 2^(-rate * distance) for each lane, as whole numbers.

    The polynomial raises 2 to the exponent's fraction, and a shift applies its whole part.
    """
    exponents = distances * -rate
    f = fraction(exponents)
    return shift_down(_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))), exponents)


@jit(allocates=False)
def _fill_dense(points: Floats, columns: Floats, distances: Floats) -> None:
    """Fill `distances` with those from each of `points` to every lane of `columns`.

    Attributes can be huge beside their differences, so they are subtracted directly and not
    expanded into dot products. Two rows share each load, and an odd last row is done twice.
    """
    for row in range(0, len(points), 2):
        # Unsigned indices spare numba its check for negative ones.
        x, y = points[np.uint64(row)], points[np.uint64(min(row + 1, len(points) - 1))]
        to_x = to_y = cast(0, points.dtype)
        for feature in range(len(x)):
            do_not_unroll()
            column = load(columns, feature)
            to_x = _plus_square(to_x, column - x[feature])
            to_y = _plus_square(to_y, column - y[feature])
        store(distances, row, cast(to_x, np.float32))
        store(distances, row + 1, cast(to_y, np.float32))


@jit(allocates=False, inline=True)
def _plus_square(total: Any, difference: Any) -> Any:
    return total + difference * difference


@jit(allocates=False, inline=True)
def _fill_nearest(count: int, panel: Panel) -> None:
    for row in range(count):
        panel.nearest[row] = smallest(load(panel.distances, row))


@jit(allocates=False, inline=True)
def _redo_near_pairs(vectors: Vectors, start: int, stop: int, panel: Panel) -> None:
    """Replace those float32 distances that are too small to trust by float64's.

    Each pair of nodes decides this for itself, so that no value depends on its block.
    """
    floors = load(panel.error_floors, 0)
    highest = np.float32(0)
    for floor in panel.error_floors:
        highest = max(highest, floor)
    for row, floor in enumerate(vectors.error_floors[start:stop]):
        if not panel.nearest[np.uint64(row)] > highest + floor:
            exact = cast(0, np.float64)
            for feature, value in enumerate(vectors.dense[start + row]):
                exact = _plus_square(exact, load(panel.dense, feature) - value)
            mended = if_above(load(panel.distances, row), floors + floor, cast(exact, np.float32))
            store(panel.distances, row, mended)
            panel.nearest[row] = smallest(mended)


@jit(allocates=False, inline=True)
def _sparse_distances(vectors: Vectors, row: int, panel: Panel) -> Any:
    """Return the squared distances from the sparse part of one row to those of the panel.

    A vector has few labels, so |x|^2 + |y|^2 - 2xy is the cheapest form. It is also accurate,
    since shares are small.
    """
    dots = cast(0, np.float64)
    norm = 0.0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        share = vectors.shares[entry]
        panel_row = panel.sparse_rows[np.uint64(vectors.columns[entry])]
        dots = dots + share * load(panel.sparse, panel_row)
        norm += share * share
    return cast(norm + load(panel.sparse_norms, 0) + -2 * dots, np.float32)
