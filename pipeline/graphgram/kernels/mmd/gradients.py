"""The gradient of a batch's mean Gaussians in its node vectors, on the CPU, a cache-sized block at a time."""

from typing import NamedTuple

import numpy as np

from graphgram.arrays import Floats, Ints, owners, spans
from graphgram.jit import jit
from graphgram.kernels.mmd.gaussians import MOST_TERMS, ONE, UNDERFLOW, Panel, fill_panel, gaussian, measure, rates_of
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.simd import LANES, aligned_zeros, cast, load, store

_PANELS = 5  # To a block's side: the size at which BLAS was quickest.


class _Workspace(NamedTuple):
    offsets: Ints
    graph_of: Ints
    strengths: Floats
    rates: Floats
    panel: Panel
    by_lane: Floats
    springs: Floats  # Between a block's rows and its columns.


def pull(clouds: Clouds, bandwidths: Floats, strengths: Floats) -> Floats:
    """For each node x, the sum over h and nodes y of exp(-|x - y|^2 / h) (y - x) times a strength.

    `strengths` is symmetric, and indexed by h and the two nodes' graphs.
    """
    vectors, side = clouds.vectors, _PANELS * LANES
    springs = aligned_zeros(side, _PANELS).reshape(side, side)
    work = _Workspace(
        offsets=clouds.offsets,
        graph_of=owners(clouds.offsets),
        strengths=strengths / ONE,
        rates=rates_of(bandwidths),
        panel=Panel.for_vectors(vectors),
        by_lane=aligned_zeros(1),
        springs=springs,
    )
    # With a column of ones, one product sums both the springs times y and the springs alone.
    points = np.column_stack([vectors.dense, np.ones(len(vectors.dense))])
    totals, blocks = np.zeros_like(points), list(spans(len(points), side))
    for position, rows in enumerate(blocks):
        for columns in blocks[position:]:
            _fill_block(vectors, rows.start, rows.stop, columns.start, columns.stop, work)
            block = springs[: rows.stop - rows.start, : columns.stop - columns.start]
            totals[rows] += block @ points[columns]
            if columns != rows:
                totals[columns] += block.T @ points[rows]
    return totals[:, :-1] - totals[:, -1:] * vectors.dense


@jit(allocates=False)
def _fill_block(vectors: Vectors, top: int, bottom: int, left: int, right: int, work: _Workspace) -> None:
    for first in range(left, right, LANES):
        count = min(LANES, right - first)
        fill_panel(work.panel, vectors, first, count)
        start = top
        while start < bottom:
            stop = min(start + MOST_TERMS, work.offsets[work.graph_of[start] + 1], bottom)
            place = (start - top) * _PANELS + (first - left) // LANES
            _fill_rows(vectors, start, stop, work.graph_of[first : first + count], place, work)
            start = stop


@jit(allocates=False, inline=True)
def _fill_rows(vectors: Vectors, start: int, stop: int, lane_graphs: Ints, place: int, work: _Workspace) -> None:
    """For rows of one graph. Under `reduce: max` a pair of graphs has one bandwidth, so most are skipped."""
    nearest, graph, blank = measure(vectors, start, stop, work.panel), work.graph_of[start], True
    for index, rate in enumerate(work.rates):
        strengths = work.strengths[index, graph]
        if nearest * rate < UNDERFLOW and _any(strengths[lane_graphs[0] : lane_graphs[-1] + 1]):
            for lane, other in enumerate(lane_graphs):
                work.by_lane[0, lane] = strengths[other]
            for row in range(stop - start):
                springs = load(work.by_lane, 0) * cast(gaussian(work.panel, row, rate), np.float64)
                at = place + row * _PANELS
                store(work.springs, at, springs if blank else springs + load(work.springs, at))
            blank = False
    if blank:
        for row in range(stop - start):
            store(work.springs, place + row * _PANELS, cast(0, np.float64))


@jit(allocates=False, inline=True)
def _any(values: Floats) -> bool:
    found = False
    for value in values:
        found |= value != 0
    return found
