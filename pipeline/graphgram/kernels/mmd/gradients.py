"""The gradient of a batch's mean Gaussians in its node vectors, on the CPU, a cache-sized block at a time."""

from typing import NamedTuple

import numpy as np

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
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.kernels.simd import LANES, aligned_zeros, cast, load, store
from graphgram.support.arrays import Floats, Ints, owners
from graphgram.support.jit import jit

_PANELS = 5  # To a block's side: the size at which BLAS was quickest.
# The sums cancel by the ratio of the points' spread to the Gaussians' width. Up to this, float32 keeps four digits.
_FLOAT32_REACH = 1000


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
    centred = vectors.dense - vectors.dense.mean(axis=0)
    dtype: type = (
        np.float32
        if np.abs(centred).max() < _FLOAT32_REACH * bandwidths.min() ** 0.5
        else np.float64
    )
    strongest = np.abs(strengths).max() or 1.0
    work = _Workspace(
        offsets=clouds.offsets,
        graph_of=owners(clouds.offsets),
        strengths=strengths / strongest,
        rates=rates_of(bandwidths),
        panel=Panel.for_vectors(vectors),
        by_lane=aligned_zeros(1, dtype=dtype),
        springs=aligned_zeros(side, _PANELS, dtype=dtype).reshape(side, side),
    )
    # With a column of ones, one product sums both the springs times y and the springs alone.
    nodes, width = centred.shape
    points: Floats = np.zeros((-(-nodes // side) * side, width + 1), dtype)
    points[:nodes, :width], points[:nodes, width] = centred, 1
    totals = _sum_blocks(vectors, points, work)[:nodes]
    return (totals[:, :-1] - totals[:, -1:] * points[:nodes, :-1]) * (strongest / ONE)


@jit()
def _sum_blocks(vectors: Vectors, points: Floats, work: _Workspace) -> Floats:
    """Each block once, for both its rows and its columns. What a short block leaves over meets only zeros."""
    nodes, side, totals = len(vectors.dense), len(work.springs), np.zeros(points.shape)
    for top in range(0, nodes, side):
        for left in range(top, nodes, side):
            _fill_block(vectors, top, min(top + side, nodes), left, min(left + side, nodes), work)
            totals[top : top + side] += work.springs @ points[left : left + side]
            if left != top:
                totals[left : left + side] += work.springs.T @ points[top : top + side]
    return totals


@jit(allocates=False)
def _fill_block(
    vectors: Vectors, top: int, bottom: int, left: int, right: int, work: _Workspace
) -> None:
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
def _fill_rows(
    vectors: Vectors, start: int, stop: int, lane_graphs: Ints, place: int, work: _Workspace
) -> None:
    """For rows of one graph. Under `reduce: max` a pair of graphs has one bandwidth, so most are skipped."""
    nearest, graph, blank = measure(vectors, start, stop, work.panel), work.graph_of[start], True
    for index, rate in enumerate(work.rates):
        strengths = work.strengths[index, graph]
        if nearest * rate < UNDERFLOW and _any(strengths[lane_graphs[0] : lane_graphs[-1] + 1]):
            for lane, other in enumerate(lane_graphs):
                work.by_lane[0, lane] = strengths[other]
            for row in range(stop - start):
                springs = load(work.by_lane, 0) * cast(
                    gaussian(load(work.panel.distances, row), rate), work.springs.dtype
                )
                at = place + row * _PANELS
                store(work.springs, at, springs if blank else springs + load(work.springs, at))
            blank = False
    if blank:
        for row in range(stop - start):
            store(work.springs, place + row * _PANELS, cast(0, work.springs.dtype))


@jit(allocates=False, inline=True)
def _any(values: Floats) -> bool:
    found = False
    for value in values:
        found |= value != 0
    return found
