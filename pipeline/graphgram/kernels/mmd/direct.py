"""Sums of Gaussians over every pair of nodes, which is the route for real attributes.

The nodes of one side fill the panels and those of the other side are the rows, both regardless of
their graphs, so that small graphs waste nothing. A panel holds nodes that lie close together. Most
rows are then out of a narrow bandwidth's reach of the whole panel, and are skipped.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from graphgram.kernels.mmd.gaussians import (
    MOST_ROWS,
    UNDERFLOW,
    Panel,
    fill_distances,
    fill_panel,
    gaussian,
    longest_run,
)
from graphgram.kernels.mmd.runs import Runs
from graphgram.kernels.mmd.vectors import Clouds, Vectors
from graphgram.kernels.simd import (
    LANES,
    aligned_zeros,
    bits_below,
    cast,
    load,
    lowest_bit,
    store,
    transpose,
)
from graphgram.support.arrays import Floats, Ints, cut_runs, offsets_of, owners
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

_ENTRIES_PER_STEP = 16
# The sums of so many graphs stay in the L2 cache while their nodes take turns.
_GRAPHS_TO_MIX = 128
_FEWEST_ROWS_TO_SORT = 2048  # Against fewer, sorting a node takes longer than it saves.
# With one-hot attributes the tree's cost is quadratic in their number, and Ctrl-C cannot stop it.
_MOST_FEATURES_TO_SORT = 128


class _Scratch(NamedTuple):
    """The scratch space of the compiled loops, which allocate nothing."""

    rates: Floats
    panel: Panel
    sums: Ints  # Planes x runs of rows x lanes.
    transposed: Ints  # One plane of `sums`, as lanes x runs of rows.

    @classmethod
    def of(cls, in_panel: Vectors, rates: Floats, planes: int) -> "_Scratch":
        return cls(
            rates=rates,
            panel=Panel.for_vectors(in_panel),
            sums=aligned_zeros(planes, LANES, dtype=np.int32),
            transposed=aligned_zeros(LANES, dtype=np.int32),
        )


def sum_gaussians(a: Clouds, b: Clouds, runs: Runs, rates: Floats, planes: int) -> Iterator[Floats]:
    """Yield for each group of b's runs the sums in fixed point, as planes x graphs of `a` x runs.

    If `a is b`, a graph's sums with later graphs are left incomplete.
    """
    run_of_node = (owners(runs.offsets) % LANES).astype(np.uint32)
    graph_of_node = owners(a.offsets)
    by_place = _in_spatial_order(a.vectors, graph_of_node, row_count=b.offsets[-1])
    scratch = _Scratch.of(a.vectors, rates, planes)
    out = aligned_zeros(planes, len(a.offsets) - 1)
    for group in runs.split():
        start, stop = group.offsets[[0, -1]]
        nodes, stops = by_place, np.full(len(by_place), stop)
        if a is b:
            # The group's own nodes stay in order, so that each needs only the rows up to its graph.
            own = np.arange(a.offsets[group.graphs[0]], a.offsets[group.graphs[-1] + 1])
            nodes = np.concatenate([own, by_place[by_place > own[-1]]])
            stops[: len(own)] = np.minimum(stop, a.offsets[graph_of_node[own] + 1])
        out.fill(0)
        steps_per_panel = LANES * (stop - start) * _steps_per_pair(b.vectors)
        for panels in short_spans(np.arange(ceil(len(nodes) / LANES) + 1) * steps_per_panel):
            some = slice(panels.start * LANES, panels.stop * LANES)
            lanes = a.vectors, nodes[some], graph_of_node
            _sum_panels(*lanes, b.vectors, start, stops[some], run_of_node, scratch, out)
        yield out


def sum_pairs(
    a: Clouds, b: Clouds, graphs_a: Ints, graphs_b: Ints, rates: Floats, planes: int
) -> Floats:
    """Return the sums for each of `graphs_a` with its partner in `graphs_b`, as planes x pairs."""
    scratch = _Scratch.of(a.vectors, rates, planes)
    out = np.zeros((planes, len(graphs_a)))
    # Each pair's graph of `a` is cut into panels, whose nodes start at `firsts`.
    node_offsets = offsets_of(np.diff(a.offsets)[graphs_a])
    panels, pairs = cut_runs(node_offsets, LANES)
    firsts = panels[:-1] + (a.offsets[graphs_a] - node_offsets[:-1])[pairs]
    starts, stops = b.offsets[graphs_b][pairs], b.offsets[graphs_b + 1][pairs]
    jobs = np.column_stack([pairs, firsts, firsts + np.diff(panels), starts, stops])
    nodes, one_run = np.arange(a.offsets[-1]), np.zeros(b.offsets[-1], np.uint32)
    for some in short_spans(offsets_of(LANES * (stops - starts) * _steps_per_pair(b.vectors))):
        rows = b.vectors, one_run, longest_run(rates, planes)
        _sum_jobs(jobs[some], a.vectors, nodes, *rows, scratch, out)
    return out


def _in_spatial_order(vectors: Vectors, graph_of_node: Ints, row_count: int) -> Ints:
    """Return the nodes in an order that keeps near ones together, if that is worth its cost."""
    if row_count < _FEWEST_ROWS_TO_SORT or not 0 < vectors.dense.shape[1] <= _MOST_FEATURES_TO_SORT:
        return np.arange(len(vectors.dense))
    from scipy.spatial import KDTree

    tree = KDTree(vectors.dense, leafsize=LANES // 2, balanced_tree=False)
    order: Ints = tree.indices
    return order[np.argsort(graph_of_node[order] // _GRAPHS_TO_MIX, kind="stable")]


def _steps_per_pair(vectors: Vectors) -> int:
    """Return roughly what a pair of nodes costs, for `short_spans`."""
    entries = vectors.dense.shape[1] + len(vectors.shares) // len(vectors.dense)
    return 1 + entries // _ENTRIES_PER_STEP


@jit(allocates=False)
def _sum_panels(
    a: Vectors,
    nodes: Ints,
    graph_of_node: Ints,
    b: Vectors,
    start: int,
    stops: Ints,
    run_of_node: Ints,
    scratch: _Scratch,
    out: Floats,
) -> None:
    """Add to `out`, which is planes x graphs of `a` x runs, the sums of some of a's nodes.

    Each node needs the rows of `b` from `start` to its entry in `stops`, which never fall.
    """
    for first in range(0, len(nodes), LANES):
        last = min(first + LANES, len(nodes))
        fill_panel(scratch.panel, a, nodes[first:last])
        _sum_rows(b, start, stops[last - 1], run_of_node, scratch)
        for plane in range(len(out)):
            transpose(scratch.sums[plane], scratch.transposed, 0)
            for lane, node in enumerate(nodes[first:last]):
                sums = cast(load(scratch.transposed, lane), np.float64)
                graph = graph_of_node[node]
                store(out[plane], graph, load(out[plane], graph) + sums)
            for run in range(LANES):
                store(scratch.sums[plane], run, cast(0, np.int32))


@jit(allocates=False)
def _sum_jobs(
    jobs: Ints,
    a: Vectors,
    nodes: Ints,
    b: Vectors,
    one_run: Ints,
    run_length: int,
    scratch: _Scratch,
    out: Floats,
) -> None:
    """Add each job's Gaussians, between a range of a's nodes and one of b's, to its pair's sums."""
    for job in jobs:
        pair, first, last, start, stop = job[0], job[1], job[2], job[3], job[4]
        fill_panel(scratch.panel, a, nodes[first:last])
        for row in range(start, stop, run_length):
            _sum_rows(b, row, min(row + run_length, stop), one_run, scratch)
            for plane in range(len(out)):
                total = 0
                for lane in range(last - first):
                    total += scratch.sums[plane, 0, lane]
                out[plane, pair] += total
                store(scratch.sums[plane], 0, cast(0, np.int32))


@jit(allocates=False)
def _sum_rows(
    vectors: Vectors, start: int, stop: int, run_of_node: Ints, scratch: _Scratch
) -> None:
    """Add the Gaussians between the panel and each row from `start` to `stop` to the row's run."""
    panel = scratch.panel
    for first in range(start, stop, MOST_ROWS):
        count = min(MOST_ROWS, stop - first)
        fill_distances(vectors, first, first + count, panel)
        runs = run_of_node[first:]
        for index, rate in enumerate(scratch.rates):
            sums = scratch.sums[min(index, len(scratch.sums) - 1)]
            for base in range(0, count, LANES):
                # A test for each row would often be mispredicted, so LANES are tested at once.
                in_reach = bits_below(load(panel.nearest, base // LANES) * rate, UNDERFLOW)
                in_reach &= (1 << min(LANES, count - base)) - 1
                while in_reach:
                    row = np.uint64(base + lowest_bit(in_reach))
                    in_reach &= in_reach - 1
                    gaussians = gaussian(load(panel.distances, row), rate)
                    store(sums, runs[row], load(sums, runs[row]) + gaussians)
