"""Building histograms, and the hash table that compiled loops use to match their keys."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Array, Floats, Ints, from_lists, offsets_of, owners, to_lists
from graphgram.support.jit import jit

_SPREAD = 0x2545F4914F6CDD1D  # An odd multiplier, so that keys such as plain labels scatter too.


def count_keys(
    offsets: Ints, keys: Array, weights: Floats | None = None, *, count_once: bool = False
) -> pa.Table:
    """Return each graph's histogram of `keys`, which is an array of rounds x items.

    Graph g owns the items from offsets[g] to offsets[g + 1]. No key may appear in two rounds. With
    `count_once` every count is 1. `weights`, broadcast to graphs x rounds, multiply the counts.
    """
    sizes = np.zeros((len(offsets) - 1, len(keys)), np.int64)
    distinct = np.empty(keys.size, np.int64)
    counts = np.zeros(keys.size)
    buckets = new_buckets(int(np.diff(offsets).max()))
    used = _count(offsets, keys.astype(np.int64, order="C"), buckets, sizes, distinct, counts)
    values = np.ones(used) if count_once else counts[:used]
    if weights is not None:
        values *= np.repeat(np.broadcast_to(weights, sizes.shape), sizes.ravel())
    return to_table(sizes, distinct[:used], values)


def from_dense(counts: Floats) -> pa.Table:
    """Return histograms of one round from an array of graphs x keys."""
    sizes = np.count_nonzero(counts, axis=1)[:, None]
    _, keys = counts.nonzero()
    return to_table(sizes, keys.copy(), counts[counts != 0])


def from_each(histograms: Iterable[tuple[Ints, Floats]]) -> pa.Table:
    """Return histograms of one round from each graph's keys and counts."""
    keys, counts = zip(*histograms, strict=True)
    sizes = np.array([[len(some)] for some in keys])
    return to_table(sizes, np.concatenate(keys), np.concatenate(counts))


def divided_by(reduction: np.ufunc, table: pa.Table) -> pa.Table:
    """Divide each graph's counts by their sum, given `np.add`, or their largest, `np.maximum`."""
    offsets, counts = from_lists(table["counts"])
    graphs = owners(offsets)
    divisors = np.zeros(len(table))
    reduction.at(divisors, graphs, counts)
    return table.drop_columns("counts").append_column(
        "counts", to_lists(offsets, counts / divisors[graphs])
    )


def to_table(sizes: Ints, keys: Ints, counts: Floats) -> pa.Table:
    """Return histograms that lie end to end as a table of features.

    `sizes`, as graphs x rounds, says how many of the keys and counts belong to each.
    """
    offsets = offsets_of(sizes.sum(axis=1))
    return pa.table(
        {
            "sizes": to_lists(np.arange(len(sizes) + 1) * sizes.shape[1], sizes.ravel()),
            "keys": to_lists(offsets, keys),
            "counts": to_lists(offsets, counts),
        }
    )


def new_buckets(most_keys: int) -> Ints:
    """Return an empty hash table with room for `most_keys` in any one histogram.

    A bucket holds the position of a key in a separate array of keys, or -1.
    """
    return np.full(2 << most_keys.bit_length(), -1, np.int32)


@jit(allocates=False, inline=True)
def find_bucket(key: np.int64, buckets: Ints, keys: Ints, first: int) -> int:
    """Return the bucket that holds the position of `key` in `keys`, or else a free one.

    A position before `first` belongs to an earlier histogram. Its bucket counts as free, so the
    table never needs clearing.
    """
    mask = len(buckets) - 1
    bucket = ((key * _SPREAD) >> 32) & mask
    while buckets[bucket] >= first and keys[buckets[bucket]] != key:
        bucket = (bucket + 1) & mask
    return int(bucket)


@jit(allocates=False, inline=True)
def tally(key: np.int64, buckets: Ints, keys: Ints, counts: Floats, first: int, used: int) -> int:
    """Count `key` in the histogram that runs from `first` to `used`, and return its new end."""
    bucket = find_bucket(key, buckets, keys, first)
    if buckets[bucket] < first:
        buckets[bucket] = used
        keys[used] = key
        used += 1
    counts[buckets[bucket]] += 1
    return used


@jit(allocates=False)
def _count(
    offsets: Ints, keys: Ints, buckets: Ints, sizes: Ints, distinct: Ints, counts: Floats
) -> int:
    """Fill `sizes`, `distinct` and `counts`, and return how many entries were used."""
    used = 0
    for graph in range(len(sizes)):
        for round_ in range(len(keys)):
            first = used
            for key in keys[round_, offsets[graph] : offsets[graph + 1]]:
                used = tally(key, buckets, distinct, counts, first, used)
            sizes[graph, round_] = used - first
    return used
