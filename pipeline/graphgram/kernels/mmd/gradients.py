"""The gradient of a batch's mean Gaussians with respect to its node vectors, on the CPU.

Each pair of nodes acts as a spring, whose stiffness is their Gaussian times a strength. The matrix
of stiffnesses is made a cache-sized block at a time, and BLAS multiplies each block by the vectors.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from graphgram.kernels.mmd.gaussians import (
    MOST_ROWS,
    ONE,
    UNDERFLOW,
    Panel,
    fill_distances,
    fill_panel,
    gaussian,
    rates_of,
)
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.kernels.simd import LANES, aligned_zeros, cast, load, store
from graphgram.support.arrays import Floats, Ints, owners
from graphgram.support.jit import jit

_PANELS_PER_BLOCK = 5  # BLAS was quickest on blocks with this many panels to a side.
# The sums cancel by the ratio of the points' spread to the Gaussians' width. Up to this ratio,
# float32 keeps four digits.
_FLOAT32_REACH = 1000


# Numba's cache names this class, and is found by each compiled function's name and line. If the
# class is renamed, move those functions too, or caches that exist will fail to load.
class _GradientWorkspace(NamedTuple):
    """What the compiled loops read, and their scratch space."""

    offsets: Ints
    nodes: Ints  # 0, 1, 2 and so on.
    graph_of: Ints
    strengths: Floats
    rates: Floats
    panel: Panel
    lane_strengths: Floats  # The strength between the rows' graph and each lane's.
    springs: Floats  # The stiffness between each row of a block and each column.


def node_gradients(clouds: Clouds, bandwidths: Floats, strengths: Floats) -> Floats:
    """Return the pull on each node x: the sum of strength * exp(-|x - y|^2 / h) * (y - x).

    The sum is over the bandwidths h and the nodes y. `strengths` is symmetric, and is indexed by h
    and the two nodes' graphs.
    """
    vectors = clouds.vectors
    centred = vectors.dense - vectors.dense.mean(axis=0)
    fits_float32 = np.abs(centred).max() < _FLOAT32_REACH * bandwidths.min() ** 0.5
    dtype: type = np.float32 if fits_float32 else np.float64
    strongest = np.abs(strengths).max() or 1.0
    side = _PANELS_PER_BLOCK * LANES
    work = _GradientWorkspace(
        offsets=clouds.offsets,
        nodes=np.arange(len(centred)),
        graph_of=owners(clouds.offsets),
        strengths=strengths / strongest,
        rates=rates_of(bandwidths),
        panel=Panel.for_vectors(vectors),
        lane_strengths=aligned_zeros(1, dtype=dtype),
        springs=aligned_zeros(side, _PANELS_PER_BLOCK, dtype=dtype).reshape(side, side),
    )
    # With a column of ones, one product sums both the springs times y and the springs alone.
    nodes, width = centred.shape
    points: Floats = np.zeros((ceil(nodes / side) * side, width + 1), dtype)
    points[:nodes, :width] = centred
    points[:nodes, width] = 1
    totals = _sum_blocks(vectors, points, work)[:nodes]
    return (totals[:, :-1] - totals[:, -1:] * points[:nodes, :-1]) * (strongest / ONE)


@jit()
def _sum_blocks(vectors: Vectors, points: Floats, work: _GradientWorkspace) -> Floats:
    """Return the whole matrix of springs times `points`.

    The matrix is symmetric, so each block is made once and serves both its rows and its columns.
    A short block leaves old values in `work.springs`, but they meet only the zeros that pad
    `points`.
    """
    nodes = len(vectors.dense)
    side = len(work.springs)
    totals = np.zeros(points.shape)
    for top in range(0, nodes, side):
        for left in range(top, nodes, side):
            _fill_block(vectors, top, min(top + side, nodes), left, min(left + side, nodes), work)
            totals[top : top + side] += work.springs @ points[left : left + side]
            if left != top:
                totals[left : left + side] += work.springs.T @ points[top : top + side]
    return totals


@jit(allocates=False)
def _fill_block(
    vectors: Vectors, top: int, bottom: int, left: int, right: int, work: _GradientWorkspace
) -> None:
    """Fill `work.springs`, taking a panel of columns and one graph's rows at a time."""
    for first in range(left, right, LANES):
        count = min(LANES, right - first)
        fill_panel(work.panel, vectors, work.nodes[first : first + count])
        start = top
        while start < bottom:
            stop = min(start + MOST_ROWS, work.offsets[work.graph_of[start] + 1], bottom)
            place = (start - top) * _PANELS_PER_BLOCK + (first - left) // LANES
            _fill_rows(vectors, start, stop, work.graph_of[first : first + count], place, work)
            start = stop


@jit(allocates=False, inline=True)
def _fill_rows(
    vectors: Vectors, start: int, stop: int, lane_graphs: Ints, place: int, work: _GradientWorkspace
) -> None:
    """Fill in the springs between some rows of one graph and the panel.

    `place` is where the first row's springs go, counted in runs of LANES. Under `reduce: max` a
    pair of graphs has a strength at only one bandwidth, so most bandwidths are skipped.
    """
    fill_distances(vectors, start, stop, work.panel)
    nearest = np.inf
    for distance in work.panel.nearest[: stop - start]:
        nearest = min(nearest, distance)
    graph = work.graph_of[start]
    is_unwritten = True
    for index, rate in enumerate(work.rates):
        strengths = work.strengths[index, graph]
        in_reach = nearest * rate < UNDERFLOW
        if in_reach and _any_nonzero(strengths[lane_graphs[0] : lane_graphs[-1] + 1]):
            for lane, other in enumerate(lane_graphs):
                work.lane_strengths[0, lane] = strengths[other]
            for row in range(stop - start):
                gaussians = gaussian(load(work.panel.distances, row), rate)
                springs = load(work.lane_strengths, 0) * cast(gaussians, work.springs.dtype)
                at = place + row * _PANELS_PER_BLOCK
                store(
                    work.springs, at, springs if is_unwritten else springs + load(work.springs, at)
                )
            is_unwritten = False
    if is_unwritten:
        for row in range(stop - start):
            store(work.springs, place + row * _PANELS_PER_BLOCK, cast(0, work.springs.dtype))


@jit(allocates=False, inline=True)
def _any_nonzero(values: Floats) -> bool:
    found = False
    for value in values:
        found |= value != 0
    return found
