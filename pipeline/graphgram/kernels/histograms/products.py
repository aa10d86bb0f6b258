"""Comparing every histogram of one block with every histogram of another, on the CPU.

The right side is turned into an inverted index, which gives the graphs that hold each key that the
left side has too. Each graph of the left side then looks up its own keys, so the cost depends only
on what is shared.

A depth is a number of rounds. Each member of a kernel has one, and compares that many rounds.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_if_any
from graphgram.kernels.histograms.counting import find_bucket, new_buckets
from graphgram.kernels.histograms.layout import Histograms, Overlap, overlap_of, unpack
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of
from graphgram.support.jit import jit

# A key held by more than this share of a block's graphs is cheaper as a dense, vectorised row.
_DENSE_SHARE = 0.15
# The table of keys starts with room for between so many. Its spare room makes a miss quick.
_FEWEST_KEYS, _MOST_KEYS_AT_FIRST = 1 << 12, 1 << 17


class _InvertedIndex(NamedTuple):
    """For each key of one side, the graphs that hold it: a dense row if many do, else a list."""

    numbers: Ints  # The number here of each key of the other side, or -1 if no graph holds it.
    dense_row: Ints  # Each key's row of `dense`, or -1 if it has a list.
    dense: Floats  # Common keys x graphs.
    starts: Ints  # Where each key's list starts in `graphs` and `counts`.
    graphs: Ints
    counts: Floats


class HeldHistograms:
    """The left side of many blocks, whose keys are numbered once."""

    def __init__(
        self, table: pa.Table, rounds: Sequence[int], overlap: Overlap, normalize: bool = True
    ) -> None:
        self._depths = np.array(rounds)
        self._overlap = overlap
        self._normalize = normalize
        side = unpack(table, self._depths, overlap, normalize)
        numbers = np.empty(len(side.keys), np.uint32)
        room = int(np.clip(len(numbers), _FEWEST_KEYS, _MOST_KEYS_AT_FIRST))
        used = -1
        while used < 0:
            self._buckets = new_buckets(room - 1)
            distinct = np.empty(room, np.int64)
            used = _number_keys(side.keys, self._buckets, distinct, numbers)
            room *= 4
        self._distinct = distinct[:used]
        self._side = side._replace(keys=numbers)

    def against(self, others: pa.Table) -> Callable[[Ints], Floats]:
        """Return a function from some held rows to their blocks, as members x rows x `others`."""
        left, depths, overlap = self._side, self._depths, self._overlap
        right = unpack(others, depths, overlap, self._normalize)
        precision = np.float32 if left.fits_float32 and right.fits_float32 else np.float64
        index = self._invert(right, precision)

        def blocks(rows: Ints) -> Floats:
            sums = np.empty(len(others), index.dense.dtype)
            out = np.empty((len(depths), len(rows), len(others)), np.float32)
            _compare(left, rows.astype(np.int64), index, right.norms, depths, overlap, sums, out)
            return out

        return blocks

    def _invert(self, side: Histograms, precision: type[np.floating]) -> _InvertedIndex:
        graph_count = len(side.bounds)
        numbers = np.full(len(self._distinct), -1, np.int32)
        keys = np.empty(len(side.keys), np.int32)
        holders = np.zeros(min(len(numbers), len(keys)), np.int64)
        shared = _number_shared(side.keys, self._buckets, self._distinct, numbers, keys, holders)
        is_common = holders[:shared] > _DENSE_SHARE * graph_count
        starts = offsets_of(np.where(is_common, 0, holders[:shared]))
        index = _InvertedIndex(
            numbers=numbers,
            dense_row=np.where(is_common, np.cumsum(is_common) - 1, -1),
            dense=np.zeros((is_common.sum(), graph_count), precision),
            starts=starts,
            graphs=np.empty(starts[-1], np.uint32),
            counts=np.empty(starts[-1], precision),
        )
        _fill_index(side._replace(keys=keys), starts.copy(), index)
        return index


def similarities(
    a: pa.Table,
    b: pa.Table,
    rounds: Sequence[int],
    overlap: Overlap,
    device: Device = "cpu",
    normalize: bool = True,
) -> Floats:
    """Return a block for each entry of `rounds`, over that many of the histograms' rounds."""
    gpu = gpu_if_any(device, len(from_lists(a["keys"])[1]) * len(b))
    if gpu:
        from graphgram.kernels.histograms.gpu import DeviceHistograms
        from graphgram.kernels.tensors import whole_blocks

        return whole_blocks(
            lambda rows: DeviceHistograms(rows, rounds, overlap, gpu, normalize), a, b
        )
    return HeldHistograms(a, rounds, overlap, normalize).against(b)(np.arange(len(a)))


def paired_similarities(
    a: pa.Table, b: pa.Table, rounds: Sequence[int], overlap: Overlap, normalize: bool
) -> Floats:
    """Return the diagonals of the blocks of `similarities`, at a cost linear in their length."""
    depths = np.array(rounds)
    left, right = (unpack(side, depths, overlap, normalize) for side in (a, b))
    most_keys = int((right.bounds[:, -1] - right.bounds[:, 0]).max())
    buckets = new_buckets(8 * most_keys)  # The spare room makes collisions rare.
    out = np.empty((len(depths), len(a)), np.float32)
    _compare_pairs(left, right, buckets, depths, overlap, out)
    return out


@jit(allocates=False)
def _number_keys(keys: Ints, buckets: Ints, distinct: Ints, numbers: Ints) -> int:
    """Fill `distinct`, and set `numbers` to each key's position in it.

    Return how many keys are distinct, or -1 if there is no room for them.
    """
    used = 0
    for entry, key in enumerate(keys):
        bucket = find_bucket(key, buckets, distinct, 0)
        if buckets[bucket] < 0:
            if used == len(distinct):
                return -1
            buckets[bucket] = used
            distinct[used] = key
            used += 1
        numbers[entry] = buckets[bucket]
    return used


@jit(allocates=False)
def _number_shared(
    keys: Ints, buckets: Ints, distinct: Ints, by_distinct: Ints, by_entry: Ints, holders: Ints
) -> int:
    """Number the keys that are in `distinct` too, count their holders, and return how many.

    The others get -1.
    """
    shared = 0
    for entry, key in enumerate(keys):
        position = buckets[find_bucket(key, buckets, distinct, 0)]
        by_entry[entry] = -1
        if position >= 0:
            if by_distinct[position] < 0:
                by_distinct[position] = shared
                shared += 1
            by_entry[entry] = by_distinct[position]
            holders[by_distinct[position]] += 1
    return shared


@jit(allocates=False)
def _fill_index(side: Histograms, cursors: Ints, index: _InvertedIndex) -> None:
    """Put each entry in its key's dense row, or at its key's cursor in the lists."""
    for graph in range(len(side.bounds)):
        for entry in range(side.bounds[graph, 0], side.bounds[graph, -1]):
            key = side.keys[entry]
            if key < 0:
                continue
            count = side.counts[entry]
            if index.dense_row[key] >= 0:
                index.dense[index.dense_row[key], graph] = count
            else:
                index.graphs[cursors[key]] = graph
                index.counts[cursors[key]] = count
                cursors[key] += 1


@jit(allocates=False)
def _compare(
    left: Histograms,
    rows: Ints,
    index: _InvertedIndex,
    right_norms: Floats,
    depths: Ints,
    overlap: Overlap,
    sums: Floats,
    out: Floats,
) -> None:
    """Fill `out`, which is members x `rows` x right graphs, a row at a time.

    `sums` holds one graph's overlap with the whole right side. It grows round by round, and each
    member reads it on reaching its own depth.
    """
    for row, graph in enumerate(rows):
        bounds = left.bounds[graph]
        sums[:] = 0
        for depth in range(1, max(depths) + 1):
            for entry in range(np.uint64(bounds[depth - 1]), np.uint64(bounds[depth])):
                key = index.numbers[left.keys[entry]]
                if key >= 0:
                    count = sums.dtype.type(left.counts[entry])
                    _add_key(index, np.uint32(key), count, overlap, sums)
            for member in range(len(depths)):
                if depths[member] == depth:
                    norm = left.norms[member, graph]
                    _normalise_row(sums, norm, right_norms[member], overlap, out[member, row])


@jit(allocates=False)
def _compare_pairs(
    left: Histograms,
    right: Histograms,
    buckets: Ints,
    depths: Ints,
    overlap: Overlap,
    out: Floats,
) -> None:
    """Fill `out`, which is members x pairs, by hashing each right graph's keys in turn."""
    for pair in range(len(left.bounds)):
        first = right.bounds[pair, 0]
        for entry in range(first, right.bounds[pair, max(depths)]):
            buckets[find_bucket(right.keys[entry], buckets, right.keys, first)] = entry
        shared = 0.0
        for depth in range(1, max(depths) + 1):
            for entry in range(left.bounds[pair, depth - 1], left.bounds[pair, depth]):
                match = buckets[find_bucket(left.keys[entry], buckets, right.keys, first)]
                if match >= first:
                    shared += overlap_of(left.counts[entry], right.counts[match], overlap)
            for member in range(len(depths)):
                if depths[member] == depth:
                    norm_a, norm_b = left.norms[member, pair], right.norms[member, pair]
                    out[member, pair] = _normalised(shared, norm_a, norm_b, overlap)


@jit(allocates=False, inline=True)
def _add_key(index: _InvertedIndex, key: Any, count: Any, overlap: Overlap, sums: Floats) -> None:
    """Add one key's overlap to the sum of every graph in the index that holds it."""
    if index.dense_row[key] >= 0:
        others = index.dense[index.dense_row[key]]
        for graph in range(len(sums)):
            sums[graph] += overlap_of(count, others[graph], overlap)
    else:
        # Unsigned indices spare numba its check for negative ones.
        for entry in range(np.uint64(index.starts[key]), np.uint64(index.starts[key + 1])):
            sums[index.graphs[entry]] += overlap_of(count, index.counts[entry], overlap)


@jit(allocates=False)
def _normalise_row(sums: Floats, norm: float, norms: Floats, overlap: Overlap, out: Floats) -> None:
    for graph in range(len(sums)):
        out[graph] = _normalised(sums[graph], norm, norms[graph], overlap)


@jit(allocates=False, inline=True)
def _normalised(shared: float, norm_a: float, norm_b: float, overlap: Overlap) -> float:
    """Return the similarity of two graphs from their overlap and their norms.

    A graph with no features has similarity 1 to others like it, and 0 to the rest.
    """
    if overlap == Overlap.RATIO:
        value = shared / (norm_a + norm_b - shared)
    else:
        value = shared * (norm_a * norm_b)
    return value if norm_a + norm_b else 1.0
