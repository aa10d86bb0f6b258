"""Sums of Gaussians by way of the distinct node vectors, of which labelled graphs have few.

With C counting the distinct vectors V in each graph, a block is C k(V, V') C'^T.
"""

from typing import NamedTuple

import numpy as np

from graphgram.kernels.mmd.gaussians import MOST_TERMS, Panel, fill_panel, gaussian, measure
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
from graphgram.support.jit import jit

_TABLE_BYTES, _HALFWAY_BYTES = 64 << 20, 32 << 20
_ROWS_AT_ONCE = MOST_TERMS // ROWS * ROWS
_GRAPHS_AHEAD = 6
_GATHERING = (
    0.12  # The measured cost of adding up one entry of one plane, against that of a pair of nodes.
)


class Repeats(NamedTuple):
    offsets: Ints
    examples: Ints  # A node with each distinct vector.
    of_node: Ints

    @classmethod
    def of(cls, clouds: Clouds) -> "Repeats":
        _, examples, of_node = np.unique(clouds.hashes, return_index=True, return_inverse=True)
        return cls(clouds.offsets, examples, of_node.astype(np.uint32))


def pay(a: Repeats, b: Repeats, planes: int) -> bool:
    """Whether this route is quicker than going through every pair of nodes."""
    gathering = (
        planes * _GATHERING * (len(b.of_node) * len(a.examples) + len(b.offsets) * len(a.of_node))
    )
    direct = len(a.of_node) * len(b.of_node) / (2 if a is b else 1)
    return (
        4 * LANES * planes * len(b.examples) <= _TABLE_BYTES
        and len(a.examples) * len(b.examples) + gathering < direct
    )


def sums(
    a: Vectors, in_a: Repeats, b: Vectors, in_b: Repeats, rates: Floats, planes: int
) -> Floats:
    """As planes x graphs x graphs. Halfway, each distinct vector of `a` has its sum over each graph of `b`."""
    a, b = a.take(in_a.examples), b.take(in_b.examples)
    runs, graph_of_run = cut_runs(
        in_b.offsets, MOST_TERMS * planes // len(rates)
    )  # Each sum must fit in 32 bits.
    groups = -(-len(graph_of_run) // LANES)
    step = (
        min(len(a.dense) // LANES + 1, max(1, _HALFWAY_BYTES // (4 * planes * groups * LANES**2)))
        * LANES
    )
    panel, table = Panel.for_vectors(a), aligned_zeros(planes, len(b.dense), dtype=np.int32)
    halfway, square = (
        aligned_zeros(planes, groups, step, dtype=np.int32),
        aligned_zeros(LANES, dtype=np.int32),
    )
    out = aligned_zeros(planes, len(in_a.offsets) - 1, groups)
    for part in spans(len(a.dense), step):
        for first in range(part.start, part.stop, LANES):
            fill_panel(panel, a, first, min(LANES, part.stop - first))
            _tabulate(b, panel, rates, table)
            _sum_runs(table, in_b.of_node, runs, square, halfway, first - part.start)
        inside = (in_a.of_node >= part.start) & (in_a.of_node < part.stop)
        _sum_graphs(
            halfway,
            in_a.of_node[inside] - np.uint32(part.start),
            offsets_of(inside)[in_a.offsets],
            out,
        )
    by_run = out.reshape(*out.shape[:2], -1)[:, :, : len(graph_of_run)]
    return (
        by_run
        if len(runs) == len(in_b.offsets)
        else np.add.reduceat(by_run, runs.searchsorted(in_b.offsets[:-1]), axis=2)
    )


@jit(allocates=False)
def _tabulate(vectors: Vectors, panel: Panel, rates: Floats, table: Ints) -> None:
    for start in range(0, len(vectors.dense), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(vectors.dense))
        measure(vectors, start, stop, panel)
        for index, rate in enumerate(rates):
            plane = table[min(index, len(table) - 1)]
            for row in range(start, stop):
                values = gaussian(load(panel.distances, row - start), rate)
                store(plane, row, values if index < len(table) else values + load(plane, row))


@jit(allocates=False)
def _sum_runs(table: Ints, rows: Ints, runs: Ints, square: Ints, halfway: Ints, first: int) -> None:
    """LANES runs at a time, turned so that they become the lanes."""
    for plane in range(len(table)):
        for group in range(halfway.shape[1]):
            for member in range(min(LANES, len(runs) - 1 - group * LANES)):
                part = cast(0, np.int32)
                for place in range(
                    np.uint64(runs[group * LANES + member]),
                    np.uint64(runs[group * LANES + member + 1]),
                ):
                    part = part + load(table[plane], rows[place])
                store(square, member, part)
            transpose(square, halfway[plane, group], first)


@jit(allocates=False)
def _sum_graphs(halfway: Ints, rows: Ints, offsets: Ints, out: Floats) -> None:
    for plane in range(len(out)):
        for group in range(halfway.shape[1]):
            for graph in range(len(offsets) - 1):
                prefetch(out[plane, graph], group + _GRAPHS_AHEAD * out.shape[2])
                whole = load(out[plane, graph], group)
                for place in range(np.uint64(offsets[graph]), np.uint64(offsets[graph + 1])):
                    whole = whole + cast(load(halfway[plane, group], rows[place]), np.float64)
                store(out[plane, graph], group, whole)
