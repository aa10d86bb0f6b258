"""Comparing every histogram of one block with every histogram of another."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_if_any
from graphgram.kernels.histograms.counting import find_bucket, new_places
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of
from graphgram.support.jit import jit

# A key held by more than this share of a block's graphs is cheaper as a dense, vectorised row.
_DENSE_SHARE = 0.15


class Overlap(IntEnum):
    PRODUCT = 0  # The dot product, cosine-normalised.
    MINIMUM = 1  # The sum of minima, cosine-normalised.
    RATIO = 2  # The sum of minima over the sum of maxima.


class _Side(NamedTuple):
    bounds: Ints  # Graphs x (rounds + 1): where each round's entries start and end.
    slots: (
        Ints  # Each entry's key. For a block it is renumbered, and -1 if the other side lacks it.
    )
    counts: Floats
    norms: Floats  # Members x graphs: k_ii for a ratio, else 1 / sqrt(k_ii). 0 for a graph with no features.


class _Postings(NamedTuple):
    """For each key of one side, the graphs that hold it: a dense row if many do, else a list."""

    dense_row: Ints
    dense: Floats
    starts: Ints
    graphs: Ints
    counts: Floats


def similarities(
    a: pa.Table, b: pa.Table, rounds: Sequence[int], overlap: Overlap, device: Device = "cpu"
) -> Floats:
    """A block for each entry of `rounds`, over that many of the histograms' rounds."""
    depths = np.array(rounds)
    keys = from_lists(b["keys"])[1]
    places, distinct, slots = (
        new_places(len(keys)),
        np.empty_like(keys),
        np.empty(len(keys), np.int32),
    )
    _number(keys, places, distinct, True, slots)
    left = right = _side(b, slots, depths, overlap)
    if a is not b:
        keys = from_lists(a["keys"])[1]
        _number(keys, places, distinct, False, slots := np.empty(len(keys), np.int32))
        left = _side(a, slots, depths, overlap)
    if left.counts.dtype != right.counts.dtype:
        left, right = (
            side._replace(counts=side.counts.astype(np.float64)) for side in (left, right)
        )
    out, postings = np.empty((len(depths), len(a), len(b)), np.float32), _index(right)
    ahead = np.empty((0, len(a), len(b)), right.counts.dtype)
    if len(postings.dense) and (gpu := gpu_if_any(device, len(a) * postings.dense.size)):
        left, ahead = _dense_keys_on_gpu(left, postings, depths, overlap, gpu)
    _compare(
        left,
        postings,
        ahead,
        right.norms,
        depths,
        overlap,
        np.empty(len(b), right.counts.dtype),
        out,
    )
    return out


def paired_similarities(
    a: pa.Table, b: pa.Table, rounds: Sequence[int], overlap: Overlap
) -> Floats:
    """The diagonals of those blocks, at a cost in proportion to their length."""
    depths = np.array(rounds)
    left, right = (
        _side(table, from_lists(table["keys"])[1], depths, overlap, narrow=False)
        for table in (a, b)
    )
    out = np.empty((len(depths), len(a)), np.float32)
    places = new_places(
        8 * int((right.bounds[:, -1] - right.bounds[:, 0]).max())
    )  # Roomy, so that probes are rare.
    _compare_pairs(left, right, places, depths, overlap, out)
    return out


def _side(
    table: pa.Table, slots: Ints, depths: Ints, overlap: Overlap, narrow: bool = True
) -> _Side:
    counts = from_lists(table["counts"])[1]
    sizes = from_lists(table["sizes"])[1].reshape(len(table), -1)
    edges = offsets_of(sizes)
    bounds = np.column_stack(
        [edges[:-1].reshape(sizes.shape), edges[sizes.shape[1] :: sizes.shape[1]]]
    )

    by_round = np.zeros(sizes.shape)
    whole = _sum_runs(counts, edges, overlap, by_round.ravel())
    norms = np.ascontiguousarray(np.cumsum(by_round, axis=1).T[depths - 1])
    # No sum exceeds the largest k_ii. If all are small whole numbers, float32 is exact, and twice as quick.
    exact = whole and norms.max() < 2**24
    if overlap != Overlap.RATIO:
        np.power(norms, -0.5, out=norms, where=norms > 0)
    return _Side(
        bounds,
        slots,
        counts.astype(np.float32 if exact else np.float64) if narrow else counts,
        norms,
    )


def _index(side: _Side) -> _Postings:
    size, holders = len(side.bounds), np.bincount(side.slots)
    common = holders > _DENSE_SHARE * size
    starts = offsets_of(np.where(common, 0, holders))
    postings = _Postings(
        dense_row=np.where(common, np.cumsum(common) - 1, -1),
        dense=np.zeros((common.sum(), size), side.counts.dtype),
        starts=starts,
        graphs=np.empty(starts[-1], np.uint32),
        counts=np.empty(starts[-1], side.counts.dtype),
    )
    _post(side, starts.copy(), postings)
    return postings


def _dense_keys_on_gpu(
    left: _Side, postings: _Postings, depths: Ints, overlap: Overlap, gpu: str
) -> tuple[_Side, Floats]:
    """The side without those keys, and what they add in each round."""
    from graphgram.kernels import tensors

    rows = np.where(left.slots >= 0, postings.dense_row[left.slots], -1)
    graphs, rounds = np.divmod(
        np.repeat(np.arange(left.bounds[:, 1:].size), np.diff(left.bounds).ravel()),
        left.bounds.shape[1] - 1,
    )
    ahead = np.zeros((max(depths), len(left.bounds), postings.dense.shape[1]), left.counts.dtype)
    for number, sums in enumerate(ahead):
        if (entries := np.flatnonzero((rows >= 0) & (rounds == number))).size:
            used, columns = np.unique(rows[entries], return_inverse=True)
            counts = np.zeros((len(left.bounds), len(used)))
            counts[graphs[entries], columns] = left.counts[entries]
            operation = tensors.product if overlap == Overlap.PRODUCT else tensors.sums_of_minima
            sums[:] = operation(counts, postings.dense[used], gpu)
    return left._replace(slots=np.where(rows >= 0, np.int32(-1), left.slots)), ahead


@jit(allocates=False)
def _number(keys: Ints, places: Ints, distinct: Ints, add: bool, slots: Ints) -> None:
    """Each key's position in `distinct`. A new key is added there if `add`, and otherwise gets -1."""
    used = 0
    for entry, key in enumerate(keys):
        bucket = find_bucket(key, places, distinct, 0)
        if add and places[bucket] < 0:
            places[bucket], distinct[used] = used, key
            used += 1
        slots[entry] = places[bucket]


@jit(allocates=False)
def _sum_runs(counts: Floats, edges: Ints, overlap: Overlap, out: Floats) -> bool:
    """Each run's overlap with itself. Returns whether every count is a whole number."""
    whole = True
    for run in range(len(out)):
        for count in counts[edges[run] : edges[run + 1]]:
            out[run] += _term(count, count, overlap)
            whole &= count == np.floor(count)
    return whole


@jit(allocates=False)
def _post(side: _Side, cursors: Ints, postings: _Postings) -> None:
    for graph in range(len(side.bounds)):
        for entry in range(side.bounds[graph, 0], side.bounds[graph, -1]):
            slot = side.slots[entry]
            if postings.dense_row[slot] >= 0:
                postings.dense[postings.dense_row[slot], graph] = side.counts[entry]
            else:
                postings.graphs[cursors[slot]], postings.counts[cursors[slot]] = (
                    graph,
                    side.counts[entry],
                )
                cursors[slot] += 1


@jit(allocates=False)
def _compare(
    left: _Side,
    postings: _Postings,
    ahead: Floats,
    norms: Floats,
    depths: Ints,
    overlap: Overlap,
    sums: Floats,
    out: Floats,
) -> None:
    for graph, bounds in enumerate(left.bounds):
        sums[:] = 0
        for depth in range(1, max(depths) + 1):
            for other in range(len(sums) if len(ahead) else 0):
                sums[other] += ahead[depth - 1, graph, other]
            for entry in range(bounds[depth - 1], bounds[depth]):
                if left.slots[entry] >= 0:
                    _add_key(postings, left.slots[entry], left.counts[entry], overlap, sums)
            for member in range(len(depths)):
                if depths[member] == depth:
                    _normalise(
                        sums, left.norms[member, graph], norms[member], overlap, out[member, graph]
                    )


@jit(allocates=False)
def _compare_pairs(
    left: _Side, right: _Side, places: Ints, depths: Ints, overlap: Overlap, out: Floats
) -> None:
    for pair in range(len(left.bounds)):
        first, shared = right.bounds[pair, 0], 0.0
        for entry in range(first, right.bounds[pair, max(depths)]):
            places[find_bucket(right.slots[entry], places, right.slots, first)] = entry
        for depth in range(1, max(depths) + 1):
            for entry in range(left.bounds[pair, depth - 1], left.bounds[pair, depth]):
                match = places[find_bucket(left.slots[entry], places, right.slots, first)]
                if match >= first:
                    shared += _term(left.counts[entry], right.counts[match], overlap)
            for member in range(len(depths)):
                if depths[member] == depth:
                    out[member, pair] = _ratio(
                        shared, left.norms[member, pair], right.norms[member, pair], overlap
                    )


@jit(allocates=False, inline=True)
def _add_key(postings: _Postings, slot: int, count: float, overlap: Overlap, sums: Floats) -> None:
    if postings.dense_row[slot] >= 0:
        others = postings.dense[postings.dense_row[slot]]
        for graph in range(len(sums)):
            sums[graph] += _term(count, others[graph], overlap)
    else:
        for place in range(np.uint64(postings.starts[slot]), np.uint64(postings.starts[slot + 1])):
            sums[postings.graphs[place]] += _term(count, postings.counts[place], overlap)


@jit(allocates=False)
def _term(mine: float, theirs: float, overlap: Overlap) -> float:
    return mine * theirs if overlap == Overlap.PRODUCT else (mine if mine < theirs else theirs)


@jit(allocates=False)
def _normalise(sums: Floats, mine: float, norms: Floats, overlap: Overlap, out: Floats) -> None:
    for graph in range(len(sums)):
        out[graph] = _ratio(sums[graph], mine, norms[graph], overlap)


@jit(allocates=False, inline=True)
def _ratio(shared: float, mine: float, theirs: float, overlap: Overlap) -> float:
    """A graph with no features has similarity 1 to others like it, and 0 to the rest."""
    value = (
        shared / (mine + theirs - shared) if overlap == Overlap.RATIO else shared * (mine * theirs)
    )
    return value if mine + theirs else 1.0
