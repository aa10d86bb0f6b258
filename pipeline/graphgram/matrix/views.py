"""Matrices computed from others as their blocks are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgram.matrix.base import KernelMatrix
from graphgram.support.arrays import Floats

_UNDERFLOW = -80  # Beyond this, float32 exponentials are denormal, and slow in every later product.


def squared_distances(block: Floats, row_diagonal: Floats, column_diagonal: Floats) -> Floats:
    """k_ii + k_jj - 2 k_ij, which only an indefinite kernel would make negative."""
    own = row_diagonal[:, None] if block.ndim == 2 else row_diagonal  # A flat block holds pairs.
    return np.maximum(own + column_diagonal - 2 * block, 0)


def calibrate(block: Floats, row_diagonal: Floats, column_diagonal: Floats, scale: float) -> Floats:
    exponents = squared_distances(block, row_diagonal, column_diagonal)
    exponents *= -1 / scale
    return np.exp(np.maximum(exponents, _UNDERFLOW, out=exponents), out=exponents)


@dataclass(frozen=True, eq=False)
class Calibrated(KernelMatrix):
    """exp(-r / scale), where r is the squared distance that the base kernel induces."""

    base: KernelMatrix
    base_diagonal: Floats  # A single entry if all are equal, which keeps the view small to send.
    scale: float

    @classmethod
    def of(cls, base: KernelMatrix, diagonal: Floats, scale: float) -> "Calibrated":
        return cls(base, diagonal[:1].copy() if np.ptp(diagonal) == 0 else diagonal, scale)

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    @property
    def tile(self) -> int:
        return self.base.tile

    def block(self, rows: slice, columns: slice) -> Floats:
        diagonal = np.broadcast_to(self.base_diagonal, self.shape[0])
        return calibrate(
            self.base.block(rows, columns), diagonal[rows], diagonal[columns], self.scale
        )


@dataclass(frozen=True, eq=False)
class WeightedSum(KernelMatrix):
    parts: Sequence[KernelMatrix]
    weights: Sequence[float]

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts[0].shape

    @property
    def tile(self) -> int:
        return self.parts[0].tile

    def block(self, rows: slice, columns: slice) -> Floats:
        total = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
        for part, weight in zip(self.parts, self.weights, strict=True):
            if weight:
                total += np.float64(weight) * part.block(rows, columns)
        return total
