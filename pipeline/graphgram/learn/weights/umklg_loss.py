"""UMKL-G's loss and its gradient (Sun and Kok 2025), in one pass over the stack.

With S = sum k, T = sum k^o and A = sum k log k over a row, the row's loss is
(1 - o) A / S - log S + log T. The sums and their derivatives add across blocks.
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

FLOOR = 1e-12
_ROUNDING = 1e-7
_ROOT_HALF_BITS = np.float64(0.5**0.5).view(np.int64)
_LOG_SERIES = tuple(2 / odd for odd in range(17, 0, -2))

Strip = Iterable[Floats]
"""Some rows of the stack, as blocks of kernels x rows x columns that together cover every column."""


@dataclass(frozen=True)
class _LazyStrip:
    stack: Mapping[str, KernelMatrix]
    rows: slice

    def __iter__(self) -> Iterator[Floats]:
        for columns in next(iter(self.stack.values())).strips():
            blocks = np.stack([matrix.block(self.rows, columns) for matrix in self.stack.values()])
            for name, least in zip(self.stack, blocks.min(axis=(1, 2)), strict=True):
                if least < -_ROUNDING:
                    raise InputError(
                        f"Kernel '{name}' has negative entries (down to {least:.3g}), which an affinity "
                        "cannot. Turn calibration on, which makes every kernel positive."
                    )
            yield blocks


def strips_of(stack: Mapping[str, KernelMatrix]) -> list[Strip]:
    """Strips that read the matrices again on each pass. `list` keeps one in memory."""
    return [_LazyStrip(stack, rows) for rows in next(iter(stack.values())).strips()]


def loss_and_gradient(
    strips: Sequence[Strip], weights: Floats, power: int, executor: Executor
) -> tuple[float, Floats]:
    """The mean over rows of KL(q || p), and its gradient in the weights, through both q and p."""
    rows, loss, *gradient = np.sum(
        executor.gather(partial(_strip_totals, weights, power), strips), axis=0
    )
    return float(loss / rows), np.array(gradient) / rows


def _strip_totals(weights: Floats, power: int, strip: Strip) -> Floats:
    sums = sum(_row_sums(blocks, weights, power) for blocks in strip)
    s, t, a = np.asarray(sums)[:, :, :1]
    ds, dt, da = np.asarray(sums)[:, :, 1:]
    losses = (1 - power) * a / s - np.log(s) + np.log(t)
    gradients = (1 - power) * (da - a * ds / s) / s - ds / s + dt / t
    return np.concatenate([[len(losses), losses.sum()], gradients.sum(axis=0)])


@jit(reorder_sums=True)
def _row_sums(blocks: Floats, weights: Floats, power: int) -> Floats:
    """S, T and A for each row, each followed by its derivatives in the weights."""
    kernels, rows, width = blocks.shape
    sums = np.empty((3, rows, 1 + kernels))
    combined, live, logs, powers = (
        np.empty(width),
        np.empty(width),
        np.empty(width),
        np.empty(width),
    )
    for row in range(rows):
        combined[:] = 0
        for kernel, weight in enumerate(weights):
            for j in range(width):
                combined[j] += weight * blocks[kernel, row, j]
        for j in range(width):
            live[j] = combined[j] >= FLOOR
            combined[j] = powers[j] = combined[j] if combined[j] >= FLOOR else FLOOR
        for j in range(width):
            logs[j] = _log(combined[j])
        for _ in range(power - 2):
            for j in range(width):
                powers[j] *= combined[j]

        s = t = a = 0.0
        for j in range(width):
            s, t, a = s + combined[j], t + combined[j] * powers[j], a + combined[j] * logs[j]
        sums[0, row, 0], sums[1, row, 0], sums[2, row, 0] = s, t, a
        for kernel in range(kernels):
            s = t = a = 0.0
            for j in range(width):
                value = blocks[kernel, row, j] * live[j]
                s, t, a = s + value, t + value * powers[j], a + value * logs[j]
            sums[0, row, 1 + kernel], sums[1, row, 1 + kernel], sums[2, row, 1 + kernel] = (
                s,
                power * t,
                a + s,
            )
    return sums


@jit(allocates=False, inline=True)
def _log(x: float) -> float:
    """The logarithm of a positive, normal number to 1e-15. Unlike the library's, it vectorises."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(exponent) * np.log(2.0) + ratio * series)
