"""Sums of Gaussians by way of the distinct node vectors, of which labelled graphs have few.

With C counting the distinct vectors V in each graph, a block is C k(V, V') C'^T. It is computed in
three steps, each with an array of its own:

1. The table is k(V, V') for a panel of V.
2. The halfway sums are k(V, V') C'^T: each distinct vector of `a` summed over each graph of `b`.
3. The result sums those over each graph of `a`.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from graphgram.kernels.mmd.gaussians import MOST_TERMS, Panel, fill_distances, fill_panel, gaussian
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.kernels.simd import (
    LANES,
    ROWS,
    aligned_zeros,
    cast,
    load,
    prefetch,
    store,
    transpose,
)
from graphgram.support.arrays import Floats, Ints, cut_runs, offsets_of, spans
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

_TABLE_BYTES = 64 << 20
_HALFWAY_BYTES = 32 << 20
_INT32_BYTES = 4
_ROWS_AT_ONCE = MOST_TERMS // ROWS * ROWS
_PREFETCH_GRAPHS_AHEAD = 6
# This is the measured cost of adding up one entry of one plane, where a pair of nodes costs 1.
_GATHER_COST = 0.12


class Repeats(NamedTuple):
    """Which of some graphs' nodes have equal vectors."""

    offsets: Ints  # Where each graph's nodes start.
    examples: Ints  # For each distinct vector, a node that has it.
    vector_of_node: Ints  # For each node, its vector's position in `examples`.

    @classmethod
    def of(cls, clouds: Clouds) -> "Repeats":
        _, examples, inverse = np.unique(clouds.hashes, return_index=True, return_inverse=True)
        return cls(clouds.offsets, examples, inverse.astype(np.uint32))


def is_quicker(a: Repeats, b: Repeats, planes: int) -> bool:
    """Return whether this route fits in memory and beats going through every pair of nodes."""
    if _INT32_BYTES * LANES * planes * len(b.examples) > _TABLE_BYTES:
        return False
    nodes_a, nodes_b = len(a.vector_of_node), len(b.vector_of_node)
    gathered = nodes_b * len(a.examples) + len(b.offsets) * nodes_a
    cost = len(a.examples) * len(b.examples) + planes * _GATHER_COST * gathered
    direct_cost = nodes_a * nodes_b / (2 if a is b else 1)
    return cost < direct_cost


def sum_gaussians(
    a: Vectors, repeats_a: Repeats, b: Vectors, repeats_b: Repeats, rates: Floats, planes: int
) -> Floats:
    """Return the sums in fixed point, as planes x graphs of `a` x graphs of `b`."""
    a = a.take(repeats_a.examples)
    b = b.take(repeats_b.examples)

    # Each halfway sum must fit in 32 bits, so the graphs of `b` are cut into runs of nodes. A group
    # is LANES of those runs.
    runs, graph_of_run = cut_runs(repeats_b.offsets, MOST_TERMS * planes // len(rates))
    groups = ceil(len(graph_of_run) / LANES)
    # The vectors of `a` are taken in parts, each of as many panels as the halfway sums can hold.
    bytes_per_panel = _INT32_BYTES * planes * groups * LANES**2
    panels_per_part = min(len(a.dense) // LANES + 1, max(1, _HALFWAY_BYTES // bytes_per_panel))
    part_size = panels_per_part * LANES

    panel = Panel.for_vectors(a)
    table = aligned_zeros(planes, len(b.dense), dtype=np.int32)
    square = aligned_zeros(LANES, dtype=np.int32)
    halfway = aligned_zeros(planes, groups, part_size, dtype=np.int32)
    out = aligned_zeros(planes, len(repeats_a.offsets) - 1, groups)
    for part in spans(len(a.dense), part_size):
        for first in range(part.start, part.stop, LANES):
            fill_panel(panel, a, first, min(LANES, part.stop - first))
            _fill_table(b, panel, rates, table)
            _sum_runs(table, repeats_b.vector_of_node, runs, square, halfway, first - part.start)
        in_part = (repeats_a.vector_of_node >= part.start) & (repeats_a.vector_of_node < part.stop)
        rows = repeats_a.vector_of_node[in_part] - np.uint32(part.start)
        offsets = offsets_of(in_part)[repeats_a.offsets]
        for some in short_spans(np.arange(groups + 1) * planes * len(rows)):
            _sum_graphs(halfway, some.start, some.stop, rows, offsets, out)

    by_run = out.reshape(*out.shape[:2], -1)[:, :, : len(graph_of_run)]
    if len(runs) == len(repeats_b.offsets):  # No graph was cut.
        return by_run
    first_runs = runs.searchsorted(repeats_b.offsets[:-1])
    return np.add.reduceat(by_run, first_runs, axis=2)


@jit(allocates=False)
def _fill_table(vectors: Vectors, panel: Panel, rates: Floats, table: Ints) -> None:
    """Set `table`, which is planes x vectors x lanes, to the Gaussians with the panel."""
    for start in range(0, len(vectors.dense), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(vectors.dense))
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
        for group in range(halfway.shape[1]):
            for member in range(min(LANES, len(runs) - 1 - group * LANES)):
                run = group * LANES + member
                part = cast(0, np.int32)
                for node in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
                    part = part + load(table[plane], rows[node])
                store(square, member, part)
            transpose(square, halfway[plane, group], first)


@jit(allocates=False)
def _sum_graphs(
    halfway: Ints, first: int, stop: int, rows: Ints, offsets: Ints, out: Floats
) -> None:
    """Add to `out`, for each graph of `a`, the `rows` of `halfway` that its nodes have.

    Only the groups from `first` to `stop` are summed.
    """
    for plane in range(len(out)):
        for group in range(first, stop):
            for graph in range(len(offsets) - 1):
                prefetch(out[plane, graph], group + _PREFETCH_GRAPHS_AHEAD * out.shape[2])
                sums = load(out[plane, graph], group)
                for node in range(np.uint64(offsets[graph]), np.uint64(offsets[graph + 1])):
                    sums = sums + cast(load(halfway[plane, group], rows[node]), np.float64)
                store(out[plane, graph], group, sums)
