"""64-bit hashing inside compiled loops."""

import numpy as np

from graphgram.support.arrays import Ints
from graphgram.support.jit import jit


@jit(allocates=False)
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """Fold `value` into the hash `state`, and return the new hash.

    The order of the folds matters. To hash a multiset, add up its items' hashes.
    """
    return _scramble(_scramble(np.uint64(state)) + np.uint64(value))


@jit()
def hash_rows(rows: Ints) -> Ints:
    """Return a key for each row of a matrix of int64."""
    keys = np.empty(len(rows), np.int64)
    for number, row in enumerate(rows):
        key = np.uint64(0)
        for value in row:
            key = mix(key, np.uint64(value))
        keys[number] = np.int64(key)
    return keys


@jit(allocates=False)
def _scramble(bits: np.uint64) -> np.uint64:
    # The constants are SplitMix64's (Steele, Lea and Flood 2014).
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
