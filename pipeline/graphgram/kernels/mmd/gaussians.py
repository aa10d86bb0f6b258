"""The inner loops: distances and Gaussians from a few vectors to a panel of others, in the L1 cache.

Gaussians are summed in fixed point. Integer sums are exact, so a pair of graphs gets the same
value whatever block it falls in and whichever route computes it.
"""

from typing import Any, NamedTuple

import numpy as np

from graphgram.arrays import Floats, Ints
from graphgram.jit import jit
from graphgram.kernels.mmd.vectors import Vectors
from graphgram.simd import LANES, aligned_zeros, cast, load, minimum, smallest, store

ONE = 1 << 24
MOST_TERMS = 127  # How many Gaussians an int32 can sum.

UNDERFLOW = 25.0
# 2^-f on [0, 1], exact at 0: a minimax fit with an error of 6e-8.
_SERIES = (1.0, -0.6931444228, 0.2401867124, -0.0553166949, 0.0092283802, -0.0009540345)
_C0, _C1, _C2, _C3, _C4, _C5 = (ONE * term for term in _SERIES)


class Panel(NamedTuple):
    """Up to LANES vectors, laid out one feature to a row."""

    dense: Floats
    sparse: Floats  # Row 0 stays zero, and stands for every label that the panel lacks.
    sparse_rows: Ints
    norms: Floats  # Of the sparse parts.
    distances: Floats

    @classmethod
    def for_vectors(cls, vectors: Vectors) -> "Panel":
        most_labels = min(vectors.width, LANES * int(np.diff(vectors.starts).max()))
        return cls(
            aligned_zeros(vectors.dense.shape[1]),
            aligned_zeros(most_labels + 1),
            np.zeros(vectors.width, np.int32),
            np.zeros(LANES),
            aligned_zeros(MOST_TERMS, dtype=np.float32),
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
        norm = 0.0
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
    """Put the squared distances from rows `start` to `stop` in the panel, and return the least."""
    nearest = cast(np.inf, np.float32)
    for row in range(start, stop):
        # Attributes can be huge beside their differences, so they are subtracted directly.
        squares = cast(0, np.float64)
        for feature in range(vectors.dense.shape[1]):
            difference = load(panel.dense, feature) - vectors.dense[row, feature]
            squares = squares + difference * difference
        distances = cast(squares, np.float32)

        # A vector has few labels, so the dot-product form is cheapest. Its shares are small.
        if vectors.width:
            dots, norm = cast(0, np.float64), 0.0
            for entry in range(vectors.starts[row], vectors.starts[row + 1]):
                share = vectors.shares[entry]
                dots = dots + share * load(panel.sparse, panel.sparse_rows[vectors.columns[entry]])
                norm += share * share
            distances = distances + cast(norm + load(panel.norms, 0) + -2 * dots, np.float32)
        store(panel.distances, row - start, distances)
        nearest = minimum(nearest, distances)
    return smallest(nearest)


@jit(allocates=False, inline=True)
def gaussian(panel: Panel, row: int, rate: float) -> Any:
    """ONE * 2^(-rate * distance) for a measured row, with no denormal on the way."""
    exponents = minimum(load(panel.distances, row) * rate, UNDERFLOW)
    whole = cast(exponents, np.int32)
    f = exponents - cast(whole, np.float32)
    return cast(_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))), np.int32) >> whole
