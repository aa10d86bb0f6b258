"""UMKL-G's loss and its gradient (Sun and Kok 2025), in one pass over the stack.

Let k be the combined kernel and o the power. With S = sum k, T = sum k^o and A = sum k log k over
a row, the row's loss is (1 - o) A / S - log S + log T. The sums and their derivatives add across
blocks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphgram.errors import InputError
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats
from graphgram.support.executors import Executor
from graphgram.support.jit import jit

FLOOR = 1e-12  # Smaller values are raised to this, so that they have a logarithm.
_ROUNDING = 1e-7
_ROOT_HALF_BITS = np.float64(0.5**0.5).view(np.int64)
_LOG_SERIES = tuple(2 / odd for odd in range(17, 0, -2))

Strip = Iterable[Floats]
"""A strip is some rows of the stack, as blocks of kernels x rows x columns, over all columns."""


@dataclass(frozen=True)
class _LazyStrip:
    stack: Mapping[str, KernelMatrix]
    rows: slice

    def __iter__(self) -> Iterator[Floats]:
        for columns in _spans_of(self.stack):
            blocks = np.stack([matrix.block(self.rows, columns) for matrix in self.stack.values()])
            for name, least in zip(self.stack, blocks.min(axis=(1, 2)), strict=True):
                if least < -_ROUNDING:
                    raise InputError(
                        f"Kernel '{name}' has negative entries (down to {least:.3g}), which an "
                        "affinity cannot. Turn calibration on, which makes every kernel positive."
                    )
            yield blocks


def strips_of(stack: Mapping[str, KernelMatrix]) -> list[Strip]:
    """Return strips that read the matrices again on each pass. `list` keeps one in memory."""
    return [_LazyStrip(stack, rows) for rows in _spans_of(stack)]


def _spans_of(stack: Mapping[str, KernelMatrix]) -> list[slice]:
    first_matrix = next(iter(stack.values()))
    return first_matrix.strips()


def loss_and_gradient(
    strips: Sequence[Strip], weights: Floats, power: int, executor: Executor
) -> tuple[float, Floats]:
    """Return the mean over rows of KL(q || p), and its gradient in the weights.

    The gradient goes through both q and p.
    """
    totals = executor.gather(partial(_strip_totals, weights, power), strips)
    row_count, loss, *gradient = np.sum(totals, axis=0)
    return float(loss / row_count), np.array(gradient) / row_count


def _strip_totals(weights: Floats, power: int, strip: Strip) -> Floats:
    """Return a strip's number of rows, then the sums of their losses and of their gradients."""
    sums = np.asarray(sum(_row_sums(blocks, weights, power) for blocks in strip))
    s, t, a = sums[:, :, :1]
    ds, dt, da = sums[:, :, 1:]
    losses = (1 - power) * a / s - np.log(s) + np.log(t)
    gradients = (1 - power) * (da - a * ds / s) / s - ds / s + dt / t
    return np.concatenate([[len(losses), losses.sum()], gradients.sum(axis=0)])


@jit(reorder_sums=True)
def _row_sums(blocks: Floats, weights: Floats, power: int) -> Floats:
    """Return S, T and A for each row, each followed by its derivatives in the weights.

    Each step has a short loop of its own, which the compiler can vectorise.
    """
    kernels, rows, width = blocks.shape
    sums = np.empty((3, rows, 1 + kernels))
    combined = np.empty(width)
    above_floor = np.empty(width)
    logs = np.empty(width)
    powers = np.empty(width)  # This will hold k^(o - 1).
    for row in range(rows):
        combined[:] = 0
        for kernel, weight in enumerate(weights):
            for j in range(width):
                combined[j] += weight * blocks[kernel, row, j]
        for j in range(width):
            above_floor[j] = combined[j] >= FLOOR
            combined[j] = powers[j] = combined[j] if combined[j] >= FLOOR else FLOOR
        for j in range(width):
            logs[j] = _log(combined[j])
        for _ in range(power - 2):
            for j in range(width):
                powers[j] *= combined[j]

        s = t = a = 0.0
        for j in range(width):
            s += combined[j]
            t += combined[j] * powers[j]
            a += combined[j] * logs[j]
        sums[0, row, 0] = s
        sums[1, row, 0] = t
        sums[2, row, 0] = a

        for kernel in range(kernels):
            s = t = a = 0.0
            for j in range(width):
                value = blocks[kernel, row, j] * above_floor[j]
                s += value
                t += value * powers[j]
                a += value * logs[j]
            sums[0, row, 1 + kernel] = s
            sums[1, row, 1 + kernel] = power * t
            sums[2, row, 1 + kernel] = a + s
    return sums


@jit(allocates=False, inline=True)
def _log(x: float) -> float:
    """Return the logarithm of a positive, normal number, to 1e-15.

    Unlike the library's, it vectorises. It writes x as 2^exponent times a mantissa near 1, whose
    logarithm is the series of 2 artanh((mantissa - 1) / (mantissa + 1)).
    """
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(exponent) * np.log(2.0) + ratio * series)
