"""The most node pairs a second that one core could do, from the rate at which it multiplies."""

import time

import numpy as np

from graphgram.kernels.simd import LANES, aligned_zeros, load, store
from graphgram.support.arrays import Floats
from graphgram.support.jit import jit

_ROUNDS, _CHAINS = 20_000_000, 6
_PER_GAUSSIAN = 6  # One to scale the distance, and five for the shortest polynomial that is accurate to float32.
_NEGLIGIBLE = 2.0**-24


def multiplications_a_second() -> float:
    """Fused multiply-adds in float32, in independent chains that stay in registers. The best of five."""
    values, seconds = aligned_zeros(_CHAINS, dtype=np.float32), []
    for rounds in (1, *[_ROUNDS] * 5):
        started = time.perf_counter()
        _spin(values, np.float32(0.5), rounds)
        seconds.append(time.perf_counter() - started)
    return _ROUNDS * _CHAINS * LANES / min(seconds[1:])


def multiplications_a_pair(points: Floats, bandwidths: tuple[float, ...]) -> tuple[float, float]:
    """One for each feature and six for each Gaussian; and the same if those that underflow were free."""
    first, second = points[np.random.default_rng(0).integers(len(points), size=(2, 100_000))]
    needed = (
        np.exp(-np.square(first - second).sum(axis=1) / np.array(bandwidths)[:, None]) > _NEGLIGIBLE
    )
    return points.shape[1] + _PER_GAUSSIAN * len(bandwidths), points.shape[
        1
    ] + _PER_GAUSSIAN * needed.mean(axis=1).sum()


@jit(allocates=False)
def _spin(values: Floats, half: float, rounds: int) -> None:
    a, b, c = load(values, 0), load(values, 1), load(values, 2)
    d, e, f = load(values, 3), load(values, 4), load(values, 5)
    for _ in range(rounds):
        a, b, c, d, e, f = (
            a * half + half,
            b * half + half,
            c * half + half,
            d * half + half,
            e * half + half,
            f * half + half,
        )
    store(values, 0, a + b + c + d + e + f)
