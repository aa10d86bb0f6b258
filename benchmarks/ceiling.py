"""The most node pairs a second that one core could do, from its rate of vector arithmetic."""

import time

import numpy as np
from llvmlite.binding import get_host_cpu_features

from graphgram.kernels.simd import LANES, aligned_zeros, load, store
from graphgram.support.arrays import Floats
from graphgram.support.jit import jit

_ROUNDS = 200_000
_ROWS = 96
_NEGLIGIBLE = 2.0**-24
_PER_FEATURE = 2  # A subtraction and a multiply-add.
# A Gaussian takes a scaling, five multiply-adds, a conversion and an addition to the sum. Splitting
# the exponent and applying its whole part take two more with AVX-512, and five more without.
_PER_GAUSSIAN = 10 if get_host_cpu_features().get("avx512dq") else 13


def operations_per_second() -> float:
    """Return the best of five rates of float32 operations, half of them multiply-adds."""
    values = aligned_zeros(_ROWS, dtype=np.float32)
    _add_and_multiply(values, np.float32(0.5), 1)  # Compiles it.
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        _add_and_multiply(values, np.float32(0.5), _ROUNDS)
        seconds.append(time.perf_counter() - started)
    return 2 * _ROUNDS * _ROWS * LANES / min(seconds)


def operations_per_pair(points: Floats, bandwidths: tuple[float, ...]) -> tuple[float, float]:
    """Return what a pair of nodes costs, and what it does if Gaussians that underflow are free."""
    first, second = points[np.random.default_rng(0).integers(len(points), size=(2, 100_000))]
    squared_distances = np.square(first - second).sum(axis=1)
    gaussians = np.exp(-squared_distances / np.array(bandwidths)[:, None])
    needed_gaussians = (gaussians > _NEGLIGIBLE).mean(axis=1).sum()
    distance = _PER_FEATURE * points.shape[1]
    return distance + _PER_GAUSSIAN * len(bandwidths), distance + _PER_GAUSSIAN * needed_gaussians


@jit(allocates=False)
def _add_and_multiply(values: Floats, half: float, rounds: int) -> None:
    """Run three independent chains, which stay in registers. Some cores add beside multiplying."""
    a, b, c = load(values, 0), load(values, 1), load(values, 2)
    for _ in range(rounds):
        for row in range(0, len(values), 3):
            a = a * half + (load(values, row) + half)
            b = b * half + (load(values, row + 1) + half)
            c = c * half + (load(values, row + 2) + half)
    store(values, 0, a + b + c)
