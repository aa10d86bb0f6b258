"""A table of histograms as flat arrays, with each graph's overlap with itself."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Floats, Ints, from_lists
from graphgram.support.jit import jit


class Overlap(IntEnum):
    """How two histograms give a similarity."""

    PRODUCT = 0  # The dot product.
    MINIMUM = 1  # The sum of minima.
    RATIO = 2  # The sum of minima over the sum of maxima.


class Histograms(NamedTuple):
    """One side of a block, with its histograms' entries end to end."""

    # Graphs x (rounds + 1): where each round's entries start and end.
    bounds: Ints
    keys: Ints
    counts: Floats
    # Members x graphs: k_ii for a ratio, and otherwise 1 / sqrt(k_ii). An empty histogram has 0.
    # They are all 1 if the kernel is not normalised.
    norms: Floats
    # No sum exceeds the largest k_ii. So with small whole numbers float32 is exact, and it is twice
    # as quick.
    fits_float32: bool


def unpack(table: pa.Table, depths: Ints, overlap: Overlap, normalize: bool) -> Histograms:
    """Lay out a table for members that compare `depths` rounds. No key or count is copied."""
    counts = from_lists(table["counts"])[1]
    sizes = from_lists(table["sizes"])[1].reshape(len(table), -1)
    bounds = np.empty((len(sizes), sizes.shape[1] + 1), np.int64)
    own = np.empty(sizes.shape)
    all_whole = _measure(sizes, counts, overlap, bounds, own)
    norms = np.ascontiguousarray(own.T[depths - 1])
    fits_float32 = bool(all_whole and norms.max() < 2**24)
    if not normalize:
        norms[:] = 1
    elif overlap != Overlap.RATIO:
        np.power(norms, -0.5, out=norms, where=norms > 0)
    return Histograms(bounds, from_lists(table["keys"])[1], counts, norms, fits_float32)


@jit(allocates=False)
def overlap_of(a: float, b: float, overlap: Overlap) -> float:
    """Return the product or the minimum of two counts."""
    if overlap == Overlap.PRODUCT:
        return a * b
    return a if a < b else b


@jit(allocates=False)
def _measure(sizes: Ints, counts: Floats, overlap: Overlap, bounds: Ints, own: Floats) -> bool:
    """Fill `bounds`, and `own` with each graph's overlap with itself up to each round.

    Return whether every count is whole.
    """
    all_whole = True
    start = 0
    for graph in range(len(sizes)):
        so_far = 0.0
        for round_, size in enumerate(sizes[graph]):
            in_round = 0.0
            for count in counts[start : start + size]:
                in_round += overlap_of(count, count, overlap)
                all_whole &= count == np.floor(count)
            so_far += in_round
            own[graph, round_] = so_far
            bounds[graph, round_] = start
            start += size
        bounds[graph, -1] = start
    return all_whole
