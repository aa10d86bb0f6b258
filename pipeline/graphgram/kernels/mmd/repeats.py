"""Sums of Gaussians by way of the distinct node vectors, of which labelled graphs have few.

With C counting the distinct vectors V in each graph, a block is C k(V, V') C'^T. It is computed in
three steps, each with an array of its own:

1. The table is k(V, V') for a panel of V.
2. The halfway sums are k(V, V') C'^T: each distinct vector of `a` summed over each run of `b`.
3. The result sums those over each graph of `a`.
"""

from collections.abc import Iterator
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.mmd.gaussians import MOST_ROWS, Panel, fill_distances, fill_panel, gaussian
from graphgram.kernels.mmd.runs import Runs
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.kernels.simd import (
    LANES,
    aligned_zeros,
    cast,
    do_not_unroll,
    load,
    prefetch,
    store,
    transpose,
)
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

_MOST_BYTES = 128 << 20  # Neither the table nor the halfway sums may take more.
_HALF = 1 << 16
_MOST_HALVES = 1 << 15  # An int32 can sum this many numbers below _HALF.
_BYTES_PER_ROW = 4 * LANES
# This is the measured cost of adding up one entry of one plane, where a pair of nodes costs 1.
_GATHER_COST = 0.12


class Repeats(NamedTuple):
    """Which of some graphs' nodes have equal vectors."""

    clouds: Clouds
    examples: Ints  # For each distinct vector, a node that has it.
    vector_of_node: Ints  # For each node, its vector's position in `examples`.

    @classmethod
    def of(cls, clouds: Clouds) -> "Repeats":
        return cls(clouds, *_number_distinct(clouds.hashes))


def _number_distinct(hashes: Array) -> tuple[Ints, Ints]:
    """Return a position of each distinct hash, and the number of the hash at every position.

    They are numbered as they first appear, so that rare vectors are later read in order.
    """
    encoded = pa.array(hashes).dictionary_encode()
    numbers = encoded.indices.to_numpy().astype(np.uint32)
    examples = np.empty(len(encoded.dictionary), np.int64)
    examples[numbers] = np.arange(len(numbers))
    return examples, numbers


def is_quicker(a: Repeats, b: Repeats, planes: int) -> bool:
    """Return whether this route fits in memory and beats going through every pair of nodes."""
    if _BYTES_PER_ROW * planes * max(len(a.examples), len(b.examples)) > _MOST_BYTES:
        return False
    nodes_a, nodes_b = len(a.vector_of_node), len(b.vector_of_node)
    gathered = nodes_b * len(a.examples) + len(b.clouds.offsets) * nodes_a
    cost = len(a.examples) * len(b.examples) + planes * _GATHER_COST * gathered
    direct_cost = nodes_a * nodes_b / (2 if a is b else 1)
    return cost < direct_cost


def sum_gaussians(
    a: Repeats, b: Repeats, runs: Runs, rates: Floats, planes: int
) -> Iterator[Floats]:
    """Yield for each group of b's runs the sums in fixed point, as planes x graphs of `a` x runs.

    If `a is b`, a graph's sums with later graphs are left incomplete.
    """
    # The runs are taken in equal parts, each of as many groups as the halfway sums can hold.
    padded_count = ceil(len(a.examples) / LANES) * LANES
    group_count = ceil(len(runs.graphs) / LANES)
    fitting = max(1, _MOST_BYTES // (_BYTES_PER_ROW * planes * padded_count))
    groups_per_part = ceil(group_count / ceil(group_count / fitting))
    halfway = aligned_zeros(groups_per_part, planes, padded_count, dtype=np.int32)
    out = aligned_zeros(planes, len(a.clouds.offsets) - 1)
    for part in runs.split(groups_per_part * LANES):
        _fill_halfway(a, b, part, rates, halfway)
        for group in _interruptible(ceil(len(part.graphs) / LANES), planes * len(a.vector_of_node)):
            first = part.graphs[group * LANES] if a is b else 0
            out[:, :first] = 0  # `by_graph` would keep doubling old sums, until they overflowed.
            _sum_graphs(halfway[group], a.vector_of_node, a.clouds.offsets, first, out)
            yield out


def _fill_halfway(a: Repeats, b: Repeats, runs: Runs, rates: Floats, halfway: Ints) -> None:
    """Fill `halfway`, which is groups x planes x vectors of `a` x runs, for some runs of `b`."""
    first, stop = runs.offsets[[0, -1]]
    examples, rows = _number_distinct(b.clouds.hashes[first:stop])
    vectors, offsets = b.clouds.vectors.take(first + examples), runs.offsets - first

    panel = Panel.for_vectors(a.clouds.vectors)
    table = aligned_zeros(halfway.shape[1], len(examples), dtype=np.int32)
    square = aligned_zeros(LANES, dtype=np.int32)
    steps_per_panel = LANES * len(examples) + len(table) * len(rows)
    for number in _interruptible(ceil(len(a.examples) / LANES), steps_per_panel):
        start = number * LANES
        fill_panel(panel, a.clouds.vectors, a.examples[start : start + LANES])
        _fill_table(vectors, panel, rates, table)
        _sum_runs(table, rows, offsets, square, halfway, start)


def _interruptible(count: int, steps_each: int) -> Iterator[int]:
    """Count up to `count`, and let Ctrl-C stop that in any thread."""
    for span in short_spans(np.arange(count + 1) * steps_each):
        yield from range(span.start, span.stop)


@jit(allocates=False)
def _fill_table(vectors: Vectors, panel: Panel, rates: Floats, table: Ints) -> None:
    """Set `table`, which is planes x vectors x lanes, to the Gaussians with the panel."""
    for start in range(0, len(vectors.dense), MOST_ROWS):
        stop = min(start + MOST_ROWS, len(vectors.dense))
        fill_distances(vectors, start, stop, panel)
        for index, rate in enumerate(rates):
            # Where there is only one plane, each bandwidth after the first is added to it.
            plane = table[min(index, len(table) - 1)]
            for row in range(start, stop):
                values = gaussian(load(panel.distances, row - start), rate)
                store(plane, row, values if index < len(table) else values + load(plane, row))


@jit(allocates=False)
def _sum_runs(table: Ints, rows: Ints, runs: Ints, square: Ints, halfway: Ints, first: int) -> None:
    """Sum the table's `rows` over each run, into the rows of `halfway` from `first` on.

    A group's sums fill `square`, which is then transposed. That makes the runs the lanes, so that
    the next step too adds whole rows.
    """
    for plane in range(len(table)):
        for group in range((len(runs) - 2) // LANES + 1):
            for member in range(min(LANES, len(runs) - 1 - group * LANES)):
                run = group * LANES + member
                part = cast(0, np.int32)
                for node in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
                    part = part + load(table[plane], rows[node])
                store(square, member, part)
            transpose(square, halfway[group, plane], first)


@jit(allocates=False)
def _sum_graphs(halfway: Ints, rows: Ints, offsets: Ints, first: int, out: Floats) -> None:
    """Set `out`, for each graph from `first` on, to the sum of its nodes' `rows` of `halfway`."""
    for plane in range(len(out)):
        # Memory delivers rows far more quickly in order than as the nodes ask for them.
        for row in range(halfway.shape[1]):
            prefetch(halfway[plane], row)
        for graph in range(first, len(offsets) - 1):
            sums = cast(0, np.float64)
            for start in range(offsets[graph], offsets[graph + 1], _MOST_HALVES):
                stop = min(start + _MOST_HALVES, offsets[graph + 1])
                sums = sums + _sum_in_halves(halfway[plane], rows[start:stop])
            store(out[plane], graph, sums)


@jit(allocates=False, inline=True)
def _sum_in_halves(terms: Ints, rows: Ints) -> Any:
    """Return the sum of some rows in float64, which is quicker than converting each of them.

    The upper 16 bits are summed apart. The plain sum overflows, but still gives the lower bits'.
    """
    upper = plain = cast(0, np.int32)
    for place in range(len(rows)):
        do_not_unroll()
        row = load(terms, rows[place])
        upper, plain = upper + (row >> 16), plain + row
    return cast(upper, np.float64) * _HALF + cast(plain - upper * _HALF, np.float64)
