"""The random directions of an embedding. Each entry is a standard normal number.

They come from hashes, and not from NumPy's generators, whose streams may change between versions
while a store's features must not.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit

_QUANTILE_BITS = 12
NORMAL_QUANTILES = ndtri((np.arange(1 << _QUANTILE_BITS) + 0.5) / (1 << _QUANTILE_BITS))


@lru_cache(maxsize=8)
def dense_directions(dimensions: int, bandwidths: int, each: int, seed: int) -> Floats:
    """Return `each` directions for every bandwidth, as dimensions x directions."""
    uniform = _uniform(seed, dimensions * bandwidths * each)
    return ndtri(uniform).reshape(dimensions, bandwidths * each)


@jit(allocates=False)
def fill_label_frequencies(
    labels: Ints, seed: int, first: int, scales: Floats, quantiles: Floats, out: Floats
) -> None:
    """Set `out`, which is labels x frequencies, to the frequencies from number `first` on.

    A label's entries depend on its code alone, so no vocabulary is needed.
    """
    for row, label in enumerate(labels):
        stream = mix(np.uint64(seed), np.uint64(label))
        for column, scale in enumerate(scales):
            bits = mix(stream, np.uint64(first + column))
            out[row, column] = scale * quantiles[bits >> np.uint64(64 - _QUANTILE_BITS)]


@jit()
def _uniform(seed: int, count: int) -> Array:
    """Return numbers strictly between 0 and 1."""
    values = np.empty(count)
    for index in range(count):
        values[index] = ((mix(np.uint64(seed), np.uint64(index)) >> np.uint64(12)) + 0.5) / 2.0**52
    return values
