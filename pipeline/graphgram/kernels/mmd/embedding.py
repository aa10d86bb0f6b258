"""Explicit mean embeddings, by random Fourier features (Rahimi and Recht 2007).

exp(-|x - y|^2 / h) is the mean of cos(w.x - w.y) over frequencies w drawn from N(0, 2 / h). So if a
graph is the mean of (cos w.x, sin w.x) over its nodes, d2 is a squared distance between two graphs.

The means are stored as 16-bit integers. Their products add up exactly in float64, so a pair of
graphs gets the same d2 in any block and on any device, and equal graphs get 0.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pyarrow as pa

from graphgram.kernels.mmd.frequencies import (
    NORMAL_QUANTILES,
    dense_directions,
    fill_label_frequencies,
)
from graphgram.kernels.mmd.vectors import FactoredVectors
from graphgram.kernels.mmd.waves import Rows, sum_waves
from graphgram.kernels.simd import LANES, aligned_zeros
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

_ONE = 32_767  # This is 1.0 in a stored mean.
_STORED = np.dtype("<i2")
_COLUMNS_AT_ONCE = 2048
_MOST_ROWS_BY_DIFFERENCES = 4  # So few rows do not repay converting the other side to float64.
_STEPS_PER_NODE = 30  # This is the cost of a node's waves, where that of one entry of a row is 1.


@dataclass(frozen=True)
class Embedding:
    """One draw of frequencies, in which every bandwidth has an equal part of the width."""

    width: int
    bandwidths: Floats
    planes: int
    seed: int

    def encode(self, vectors: FactoredVectors) -> pa.Table:
        """Return a row for each graph, with a cosine and a sine for each frequency in turn.

        Frequencies are taken LANES at a time, so there is never an array of nodes x width.
        """
        offsets = vectors.offsets
        sizes = np.diff(offsets)
        scales, directions = self._frequencies(vectors.dense.shape[1])
        shares = Rows.of(vectors.shares)
        step = Rows.of(vectors.step)
        entries = shares.starts[offsets] + vectors.steps_left * step.starts[offsets]
        steps = entries + offsets * (_STEPS_PER_NODE + vectors.dense.shape[1])

        by_label = aligned_zeros(len(vectors.labels), dtype=np.float32)
        phases = aligned_zeros(2, sizes.max() if vectors.steps_left else 1, dtype=np.float32)
        sums = aligned_zeros(len(sizes), 2)
        means = np.empty((len(sizes), len(scales), 2), _STORED)
        for some in spans(len(scales), LANES):
            fill_label_frequencies(
                vectors.labels, self.seed, some.start, scales[some], NORMAL_QUANTILES, by_label
            )
            by_dimension = directions[:, some] * scales[some]
            inputs = vectors.dense, by_dimension, shares, by_label, step, vectors.steps_left
            for graphs in short_spans(steps):
                sum_waves(offsets[graphs.start : graphs.stop + 1], *inputs, phases, sums[graphs])
            means[:, some] = np.rint(sums * (_ONE / sizes)[:, None, None]).swapaxes(1, 2)
        return _to_table(means[:, : self._frequency_count].reshape(len(sizes), -1))

    def squared_distances(self, a: pa.Table, b: pa.Table) -> Floats:
        """Return d2 for each pair of graphs, which is the largest over the planes."""
        d2 = np.zeros((len(a), len(b)))
        if len(a) <= _MOST_ROWS_BY_DIFFERENCES:
            means_a, means_b = (self.planes_of(side).swapaxes(0, 1) for side in (a, b))
            _largest_squared_gaps(means_a, means_b, d2)
            return d2 / self.divisor
        for plane_a, plane_b in zip(self.planes_of(a), self.planes_of(b), strict=True):
            in_plane = np.zeros_like(d2)
            for columns in spans(plane_a.shape[1], _COLUMNS_AT_ONCE):
                left = plane_a[:, columns].astype(float)
                # NumPy computes only half of an array's product with itself.
                right = left if a is b else plane_b[:, columns].astype(float)
                products = left @ right.T
                products *= -2
                in_plane += products
                in_plane += np.vecdot(left, left)[:, None]
                in_plane += np.vecdot(right, right)
            np.maximum(d2, in_plane, out=d2)
        d2 /= self.divisor
        return d2

    def paired_squared_distances(self, a: pa.Table, b: pa.Table) -> Floats:
        """Return d2 between each graph of `a` and the one in the same place of `b`."""
        gaps = np.subtract(self.planes_of(a), self.planes_of(b), dtype=float)
        return np.vecdot(gaps, gaps).max(axis=0) / self.divisor

    @property
    def _frequency_count(self) -> int:
        return self.width // (2 * len(self.bandwidths)) * len(self.bandwidths)

    @property
    def divisor(self) -> int:
        """What turns a squared distance between stored means into d2."""
        return _ONE**2 * self._frequency_count // self.planes

    def _frequencies(self, dimensions: int) -> tuple[Floats, Floats]:
        """Return each frequency's scale, in turns, and its direction, padded to whole LANES."""
        each = self._frequency_count // len(self.bandwidths)
        padding = ceil(self._frequency_count / LANES) * LANES - self._frequency_count
        scales = np.repeat(np.sqrt(2 / self.bandwidths) / (2 * np.pi), each)
        directions = dense_directions(dimensions, len(self.bandwidths), each, self.seed)
        return np.pad(scales, (0, padding)), np.pad(directions, ((0, 0), (0, padding)))

    def planes_of(self, features: pa.Table) -> Ints:
        """Return the stored means as planes x graphs x columns, without copying them."""
        column = features["embedding"]
        rows = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        size = rows.type.byte_width
        data = rows.buffers()[1].slice(rows.offset * size, len(rows) * size)
        return np.frombuffer(data, _STORED).reshape(len(rows), self.planes, -1).swapaxes(0, 1)


@jit(allocates=False)
def _largest_squared_gaps(a: Ints, b: Ints, out: Floats) -> None:
    """Raise `out` to each pair's squared gap in each plane. A side is graphs x planes x columns."""
    for column in range(len(b)):
        for row in range(len(a)):
            for plane in range(a.shape[1]):
                left, right = a[row, plane], b[column, plane]
                total = np.int64(0)
                for entry in range(len(left)):
                    gap = np.int64(left[entry]) - np.int64(right[entry])
                    total += gap * gap
                out[row, column] = max(out[row, column], total)


def _to_table(means: Ints) -> pa.Table:
    """Return each row as one value of bytes. Parquet would widen a list's numbers to 32 bits."""
    data = pa.py_buffer(np.ascontiguousarray(means))
    rows = pa.Array.from_buffers(pa.binary(means[0].nbytes), len(means), [None, data])
    return pa.table({"embedding": rows})
