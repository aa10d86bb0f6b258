"""Sparse histograms over 64-bit keys, and their dot products and intersections.

A histogram is cut into rounds, such as Weisfeiler-Lehman's, and compared over its first few.
Keys are matched within a block, so there is no vocabulary for the collection.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.arrays import Array, Floats, Ints, from_lists, offsets_of, to_lists
from graphgram.jit import jit

# A key held by more than this share of a block's graphs is cheaper as a dense, vectorised row.
_DENSE_SHARE = 0.08


class Histograms(NamedTuple):
    bounds: Ints  # graphs x (rounds + 1): where each round's entries start and end
    keys: Array
    counts: Floats


class _Postings(NamedTuple):
    """For each key of one side, the graphs that hold it: a dense row if many do, else a list."""

    dense_row: Ints
    dense: Floats
    starts: Ints
    graphs: Ints
    counts: Floats


def count_keys(offsets: Ints, keys: Array) -> pa.Table:
    """Histograms from `keys`, rounds x items, of which graph g owns items offsets[g] to offsets[g + 1].

    Keys are well-mixed hashes, and none may appear in two rounds.
    """
    sizes = np.zeros((len(offsets) - 1, len(keys)), np.int64)
    distinct, counts = np.empty(keys.size, np.int64), np.zeros(keys.size)
    places = np.full(2 << int(np.diff(offsets).max()).bit_length(), -1)
    used = _count(offsets, np.ascontiguousarray(keys).view(np.int64), places, sizes, distinct, counts)
    return to_table(sizes, distinct[:used], counts[:used])


def to_table(sizes: Ints, keys: Array, counts: Floats) -> pa.Table:
    """Features from histograms laid end to end, with `sizes` entries in each graph and round."""
    offsets = offsets_of(sizes.sum(axis=1))
    return pa.table(
        {
            "sizes": to_lists(np.arange(len(sizes) + 1) * sizes.shape[1], sizes.ravel()),
            "keys": to_lists(offsets, keys),
            "counts": to_lists(offsets, counts),
        }
    )


def similarities(a: pa.Table, b: pa.Table, rounds: Sequence[int], *, intersect: bool = False) -> Floats:
    """Cosine-normalised dot products, or sums of minima, over the first `rounds[m]` rounds."""
    left, right = _from_table(a), _from_table(b)
    # Arrow's hash join numbers the keys; those that the right side lacks get -1.
    numbered = pa.array(right.keys).dictionary_encode()
    slots = numbered.indices if a is b else pc.index_in(left.keys, numbered.dictionary).fill_null(-1)
    postings = _index(right, numbered.indices.to_numpy())

    depths = np.array(rounds)
    scales_left, scales_right = (_scales(side, depths, intersect) for side in (left, right))
    out = np.empty((len(depths), a.num_rows, b.num_rows), np.float32)
    _compare(
        left,
        slots.to_numpy(),
        postings,
        depths,
        intersect,
        scales_left,
        scales_right,
        np.empty(b.num_rows),
        out,
    )
    return out


def _from_table(table: pa.Table) -> Histograms:
    offsets, keys = from_lists(table["keys"])
    sizes = from_lists(table["sizes"])[1].reshape(table.num_rows, -1)
    bounds = offsets[:-1, None] + np.pad(np.cumsum(sizes, axis=1), ((0, 0), (1, 0)))
    return Histograms(bounds, keys, from_lists(table["counts"])[1])


def _scales(side: Histograms, depths: Ints, intersect: bool) -> Floats:
    """1 / sqrt(k_ii) for each depth and graph, or 0 for a graph with no features."""
    terms = np.append(side.counts if intersect else side.counts**2, 0)
    by_round = np.add.reduceat(terms, side.bounds[:, :-1].ravel()).reshape(len(side.bounds), -1)
    own = np.cumsum(by_round * (np.diff(side.bounds) > 0), axis=1).T[depths - 1]
    return np.divide(1, np.sqrt(own), out=np.zeros(own.shape), where=own > 0)


def _index(side: Histograms, slots: Ints) -> _Postings:
    size, holders = len(side.bounds), np.bincount(slots)
    common = holders > _DENSE_SHARE * size
    starts = offsets_of(np.where(common, 0, holders))
    postings = _Postings(
        dense_row=np.where(common, np.cumsum(common) - 1, -1),
        dense=np.zeros((common.sum(), size)),
        starts=starts,
        graphs=np.empty(starts[-1], np.uint32),
        counts=np.empty(starts[-1]),
    )
    _post(side, slots, starts.copy(), postings)
    return postings


@jit(allocates=False)
def _count(offsets: Ints, keys: Ints, places: Ints, sizes: Ints, distinct: Ints, counts: Floats) -> int:
    """`places` is a hash table of positions in `distinct`, where those before `first` count as free."""
    used, mask = 0, len(places) - 1
    for graph in range(len(sizes)):
        for round_ in range(len(keys)):
            first = used
            for key in keys[round_, offsets[graph] : offsets[graph + 1]]:
                bucket = key & mask
                while places[bucket] >= first and distinct[places[bucket]] != key:
                    bucket = (bucket + 1) & mask
                if places[bucket] < first:
                    places[bucket], distinct[used] = used, key
                    used += 1
                counts[places[bucket]] += 1
            sizes[graph, round_] = used - first
    return used


@jit(allocates=False)
def _post(side: Histograms, slots: Ints, cursors: Ints, postings: _Postings) -> None:
    for graph in range(len(side.bounds)):
        for entry in range(side.bounds[graph, 0], side.bounds[graph, -1]):
            slot = slots[entry]
            if postings.dense_row[slot] >= 0:
                postings.dense[postings.dense_row[slot], graph] = side.counts[entry]
            else:
                postings.graphs[cursors[slot]], postings.counts[cursors[slot]] = graph, side.counts[entry]
                cursors[slot] += 1


@jit(allocates=False)
def _compare(
    left: Histograms,
    slots: Ints,
    postings: _Postings,
    depths: Ints,
    intersect: bool,
    scales_left: Floats,
    scales_right: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    for graph, bounds in enumerate(left.bounds):
        sums[:] = 0
        for depth in range(1, max(depths) + 1):
            for entry in range(bounds[depth - 1], bounds[depth]):
                if slots[entry] >= 0:
                    _add_key(postings, slots[entry], left.counts[entry], intersect, sums)
            for member in range(len(depths)):
                if depths[member] == depth:
                    _normalise(sums, scales_left[member, graph], scales_right[member], out[member, graph])


@jit(allocates=False, inline=True)
def _add_key(postings: _Postings, slot: int, count: float, intersect: bool, sums: Floats) -> None:
    if postings.dense_row[slot] >= 0:
        others = postings.dense[postings.dense_row[slot]]
        for graph in range(len(sums)):
            sums[graph] += _overlap(count, others[graph], intersect)
    else:
        for place in range(postings.starts[slot], postings.starts[slot + 1]):
            sums[postings.graphs[place]] += _overlap(count, postings.counts[place], intersect)


@jit(allocates=False)
def _overlap(mine: float, theirs: float, intersect: bool) -> float:
    return (mine if mine < theirs else theirs) if intersect else mine * theirs


@jit(allocates=False)
def _normalise(sums: Floats, scale: float, scales: Floats, out: Floats) -> None:
    """A graph with no features has similarity 1 to others like it, and 0 to the rest."""
    for graph in range(len(sums)):
        out[graph] = sums[graph] * (scale * scales[graph]) if scale + scales[graph] else 1.0
