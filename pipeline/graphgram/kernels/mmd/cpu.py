"""Mean Gaussians between the nodes of two graphs, on the CPU, with no node-by-node matrix."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.kernels.mmd import repeats
from graphgram.kernels.mmd.gaussians import (
    MOST_TERMS,
    ONE,
    UNDERFLOW,
    Panel,
    fill_panel,
    gaussian,
    measure,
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
from graphgram.support.arrays import Floats, Ints, to_lists
from graphgram.support.jit import jit


class _Workspace(NamedTuple):
    rates: Floats
    panel: Panel
    totals: Floats  # Whole numbers below 2^53, so their sums are exact too.
    members: Floats  # For each graph in the panel, 1 in its lanes.

    @classmethod
    def of(cls, held: Vectors, bandwidths: Floats, planes: int) -> "_Workspace":
        return cls(
            rates_of(bandwidths),
            Panel.for_vectors(held),
            aligned_zeros(planes),
            aligned_zeros(LANES),
        )


def cross_means(a: Clouds, b: Clouds, bandwidths: Floats, planes: int) -> Floats:
    """m_h for each pair of graphs: a plane for each bandwidth, or one plane with their mean."""
    in_a = repeats.Repeats.of(a)
    in_b = in_a if a is b else repeats.Repeats.of(b)
    if by_repeats := repeats.pay(in_a, in_b, planes):
        sums = np.ascontiguousarray(
            repeats.sums(a.vectors, in_a, b.vectors, in_b, rates_of(bandwidths), planes)
        )
    else:
        sums, work = (
            np.zeros((planes, len(a.offsets) - 1, len(b.offsets) - 1)),
            _Workspace.of(a.vectors, bandwidths, planes),
        )
        _sum_pairs(a.vectors, a.offsets, b.vectors, b.offsets, a is b, work, sums)
    unit = float(ONE * len(bandwidths) // planes)
    _average(
        sums, unit * np.diff(a.offsets), np.diff(b.offsets).astype(float), a is b and not by_repeats
    )
    return sums


def paired_means(a: Clouds, b: Clouds, bandwidths: Floats, planes: int) -> Floats:
    """m_h of each graph of `a` with the one in the same place of `b`, as planes x graphs."""
    sums = np.zeros((planes, len(a.offsets) - 1))
    _sum_paired(
        a.vectors,
        a.offsets,
        b.vectors,
        b.offsets,
        _Workspace.of(b.vectors, bandwidths, planes),
        sums,
    )
    sums /= np.diff(a.offsets) * np.diff(b.offsets) * float(ONE * len(bandwidths) // planes)
    return sums


def with_own_means(vectors: pa.Table, bandwidths: Floats, planes: int) -> pa.Table:
    """The features: node vectors, and each graph's m_h with itself."""
    own = paired_means(*unpack(vectors, vectors), bandwidths, planes)
    return vectors.append_column(
        "own", to_lists(np.arange(len(vectors) + 1) * planes, own.T.ravel())
    )


@jit()
def discrepancies(cross: Floats, own_a: Floats, own_b: Floats) -> Floats:
    """d2 for a block: the largest over the planes."""
    d2 = np.zeros((own_a.shape[1], own_b.shape[1]))
    for row in range(len(d2)):
        for plane in range(len(cross)):
            for column in range(d2.shape[1]):
                value = (own_a[plane, row] + own_b[plane, column]) - 2 * cross[plane, row, column]
                d2[row, column] = value if value > d2[row, column] else d2[row, column]
    return d2


@jit(allocates=False)
def _average(sums: Floats, sizes_a: Floats, sizes_b: Floats, mirror: bool) -> None:
    for plane in sums:
        for row in range(len(plane)):
            for column in range(len(sizes_b)):
                plane[row, column] /= sizes_a[row] * sizes_b[column]
        for first in range(
            0, len(plane) if mirror else 0, 8
        ):  # A cache line's worth of columns at a time.
            for row in range(first, len(plane)):
                for column in range(first, min(first + 8, row)):
                    plane[column, row] = plane[row, column]


@jit(allocates=False)
def _sum_pairs(
    a: Vectors,
    a_offsets: Ints,
    b: Vectors,
    b_offsets: Ints,
    lower_only: bool,
    work: _Workspace,
    out: Floats,
) -> None:
    low = high = 0  # The panel holds nodes of a's graphs from low up to, but not including, high.
    for first in range(0, len(a.dense), LANES):
        last = min(first + LANES, len(a.dense))
        fill_panel(work.panel, a, first, last - first)
        while a_offsets[low + 1] <= first:
            low += 1
        while a_offsets[high] < last:
            high += 1
        for other in range(low, high):
            for lane in range(LANES):
                work.members[other - low, lane] = (
                    a_offsets[other] <= first + lane < a_offsets[other + 1]
                )
        for graph in range(high if lower_only else len(b_offsets) - 1):
            _total_rows(b, b_offsets[graph], b_offsets[graph + 1], work)
            for plane in range(len(out)):
                for other in range(low, high):
                    out[plane, other, graph] += total(
                        load(work.totals, plane) * load(work.members, other - low)
                    )


@jit(allocates=False)
def _sum_paired(
    a: Vectors, a_offsets: Ints, b: Vectors, b_offsets: Ints, work: _Workspace, out: Floats
) -> None:
    for graph in range(len(a_offsets) - 1):
        for first in range(b_offsets[graph], b_offsets[graph + 1], LANES):
            count = min(LANES, b_offsets[graph + 1] - first)
            fill_panel(work.panel, b, first, count)
            _total_rows(a, a_offsets[graph], a_offsets[graph + 1], work)
            for plane in range(len(out)):
                for lane in range(count):
                    out[plane, graph] += work.totals[plane, lane]


@jit(allocates=False, inline=True)
def _total_rows(vectors: Vectors, start: int, stop: int, work: _Workspace) -> None:
    for plane in range(len(work.totals)):
        store(work.totals, plane, cast(0, np.float64))
    for first in range(start, stop, MOST_TERMS):
        last = min(first + MOST_TERMS, stop)
        nearest = measure(vectors, first, last, work.panel)
        for index, rate in enumerate(work.rates):
            if nearest * rate < UNDERFLOW:
                part = cast(0, np.int32)
                for row in range(0, last - first, ROWS):
                    part = part + sum_rows(gaussian(load_rows(work.panel.distances, row), rate))
                plane = min(index, len(work.totals) - 1)
                store(work.totals, plane, load(work.totals, plane) + cast(part, np.float64))
