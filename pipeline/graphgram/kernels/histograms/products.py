"""Comparing every histogram of one block with every histogram of another.

The right side is turned into an inverted index, which gives the graphs that hold each key. Each
graph of the left side then looks up its own keys, so the cost depends only on what is shared.

A depth is a number of rounds. Each member of a kernel has one, and compares that many rounds.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_if_any
from graphgram.kernels.histograms.counting import find_bucket, new_buckets
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of
from graphgram.support.jit import jit

# A key held by more than this share of a block's graphs is cheaper as a dense, vectorised row.
_DENSE_SHARE = 0.15


class Overlap(IntEnum):
    """How two histograms give a similarity."""

    PRODUCT = 0  # The dot product, cosine-normalised.
    MINIMUM = 1  # The sum of minima, cosine-normalised.
    RATIO = 2  # The sum of minima over the sum of maxima.


class _Histograms(NamedTuple):
    """One side of a block, with its histograms' entries end to end."""

    # Graphs x (rounds + 1): where each round's entries start and end.
    bounds: Ints
    # Each entry's key. For a block the keys are numbered from 0, and -1 is one to skip.
    keys: Ints
    counts: Floats
    # Members x graphs: k_ii for a ratio, and otherwise 1 / sqrt(k_ii). An empty histogram has 0.
    norms: Floats


class _InvertedIndex(NamedTuple):
    """For each key of one side, the graphs that hold it: a dense row if many do, else a list."""

    dense_row: Ints  # Each key's row of `dense`, or -1 if it has a list.
    dense: Floats  # Common keys x graphs.
    starts: Ints  # Where each key's list starts in `graphs` and `counts`.
    graphs: Ints
    counts: Floats


def similarities(
    a: pa.Table, b: pa.Table, rounds: Sequence[int], overlap: Overlap, device: Device = "cpu"
) -> Floats:
    """Return a block for each entry of `rounds`, over that many of the histograms' rounds."""
    depths = np.array(rounds)
    left, right = _unpack_block(a, b, depths, overlap)
    index = _invert(right)
    gpu_sums = np.empty((0, len(a), len(b)), right.counts.dtype)
    if len(index.dense):
        gpu = gpu_if_any(device, len(a) * index.dense.size)
        if gpu:
            left, gpu_sums = _sum_dense_keys_on_gpu(left, index, depths, overlap, gpu)
    sums = np.empty(len(b), right.counts.dtype)
    out = np.empty((len(depths), len(a), len(b)), np.float32)
    _compare(left, index, gpu_sums, right.norms, depths, overlap, sums, out)
    return out


def paired_similarities(
    a: pa.Table, b: pa.Table, rounds: Sequence[int], overlap: Overlap
) -> Floats:
    """Return the diagonals of the blocks of `similarities`, at a cost linear in their length."""
    depths = np.array(rounds)
    left = _unpack(a, from_lists(a["keys"])[1], depths, overlap, convert_counts=False)
    right = _unpack(b, from_lists(b["keys"])[1], depths, overlap, convert_counts=False)
    most_keys = int((right.bounds[:, -1] - right.bounds[:, 0]).max())
    buckets = new_buckets(8 * most_keys)  # The spare room makes collisions rare.
    out = np.empty((len(depths), len(a)), np.float32)
    _compare_pairs(left, right, buckets, depths, overlap, out)
    return out


def _unpack_block(
    a: pa.Table, b: pa.Table, depths: Ints, overlap: Overlap
) -> tuple[_Histograms, _Histograms]:
    """Unpack both sides, numbering the keys of `b` from 0. Keys that only `a` has become -1."""
    keys_b = from_lists(b["keys"])[1]
    buckets = new_buckets(len(keys_b))
    distinct = np.empty_like(keys_b)

    def numbered(keys: Ints, add_new: bool) -> Ints:
        numbers = np.empty(len(keys), np.int32)
        _number_keys(keys, buckets, distinct, add_new, numbers)
        return numbers

    right = _unpack(b, numbered(keys_b, add_new=True), depths, overlap)
    if a is b:
        return right, right
    keys_a = from_lists(a["keys"])[1]
    left = _unpack(a, numbered(keys_a, add_new=False), depths, overlap)
    if left.counts.dtype != right.counts.dtype:
        left = left._replace(counts=left.counts.astype(np.float64))
        right = right._replace(counts=right.counts.astype(np.float64))
    return left, right


def _unpack(
    table: pa.Table, keys: Ints, depths: Ints, overlap: Overlap, convert_counts: bool = True
) -> _Histograms:
    """Lay out a table for the compiled loops. `convert_counts` allows float32 where it is exact."""
    counts = from_lists(table["counts"])[1]
    sizes = from_lists(table["sizes"])[1].reshape(len(table), -1)
    round_count = sizes.shape[1]
    offsets = offsets_of(sizes)
    round_starts = offsets[:-1].reshape(sizes.shape)
    graph_ends = offsets[round_count::round_count]
    bounds = np.column_stack([round_starts, graph_ends])

    own_by_round = np.zeros(sizes.shape)
    all_whole = _own_overlaps(counts, offsets, overlap, own_by_round.ravel())
    norms = np.ascontiguousarray(np.cumsum(own_by_round, axis=1).T[depths - 1])
    # No sum exceeds the largest k_ii. So with small whole numbers float32 is exact, and it is twice
    # as quick.
    fits_float32 = all_whole and norms.max() < 2**24
    if convert_counts:
        counts = counts.astype(np.float32 if fits_float32 else np.float64)
    if overlap != Overlap.RATIO:
        np.power(norms, -0.5, out=norms, where=norms > 0)
    return _Histograms(bounds, keys, counts, norms)


def _invert(side: _Histograms) -> _InvertedIndex:
    graph_count = len(side.bounds)
    holders = np.bincount(side.keys)
    is_common = holders > _DENSE_SHARE * graph_count
    starts = offsets_of(np.where(is_common, 0, holders))
    index = _InvertedIndex(
        dense_row=np.where(is_common, np.cumsum(is_common) - 1, -1),
        dense=np.zeros((is_common.sum(), graph_count), side.counts.dtype),
        starts=starts,
        graphs=np.empty(starts[-1], np.uint32),
        counts=np.empty(starts[-1], side.counts.dtype),
    )
    _fill_index(side, starts.copy(), index)
    return index


def _sum_dense_keys_on_gpu(
    left: _Histograms, index: _InvertedIndex, depths: Ints, overlap: Overlap, gpu: str
) -> tuple[_Histograms, Floats]:
    """Return `left` without the keys that have dense rows, and what they add in each round."""
    from graphgram.kernels import tensors

    operation = tensors.product if overlap == Overlap.PRODUCT else tensors.sums_of_minima
    graph_count = len(left.bounds)
    round_count = left.bounds.shape[1] - 1
    # These give each entry's dense row, its graph and its round.
    rows = np.where(left.keys >= 0, index.dense_row[left.keys], -1)
    runs = np.repeat(np.arange(graph_count * round_count), np.diff(left.bounds).ravel())
    graphs, rounds = np.divmod(runs, round_count)

    sums = np.zeros((max(depths), graph_count, index.dense.shape[1]), left.counts.dtype)
    for round_ in range(len(sums)):
        entries = np.flatnonzero((rows >= 0) & (rounds == round_))
        if entries.size:
            used_rows, columns = np.unique(rows[entries], return_inverse=True)
            counts = np.zeros((graph_count, len(used_rows)))
            counts[graphs[entries], columns] = left.counts[entries]
            sums[round_] = operation(counts, index.dense[used_rows], gpu)
    remaining_keys = np.where(rows >= 0, np.int32(-1), left.keys)
    return left._replace(keys=remaining_keys), sums


@jit(allocates=False)
def _number_keys(keys: Ints, buckets: Ints, distinct: Ints, add_new: bool, numbers: Ints) -> None:
    """Set `numbers` to each key's position in `distinct`.

    A key that is not there is added if `add_new`, and otherwise gets -1.
    """
    used = 0
    for entry, key in enumerate(keys):
        bucket = find_bucket(key, buckets, distinct, 0)
        if add_new and buckets[bucket] < 0:
            buckets[bucket] = used
            distinct[used] = key
            used += 1
        numbers[entry] = buckets[bucket]


@jit(allocates=False)
def _own_overlaps(counts: Floats, offsets: Ints, overlap: Overlap, out: Floats) -> bool:
    """Add each run's overlap with itself to `out`, and return whether every count is whole."""
    all_whole = True
    for run in range(len(out)):
        for count in counts[offsets[run] : offsets[run + 1]]:
            out[run] += _overlap_of(count, count, overlap)
            all_whole &= count == np.floor(count)
    return all_whole


@jit(allocates=False)
def _fill_index(side: _Histograms, cursors: Ints, index: _InvertedIndex) -> None:
    """Put each entry in its key's dense row, or at its key's cursor in the lists."""
    for graph in range(len(side.bounds)):
        for entry in range(side.bounds[graph, 0], side.bounds[graph, -1]):
            key = side.keys[entry]
            count = side.counts[entry]
            if index.dense_row[key] >= 0:
                index.dense[index.dense_row[key], graph] = count
            else:
                index.graphs[cursors[key]] = graph
                index.counts[cursors[key]] = count
                cursors[key] += 1


@jit(allocates=False)
def _compare(
    left: _Histograms,
    index: _InvertedIndex,
    gpu_sums: Floats,
    right_norms: Floats,
    depths: Ints,
    overlap: Overlap,
    sums: Floats,
    out: Floats,
) -> None:
    """Fill `out`, which is members x left graphs x right graphs, a row at a time.

    `sums` holds one graph's overlap with the whole right side. It grows round by round, and each
    member reads it on reaching its own depth. `gpu_sums` is empty unless a GPU took the dense keys.
    """
    for graph, bounds in enumerate(left.bounds):
        sums[:] = 0
        for depth in range(1, max(depths) + 1):
            if len(gpu_sums):
                for other in range(len(sums)):
                    sums[other] += gpu_sums[depth - 1, graph, other]
            for entry in range(bounds[depth - 1], bounds[depth]):
                if left.keys[entry] >= 0:
                    _add_key(index, left.keys[entry], left.counts[entry], overlap, sums)
            for member in range(len(depths)):
                if depths[member] == depth:
                    norm = left.norms[member, graph]
                    _normalise_row(sums, norm, right_norms[member], overlap, out[member, graph])


@jit(allocates=False)
def _compare_pairs(
    left: _Histograms,
    right: _Histograms,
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
                    shared += _overlap_of(left.counts[entry], right.counts[match], overlap)
            for member in range(len(depths)):
                if depths[member] == depth:
                    norm_a, norm_b = left.norms[member, pair], right.norms[member, pair]
                    out[member, pair] = _normalised(shared, norm_a, norm_b, overlap)


@jit(allocates=False, inline=True)
def _add_key(index: _InvertedIndex, key: int, count: float, overlap: Overlap, sums: Floats) -> None:
    """Add one key's overlap to the sum of every graph in the index that holds it."""
    if index.dense_row[key] >= 0:
        others = index.dense[index.dense_row[key]]
        for graph in range(len(sums)):
            sums[graph] += _overlap_of(count, others[graph], overlap)
    else:
        # Unsigned indices spare numba its check for negative ones.
        for entry in range(np.uint64(index.starts[key]), np.uint64(index.starts[key + 1])):
            sums[index.graphs[entry]] += _overlap_of(count, index.counts[entry], overlap)


@jit(allocates=False)
def _overlap_of(a: float, b: float, overlap: Overlap) -> float:
    """Return the product or the minimum of two counts."""
    if overlap == Overlap.PRODUCT:
        return a * b
    return a if a < b else b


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
