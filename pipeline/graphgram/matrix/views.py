"""Calibration, the calibrated weighted sum, and the matrices that compute them block by block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from graphgram.matrix.base import KernelMatrix
from graphgram.support.arrays import Floats

# Below this exponent, float32 exponentials are denormal, and slow in every later product.
UNDERFLOW = -80


def squared_distances(block: Floats, row_diagonal: Floats, column_diagonal: Floats) -> Floats:
    """Return k_ii + k_jj - 2 k_ij, or 0 where an indefinite kernel makes that negative.

    A one-dimensional block holds pairs: the first row with the first column, and so on.
    """
    if block.ndim == 2:
        row_diagonal = row_diagonal[:, None]
    return np.maximum(row_diagonal + column_diagonal - 2 * block, 0)


def calibrate(block: Floats, row_diagonal: Floats, column_diagonal: Floats, scale: float) -> Floats:
    """Return exp(-r / scale), where r is the squared distance that the kernel induces."""
    exponents = squared_distances(block, row_diagonal, column_diagonal)
    exponents *= -1 / scale
    np.maximum(exponents, UNDERFLOW, out=exponents)
    return np.exp(exponents, out=exponents)


class Calibration(NamedTuple):
    """What `calibrate` needs besides the block."""

    row_diagonal: Floats
    column_diagonal: Floats
    scale: float


class Summand(NamedTuple):
    """One kernel's part in a block of the combined kernel."""

    weight: float
    block: Floats
    calibration: Calibration | None


def calibrated_sum(
    summands: Iterable[Summand], shape: tuple[int, ...], precision: type[np.floating]
) -> Floats:
    """Return a block of the combined kernel: the weighted sum of the calibrated kernels.

    Every combined value comes from here, in the pipeline and in the estimators. The last bits of
    stored values depend on `precision`, so a caller must not change its own.
    """
    total = np.zeros(shape, precision)
    for weight, block, calibration in summands:
        values = block if calibration is None else calibrate(block, *calibration)
        total += precision(weight) * values
    return total


@dataclass(frozen=True, eq=False)
class Calibrated(KernelMatrix):
    """A kernel matrix that is calibrated as its blocks are read."""

    base: KernelMatrix
    base_diagonal: Floats  # A single entry if all are equal, which keeps the view small to send.
    scale: float

    @classmethod
    def of(cls, base: KernelMatrix, diagonal: Floats, scale: float) -> Self:
        if np.ptp(diagonal) == 0:
            diagonal = diagonal[:1].copy()
        return cls(base, diagonal, scale)

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    @property
    def tile(self) -> int:
        return self.base.tile

    def block(self, rows: slice, columns: slice) -> Floats:
        diagonal = np.broadcast_to(self.base_diagonal, self.shape[0])
        block = self.base.block(rows, columns)
        return calibrate(block, diagonal[rows], diagonal[columns], self.scale)


@dataclass(frozen=True, eq=False)
class WeightedSum(KernelMatrix):
    """The weighted sum of some matrices, in float64. Any calibration is the parts' own."""

    parts: Sequence[KernelMatrix]
    weights: Sequence[float]

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts[0].shape

    @property
    def tile(self) -> int:
        return self.parts[0].tile

    def block(self, rows: slice, columns: slice) -> Floats:
        summands = (
            Summand(weight, part.block(rows, columns), calibration=None)
            for part, weight in zip(self.parts, self.weights, strict=True)
            if weight
        )
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        return calibrated_sum(summands, shape, np.float64)
