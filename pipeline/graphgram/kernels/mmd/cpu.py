"""Mean Gaussians between the nodes of two graphs, on the CPU, with no node-by-node matrix.

The package's docstring defines m_h, d2 and a plane.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.mmd import repeats
from graphgram.kernels.mmd.gaussians import (
    MOST_TERMS,
    ONE,
    UNDERFLOW,
    Panel,
    fill_distances,
    fill_panel,
    gaussian,
    rates_of,
)
from graphgram.kernels.mmd.vectors import Clouds, Vectors, unpack
from graphgram.kernels.simd import (
    LANES,
    ROWS,
    aligned_zeros,
    cast,
    load,
    load_rows,
    store,
    sum_rows,
    total,
)
from graphgram.support.arrays import Floats, Ints, cut_runs, offsets_of, to_lists
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

_DOUBLES_PER_CACHE_LINE = 8
_ENTRIES_PER_STEP = 16


class _Workspace(NamedTuple):
    """The scratch space of the compiled loops, which allocate nothing."""

    rates: Floats
    panel: Panel
    totals: Floats  # Planes x lanes. They are whole numbers below 2^53, so their sums are exact.
    lane_masks: Floats  # A row for each graph in the panel, with 1 in the lanes of its nodes.

    @classmethod
    def of(cls, in_panel: Vectors, bandwidths: Floats, planes: int) -> "_Workspace":
        return cls(
            rates=rates_of(bandwidths),
            panel=Panel.for_vectors(in_panel),
            totals=aligned_zeros(planes),
            lane_masks=aligned_zeros(LANES),
        )


def cross_means(a: Clouds, b: Clouds, bandwidths: Floats, planes: int) -> Floats:
    """Return m_h for each pair of graphs, as planes x graphs of `a` x graphs of `b`."""
    repeats_a = repeats.Repeats.of(a)
    repeats_b = repeats_a if a is b else repeats.Repeats.of(b)
    if repeats.is_quicker(repeats_a, repeats_b, planes):
        lower_only = False
        rates = rates_of(bandwidths)
        sums = repeats.sum_gaussians(a.vectors, repeats_a, b.vectors, repeats_b, rates, planes)
        sums = np.ascontiguousarray(sums)
    else:
        lower_only = a is b
        work = _Workspace.of(a.vectors, bandwidths, planes)
        sums = np.zeros((planes, len(a.offsets) - 1, len(b.offsets) - 1))
        sides = a.vectors, a.offsets, b.vectors, b.offsets
        firsts = np.arange(0, a.offsets[-1], LANES)
        steps_per_panel = LANES * b.offsets[-1] * _steps_per_pair(b.vectors)
        for some in short_spans(np.arange(len(firsts) + 1) * steps_per_panel):
            _sum_block(*sides, firsts[some], lower_only, work, sums)
    row_divisors = _sum_of_ones(bandwidths, planes) * np.diff(a.offsets)
    _divide_and_mirror(sums, row_divisors, np.diff(b.offsets).astype(float), lower_only)
    return sums


def paired_means(a: Clouds, b: Clouds, bandwidths: Floats, planes: int) -> Floats:
    """Return m_h of each graph of `a` with the one in the same place of `b`, as planes x graphs."""
    work = _Workspace.of(b.vectors, bandwidths, planes)
    sums = np.zeros((planes, len(a.offsets) - 1))
    panels, graph_of_panel = cut_runs(b.offsets, LANES)
    steps = LANES * np.diff(a.offsets)[graph_of_panel] * _steps_per_pair(a.vectors)
    for some in short_spans(offsets_of(steps)):
        bounds = panels[some.start : some.stop + 1]
        _sum_paired(a.vectors, a.offsets, b.vectors, bounds, graph_of_panel[some], work, sums)
    sums /= np.diff(a.offsets) * np.diff(b.offsets) * _sum_of_ones(bandwidths, planes)
    return sums


def with_own_means(vectors: pa.Table, bandwidths: Floats, planes: int) -> pa.Table:
    """Complete the features, by adding to the node vectors each graph's m_h with itself."""
    own = paired_means(*unpack(vectors, vectors), bandwidths, planes)
    offsets = np.arange(len(vectors) + 1) * planes
    return vectors.append_column("own", to_lists(offsets, own.T.ravel()))


def _steps_per_pair(vectors: Vectors) -> int:
    """Return roughly what a pair of nodes costs, for `short_spans`."""
    entries = vectors.dense.shape[1] + len(vectors.shares) // len(vectors.dense)
    return 1 + entries // _ENTRIES_PER_STEP


def _sum_of_ones(bandwidths: Floats, planes: int) -> float:
    """Return what a pair of equal nodes adds to one plane, in fixed point."""
    return float(ONE * len(bandwidths) // planes)


@jit()
def discrepancies(cross: Floats, own_a: Floats, own_b: Floats) -> Floats:
    """Return d2 for each pair of graphs, which is the largest over the planes."""
    d2 = np.zeros((own_a.shape[1], own_b.shape[1]))
    for row in range(len(d2)):
        for plane in range(len(cross)):
            for column in range(d2.shape[1]):
                value = (own_a[plane, row] + own_b[plane, column]) - 2 * cross[plane, row, column]
                d2[row, column] = value if value > d2[row, column] else d2[row, column]
    return d2


@jit(allocates=False)
def _divide_and_mirror(sums: Floats, by_row: Floats, by_column: Floats, mirror: bool) -> None:
    """Turn sums into means in place. With `mirror`, copy each lower triangle to the upper one."""
    for plane in sums:
        for row in range(len(plane)):
            for column in range(len(by_column)):
                plane[row, column] /= by_row[row] * by_column[column]
        if mirror:
            # A strip of columns is read a cache line at a time.
            for first in range(0, len(plane), _DOUBLES_PER_CACHE_LINE):
                for row in range(first, len(plane)):
                    for column in range(first, min(first + _DOUBLES_PER_CACHE_LINE, row)):
                        plane[column, row] = plane[row, column]


@jit(allocates=False)
def _sum_block(
    a: Vectors,
    a_offsets: Ints,
    b: Vectors,
    b_offsets: Ints,
    firsts: Ints,
    lower_only: bool,
    work: _Workspace,
    out: Floats,
) -> None:
    """Add the Gaussians between some panels of `a` and every graph of `b` to `out`.

    The nodes of `a` fill one panel after another regardless of their graphs, so that small graphs
    waste no lanes. Masks then sort the lanes' totals into those graphs. `firsts` has each panel's
    first node.
    """
    low = high = 0  # The panel holds nodes of a's graphs from low up to, but not including, high.
    for first in firsts:
        last = min(first + LANES, len(a.dense))
        fill_panel(work.panel, a, first, last - first)
        while a_offsets[low + 1] <= first:
            low += 1
        while a_offsets[high] < last:
            high += 1
        for row in range(low, high):
            for lane in range(LANES):
                is_member = a_offsets[row] <= first + lane < a_offsets[row + 1]
                work.lane_masks[row - low, lane] = is_member
        column_count = high if lower_only else len(b_offsets) - 1
        for column in range(column_count):
            _sum_against_panel(b, b_offsets[column], b_offsets[column + 1], work)
            for plane in range(len(out)):
                for row in range(low, high):
                    masked = load(work.totals, plane) * load(work.lane_masks, row - low)
                    out[plane, row, column] += total(masked)


@jit(allocates=False)
def _sum_paired(
    a: Vectors,
    a_offsets: Ints,
    b: Vectors,
    bounds: Ints,
    graph_of_panel: Ints,
    work: _Workspace,
    out: Floats,
) -> None:
    """Add the Gaussians between some panels of `b` and the same graphs of `a` to `out`."""
    for panel, graph in enumerate(graph_of_panel):
        count = bounds[panel + 1] - bounds[panel]
        fill_panel(work.panel, b, bounds[panel], count)
        _sum_against_panel(a, a_offsets[graph], a_offsets[graph + 1], work)
        for plane in range(len(out)):
            for lane in range(count):
                out[plane, graph] += work.totals[plane, lane]


@jit(allocates=False, inline=True)
def _sum_against_panel(vectors: Vectors, start: int, stop: int, work: _Workspace) -> None:
    """Set `work.totals` to each lane's sum of Gaussians with the vectors from `start` to `stop`.

    Up to MOST_TERMS vectors at a time are summed in int32. A bandwidth is skipped if even the
    nearest pair's Gaussian would be 0.
    """
    for plane in range(len(work.totals)):
        store(work.totals, plane, cast(0, np.float64))
    for first in range(start, stop, MOST_TERMS):
        last = min(first + MOST_TERMS, stop)
        nearest = fill_distances(vectors, first, last, work.panel)
        for index, rate in enumerate(work.rates):
            if nearest * rate < UNDERFLOW:
                part = cast(0, np.int32)
                for row in range(0, last - first, ROWS):
                    distances = load_rows(work.panel.distances, row)
                    part = part + sum_rows(gaussian(distances, rate))
                plane = min(index, len(work.totals) - 1)
                store(work.totals, plane, load(work.totals, plane) + cast(part, np.float64))
