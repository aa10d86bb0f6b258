"""The random-walk kernel on labels: the walks in the direct product of two graphs.

The product has a node for each pair of nodes with equal labels, and an edge wherever both graphs
have one, with equal labels. It is built for each pair of graphs, as a list of edges.
"""

from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import refuse_costly
from graphgram.kernels.mixing import hash_rows
from graphgram.kernels.pairwise import PairwiseKernel
from graphgram.kernels.random_walk.series import WalkSeries
from graphgram.support.arrays import Floats, Ints, from_lists, owners, to_lists
from graphgram.support.jit import jit

_TOLERANCE = 1e-11  # Relative to the sum.


class _Side(NamedTuple):
    """Some graphs, whose nodes are numbered in order of label. An arc is an edge taken one way."""

    node_offsets: Ints
    labels: Ints
    arc_offsets: Ints
    arc_keys: Ints  # A hash of the arc's label and those of its ends, sorted within each graph.
    tails: Ints
    heads: Ints


class LabelledRandomWalk(PairwiseKernel, WalkSeries):
    """The sum over t of c_t times the pairs of walks of length t that have the same labels."""

    # The exponential series is summed as it is, and exp(700) would overflow.
    _limits: ClassVar[dict[str, float]] = WalkSeries._limits | {"exponential": 500}

    def check(self, graphs: Graphs) -> None:
        steps = (graphs.node_counts + 2.0 * np.diff(graphs.edge_offsets)) ** 2
        refuse_costly(self, graphs, steps, self.max_steps, "leave out the labels")
        super().check(graphs)

    def describe(self, graphs: Graphs) -> pa.Table:
        labels = np.zeros(graphs.node_offsets[-1], np.int64)
        if self.node_labels:
            labels[:] = graphs.labels_or_degrees()
        graph_of_node = owners(graphs.node_offsets)
        by_label = np.lexsort([labels, graph_of_node])
        numbers = np.argsort(by_label) - graphs.node_offsets[graph_of_node]

        ends = graphs.endpoints()
        tails, heads = ends.ravel(), ends[:, ::-1].ravel()
        bonds = np.zeros(len(tails), np.int64)
        if self.edge_labels and graphs.edge_labels is not None:
            bonds[:] = graphs.edge_labels.repeat(2)
        keys = hash_rows(np.column_stack([labels[tails], bonds, labels[heads]]))
        by_key = np.lexsort([keys, graph_of_node[tails]])
        arc_offsets = 2 * graphs.edge_offsets
        return pa.table(
            {
                "labels": to_lists(graphs.node_offsets, labels[by_label]),
                "arc_keys": to_lists(arc_offsets, keys[by_key]),
                "tails": to_lists(arc_offsets, numbers[tails[by_key]]),
                "heads": to_lists(arc_offsets, numbers[heads[by_key]]),
            }
        )

    def lay_out(self, table: pa.Table) -> _Side:
        node_offsets, labels = from_lists(table["labels"])
        arc_offsets, keys = from_lists(table["arc_keys"])
        tails, heads = (from_lists(table[name])[1].copy() for name in ("tails", "heads"))
        return _Side(node_offsets, labels.copy(), arc_offsets, keys.copy(), tails, heads)

    def evaluate(self, a: _Side, rows: Ints, b: _Side, columns: Ints) -> Floats:
        return _sum_walks(a, rows, b, columns, self.lambda_, self.series == "geometric")


@jit()
def _sum_walks(
    a: _Side, rows: Ints, b: _Side, columns: Ints, rate: float, is_geometric: bool
) -> Floats:
    sums = np.empty(len(rows))
    for pair in range(len(rows)):
        nodes, edges = _direct_product(a, rows[pair], b, columns[pair])
        if is_geometric:
            sums[pair] = _geometric_series(nodes, edges, rate)
        else:
            sums[pair] = _exponential_series(nodes, edges, rate)
    return sums


@jit()
def _direct_product(a: _Side, row: int, b: _Side, column: int) -> tuple[int, Ints]:
    """Return the product's number of nodes, and each of its edges once."""
    labels_a = a.labels[a.node_offsets[row] : a.node_offsets[row + 1]]
    labels_b = b.labels[b.node_offsets[column] : b.node_offsets[column + 1]]
    first, last = _matches(labels_a, labels_b)
    # The product's node for u and v has the number shifts[u] + v.
    shifts = np.cumsum(last - first) - last
    nodes = (last - first).sum()

    arcs_a = slice(a.arc_offsets[row], a.arc_offsets[row + 1])
    arcs_b = slice(b.arc_offsets[column], b.arc_offsets[column + 1])
    first, last = _matches(a.arc_keys[arcs_a], b.arc_keys[arcs_b])
    tails_a, heads_a = a.tails[arcs_a], a.heads[arcs_a]
    tails_b, heads_b = b.tails[arcs_b], b.heads[arcs_b]
    edges = np.empty(((last - first).sum() // 2, 2), np.uint32)
    used = 0
    for arc in range(len(first)):
        if tails_a[arc] < heads_a[arc]:
            for match in range(first[arc], last[arc]):
                edges[used, 0] = shifts[tails_a[arc]] + tails_b[match]
                edges[used, 1] = shifts[heads_a[arc]] + heads_b[match]
                used += 1
    return nodes, edges


@jit()
def _matches(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """Return where each value of `a` starts and ends in `b`. Both are sorted."""
    first, last = np.empty(len(a), np.int64), np.empty(len(a), np.int64)
    start = stop = 0
    for position, value in enumerate(a):
        while start < len(b) and b[start] < value:
            start += 1
        while stop < len(b) and b[stop] <= value:
            stop += 1
        first[position], last[position] = start, stop
    return first, last


@jit(allocates=False)
def _multiply(edges: Ints, x: Floats, out: Floats) -> None:
    out[:] = 0
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        out[u] += x[v]
        out[v] += x[u]


@jit(reorder_sums=True)
def _exponential_series(nodes: int, edges: Ints, rate: float) -> float:
    """Return 1^T exp(rate A) 1. With x = sqrt(c_2s) A^s 1, each product gives two terms."""
    x, product = np.ones(nodes), np.empty(nodes)
    total, even = 0.0, float(nodes)
    length = 0
    while even > _TOLERANCE * total:
        _multiply(edges, x, product)
        total += even
        factor = rate / np.sqrt((length + 1) * (length + 2))
        odd = even = 0.0
        for node in range(nodes):
            odd += x[node] * product[node]
            x[node] = factor * product[node]
            even += x[node] * x[node]
        total += rate / (length + 1) * odd
        length += 2
    return total


@jit(reorder_sums=True)
def _geometric_series(nodes: int, edges: Ints, rate: float) -> float:
    """Return 1^T (I - rate A)^-1 1, by conjugate gradients, each step of which adds to it."""
    residual, direction, product = np.ones(nodes), np.ones(nodes), np.empty(nodes)
    total, square = 0.0, float(nodes)
    while square > _TOLERANCE * total:
        _multiply(edges, direction, product)
        curvature = 0.0
        for node in range(nodes):
            product[node] = direction[node] - rate * product[node]
            curvature += direction[node] * product[node]
        step = square / curvature
        total += step * square
        previous, square = square, 0.0
        for node in range(nodes):
            residual[node] -= step * product[node]
            square += residual[node] * residual[node]
        for node in range(nodes):
            direction[node] = residual[node] + square / previous * direction[node]
    return total
