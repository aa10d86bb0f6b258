"""Building histograms."""

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Array, Floats, Ints, offsets_of, to_lists
from graphgram.support.jit import jit

_SPREAD = 0x2545F4914F6CDD1D  # An odd multiplier, so that keys such as plain labels scatter too.


def count_keys(
    offsets: Ints, keys: Array, weights: Floats | None = None, *, presence: bool = False
) -> pa.Table:
    """Histograms from `keys`, rounds x items, of which graph g owns items offsets[g] to offsets[g + 1].

    No key may appear in two rounds. `weights`, broadcast to graphs x rounds, multiply the counts.
    """
    sizes = np.zeros((len(offsets) - 1, len(keys)), np.int64)
    distinct, counts = np.empty(keys.size, np.int64), np.zeros(keys.size)
    places = new_places(int(np.diff(offsets).max()))
    used = _count(offsets, keys.astype(np.int64, order="C"), places, sizes, distinct, counts)
    values = np.ones(used) if presence else counts[:used]
    if weights is not None:
        values *= np.repeat(np.broadcast_to(weights, sizes.shape), sizes.ravel())
    return to_table(sizes, distinct[:used], values)


def from_dense(counts: Floats) -> pa.Table:
    """Histograms of one round from a graphs x keys array."""
    return to_table(
        np.count_nonzero(counts, axis=1)[:, None], counts.nonzero()[1].copy(), counts[counts != 0]
    )


def to_table(sizes: Ints, keys: Ints, counts: Floats) -> pa.Table:
    """Features from histograms laid end to end, with `sizes` entries in each graph and round."""
    offsets = offsets_of(sizes.sum(axis=1))
    return pa.table(
        {
            "sizes": to_lists(np.arange(len(sizes) + 1) * sizes.shape[1], sizes.ravel()),
            "keys": to_lists(offsets, keys),
            "counts": to_lists(offsets, counts),
        }
    )


def new_places(most_keys: int) -> Ints:
    """An empty hash table for `tally`, with room for `most_keys` in any one histogram."""
    return np.full(2 << most_keys.bit_length(), -1, np.int32)


@jit(allocates=False, inline=True)
def find_bucket(key: np.int64, places: Ints, keys: Ints, first: int) -> int:
    """The entry of `places` that holds the position of `key` in `keys`, or else a free one.

    Positions before `first` count as free, so the table never needs clearing.
    """
    mask = len(places) - 1
    bucket = ((key * _SPREAD) >> 32) & mask
    while places[bucket] >= first and keys[places[bucket]] != key:
        bucket = (bucket + 1) & mask
    return int(bucket)


@jit(allocates=False, inline=True)
def tally(key: np.int64, places: Ints, keys: Ints, counts: Floats, first: int, used: int) -> int:
    """Count `key` in the histogram at `first` to `used` of `keys` and `counts`, and return its new end."""
    bucket = find_bucket(key, places, keys, first)
    if places[bucket] < first:
        places[bucket], keys[used] = used, key
        used += 1
    counts[places[bucket]] += 1
    return used


@jit(allocates=False)
def _count(
    offsets: Ints, keys: Ints, places: Ints, sizes: Ints, distinct: Ints, counts: Floats
) -> int:
    used = 0
    for graph in range(len(sizes)):
        for round_ in range(len(keys)):
            first = used
            for key in keys[round_, offsets[graph] : offsets[graph + 1]]:
                used = tally(key, places, distinct, counts, first, used)
            sizes[graph, round_] = used - first
    return used
