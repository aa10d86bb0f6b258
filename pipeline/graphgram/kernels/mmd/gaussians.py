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
    ROWS,
    aligned_zeros,
    all_above,
    cast,
    fraction,
    if_above,
    load,
    minimum,
    shift_down,
    smallest,
    store,
    wide_registers,
)
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

ONE = 1 << 24  # This is 1.0 in fixed point.
MOST_TERMS = 127  # An int32 can sum this many Gaussians.
UNDERFLOW = 25.0  # Once rate * distance reaches this, the Gaussian is 0 in fixed point.

# This polynomial is a minimax fit to 2^f on [0, 1]. It is exact at both ends, and its relative
# error is 1e-7.
_SERIES = (1.0, 0.6931517388, 0.2401592713, 0.0558186763, 0.0089909947, 0.0018793188)
_C0, _C1, _C2, _C3, _C4, _C5 = (ONE * term for term in _SERIES)

_FourRows = tuple[int, int, int, int]


class Panel(NamedTuple):
    """Up to LANES vectors, with a lane for each vector and a row for each feature."""

    dense: Floats
    sparse: Floats  # Row 0 stays zero, and stands for every label that the panel lacks.
    sparse_rows: Ints  # For each label, its row of `sparse`.
    sparse_norms: Floats  # The squared length of each vector's sparse part.
    rounded: Floats
    error_floors: Floats
    distances: Floats  # `fill_distances` puts its results here.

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
            distances=aligned_zeros(MOST_TERMS + ROWS, dtype=np.float32),
        )


def rates_of(bandwidths: Floats) -> Floats:
    """Return for each bandwidth h the rate at which 2^(-rate * d) equals exp(-d / h)."""
    return (np.log2(np.e) / bandwidths).astype(np.float32)


@jit(allocates=False)
def fill_panel(panel: Panel, vectors: Vectors, first: int, count: int) -> None:
    """Put `count` vectors in the panel, from `first` on.

    Spare lanes repeat the last vector, and their results are ignored.
    """
    for column in range(vectors.label_count):
        panel.sparse_rows[column] = 0
    used = 0
    for lane in range(LANES):
        row = first + min(lane, count - 1)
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
def fill_distances(vectors: Vectors, start: int, stop: int, panel: Panel) -> float:
    """Fill `panel.distances` for the rows from `start` to `stop`, and return the least distance.

    The distances are squared. A few rows of infinity follow them, whose Gaussians are 0, so that
    callers can read ROWS rows at a time.
    """
    nearest = cast(np.inf, np.float32)
    last = stop - 1
    for first in range(start, stop, ROWS):
        # w, x, y and z are the distances from these four rows. Past the end, the last repeats.
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        if vectors.rounded.shape[1]:
            # float32 is tried first, and is kept unless some pair is too near for it.
            w, x, y, z = _dense_distances(vectors.rounded, rows, panel.rounded)
            floors = vectors.error_floors
            row_floor = max(floors[first], floors[rows[1]], floors[rows[2]], floors[rows[3]])
            least = minimum(minimum(w, x), minimum(y, z))
            if not all_above(least, load(panel.error_floors, 0) + row_floor):
                w, x, y, z = _redo_near_pairs(vectors, rows, panel, (w, x, y, z))
        else:
            w, x, y, z = _dense_distances(vectors.dense, rows, panel.dense)
        if vectors.label_count:
            w = w + _sparse_distances(vectors, first, panel)
            x = x + _sparse_distances(vectors, rows[1], panel)
            y = y + _sparse_distances(vectors, rows[2], panel)
            z = z + _sparse_distances(vectors, rows[3], panel)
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
    """Return ONE * 2^(-rate * distance) for each lane, as whole numbers.

    The polynomial raises 2 to the exponent's fraction, and a shift applies its whole part.
    """
    exponents = distances * -rate
    f = fraction(exponents)
    return shift_down(_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))), exponents)


@jit(allocates=False, inline=True)
def _dense_distances(points: Floats, rows: _FourRows, columns: Floats) -> Any:
    """Return the squared distances from four rows of `points` to every lane of `columns`.

    The four rows share each load. Attributes can be huge beside their differences, so they are
    subtracted directly and not expanded into dot products.
    """
    # Unsigned indices spare numba its check for negative ones.
    w = points[np.uint64(rows[0])]
    x = points[np.uint64(rows[1])]
    y = points[np.uint64(rows[2])]
    z = points[np.uint64(rows[3])]
    to_w = to_x = to_y = to_z = cast(0, points.dtype)
    for feature in range(len(w)):
        column = load(columns, feature)
        to_w = _plus_square(to_w, column - w[feature])
        to_x = _plus_square(to_x, column - x[feature])
        if wide_registers():
            to_y = _plus_square(to_y, column - y[feature])
            to_z = _plus_square(to_z, column - z[feature])
    if not wide_registers():
        # Four sums at once would not fit in these registers, so two wait for a second pass.
        for feature in range(len(w)):
            column = load(columns, feature)
            to_y = _plus_square(to_y, column - y[feature])
            to_z = _plus_square(to_z, column - z[feature])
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
def _redo_near_pairs(vectors: Vectors, rows: _FourRows, panel: Panel, rough: Any) -> Any:
    """Replace those of the `rough` float32 distances that are too small to trust by float64's.

    Each pair of nodes decides this for itself, so that no value depends on its block.
    """
    exact = _dense_distances(vectors.dense, rows, panel.dense)
    floors = load(panel.error_floors, 0)
    return (
        if_above(rough[0], floors + vectors.error_floors[rows[0]], exact[0]),
        if_above(rough[1], floors + vectors.error_floors[rows[1]], exact[1]),
        if_above(rough[2], floors + vectors.error_floors[rows[2]], exact[2]),
        if_above(rough[3], floors + vectors.error_floors[rows[3]], exact[3]),
    )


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
