"""The most node pairs a second that one core could do, from the rate at which it multiplies."""

import time

import numpy as np

from graphgram.kernels.simd import LANES, aligned_zeros, load, store
from graphgram.support.arrays import Floats
from graphgram.support.jit import jit

_ROUNDS = 20_000_000
_CHAINS = 6
# One scales the distance, and five make the shortest polynomial that is accurate to float32.
_MULTIPLICATIONS_PER_GAUSSIAN = 6
_NEGLIGIBLE = 2.0**-24


def multiplications_per_second() -> float:
    """Return the best of five rates of fused multiply-adds in float32."""
    values = aligned_zeros(_CHAINS, dtype=np.float32)
    _multiply_add(values, np.float32(0.5), 1)  # Compiles it.
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        _multiply_add(values, np.float32(0.5), _ROUNDS)
        seconds.append(time.perf_counter() - started)
    return _ROUNDS * _CHAINS * LANES / min(seconds)


def multiplications_per_pair(points: Floats, bandwidths: tuple[float, ...]) -> tuple[float, float]:
    """Return what a pair of nodes costs, and what it would if Gaussians that underflow were free.

    Each feature takes one multiplication, and each Gaussian six.
    """
    first, second = points[np.random.default_rng(0).integers(len(points), size=(2, 100_000))]
    squared_distances = np.square(first - second).sum(axis=1)
    gaussians = np.exp(-squared_distances / np.array(bandwidths)[:, None])
    needed_gaussians = (gaussians > _NEGLIGIBLE).mean(axis=1).sum()
    features = points.shape[1]
    return (
        features + _MULTIPLICATIONS_PER_GAUSSIAN * len(bandwidths),
        features + _MULTIPLICATIONS_PER_GAUSSIAN * needed_gaussians,
    )


@jit(allocates=False)
def _multiply_add(values: Floats, half: float, rounds: int) -> None:
    """Run six independent chains, which stay in registers."""
    a, b, c = load(values, 0), load(values, 1), load(values, 2)
    d, e, f = load(values, 3), load(values, 4), load(values, 5)
    for _ in range(rounds):
        a = a * half + half
        b = b * half + half
        c = c * half + half
        d = d * half + half
        e = e * half + half
        f = f * half + half
    store(values, 0, a + b + c + d + e + f)
