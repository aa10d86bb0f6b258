"""The embedding's inner loop: the sums of cosines and sines over each graph, for LANES frequencies.

A node's phase is the dot product of its vector with a frequency, counted in turns. Smoothing is
linear, so the labels' phases are smoothed in place of their one-hot vectors. The cost is then
linear in the edges, however many labels a hub passes on.
"""

from math import factorial, pi
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphgram.kernels.simd import cast, floor, load, store
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

# These are Taylor's series for sin(pi x) and cos(pi x). Up to |x| = 1/2 their error is under 4e-6.
_S1, _S3, _S5, _S7, _S9 = ((-1) ** (n // 2) * pi**n / factorial(n) for n in range(1, 10, 2))
_C2, _C4, _C6, _C8, _C10 = ((-1) ** (n // 2) * pi**n / factorial(n) for n in range(2, 11, 2))
_TERMS_IN_FLOAT32 = 16  # Longer sums are carried in float64.


class Rows(NamedTuple):
    """A sparse matrix in CSR form. Unsigned indices spare numba its check for negative ones."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        matrix = matrix.sorted_indices()
        starts = matrix.indptr.astype(np.int64)
        return cls(starts, matrix.indices.astype(np.uint32), matrix.data.astype(np.float32))


@jit(allocates=False)
def sum_waves(
    offsets: Ints,
    dense: Floats,
    by_dimension: Floats,
    shares: Rows,
    by_label: Floats,
    step: Rows,
    steps_left: int,
    phases: Floats,
    out: Floats,
) -> None:
    """Set `out`, which is graphs x 2 x lanes, to each graph's sums of cosines and of sines.

    `by_dimension` and `by_label` are the frequencies. `phases` is scratch space for two levels.
    """
    for graph in range(len(out)):
        start, stop = offsets[graph], offsets[graph + 1]
        # The last product is left to the loop below, which then needs no phases stored.
        rows, source, shift = shares, by_label, 0
        for level in range(steps_left):
            target = phases[level % 2]
            for node in range(start, stop):
                store(target, node - start, _row_product(rows, node, source, shift))
            rows, source, shift = step, target, start

        cosines = sines = cast(0, np.float64)
        for first in range(start, stop, _TERMS_IN_FLOAT32):
            squares = products = cast(0, np.float32)
            for node in range(first, min(first + _TERMS_IN_FLOAT32, stop)):
                phase = _row_product(rows, node, source, shift)
                if dense.shape[1]:
                    phase = phase + _dense_phase(dense[node], by_dimension)
                sine, cosine = _at_half_angle(phase)
                squares = squares + sine * sine
                products = products + sine * cosine
            cosines = cosines + cast(squares, np.float64)
            sines = sines + cast(products, np.float64)
        store(out[graph], 0, (stop - start) - 2 * cosines)
        store(out[graph], 1, 2 * sines)


@jit(allocates=False, inline=True)
def _row_product(rows: Rows, row: int, source: Floats, shift: int) -> Any:
    """Return one row of `rows @ source`, where `source` starts at the column `shift`."""
    start, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    if stop - start <= _TERMS_IN_FLOAT32:
        short = cast(0, np.float32)
        for entry in range(start, stop):
            short = short + rows.values[entry] * load(source, rows.columns[entry] - shift)
        return short
    long = cast(0, np.float64)
    for entry in range(start, stop):
        term = rows.values[entry] * load(source, rows.columns[entry] - shift)
        long = long + cast(term, np.float64)
    return cast(long, np.float32)


@jit(allocates=False, inline=True)
def _dense_phase(point: Floats, by_dimension: Floats) -> Any:
    """Return a point's phases less their whole turns, which raw attributes can have millions of."""
    phase = cast(0, np.float64)
    for dimension in range(len(point)):
        phase = phase + point[dimension] * load(by_dimension, dimension)
    return cast(phase - floor(phase), np.float32)


@jit(allocates=False, inline=True)
def _at_half_angle(phase: Any) -> Any:
    """Return the sine and cosine of half the angle that lies half a turn from `phase`.

    That half turn centres the series, and it changes no distance.
    """
    x = (phase - floor(phase)) - 0.5
    s = x * x
    sine = x * (_S1 + s * (_S3 + s * (_S5 + s * (_S7 + s * _S9))))
    cosine = 1 + s * (_C2 + s * (_C4 + s * (_C6 + s * (_C8 + s * _C10))))
    return sine, cosine
