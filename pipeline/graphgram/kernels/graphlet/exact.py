"""Counts of every graphlet on three or four nodes, from degrees and a few enumerated patterns."""

import numpy as np

from graphgram.graphs import Graphs
from graphgram.support.arrays import Array, Floats, Ints, owners
from graphgram.support.jit import jit


def count_exactly(graphs: Graphs, size: int) -> Floats:
    """Graphs x classes, in whole numbers. The disconnected classes are included."""
    adjacency = graphs.adjacency()
    degrees = np.diff(adjacency.indptr).astype(np.int64)
    # Renumbered by degree, so that hubs cost little: a pattern is only sought from its last node.
    order = np.argsort(degrees, kind="stable")
    ranked = adjacency[order][:, order].sorted_indices()
    found = np.zeros((len(degrees), 5), np.int64)
    marks, common, reached = np.zeros((3, len(degrees)), np.int64)
    _enumerate(
        ranked.indptr.astype(np.int64),
        ranked.indices.astype(np.int64),
        size == 4,
        marks,
        common,
        reached,
        found,
    )

    def per_graph(by_node: Ints) -> Ints:
        # As Python integers: the subtractions below would cancel in floats and overflow in 64 bits.
        return np.add.reduceat(by_node.astype(object), graphs.node_offsets[:-1])

    triangles, tailed, diamonds, cliques, cycles = (
        per_graph(column) for column in found[np.argsort(order)].T
    )
    n, m = graphs.node_counts.astype(object), np.diff(graphs.edge_offsets).astype(object)
    wedges = per_graph(_choose(degrees, 2))
    # Each count so far includes the copies that lie inside denser graphlets. Those are taken off in turn.
    if size == 3:
        open_wedges = wedges - 3 * triangles
        classes = [triangles, open_wedges, m * (n - 2) - 2 * open_wedges - 3 * triangles]
    else:
        stars = per_graph(_choose(degrees.astype(object), 3))
        paths = (
            per_graph((degrees - 1) * (adjacency @ (degrees - 1)).astype(np.int64)) // 2
            - 3 * triangles
        )
        diamonds -= 6 * cliques
        cycles -= diamonds + 3 * cliques
        tailed -= 4 * diamonds + 12 * cliques
        stars -= tailed + 2 * diamonds + 4 * cliques
        paths -= 2 * tailed + 4 * cycles + 6 * diamonds + 12 * cliques
        lone_triangles = triangles * (n - 3) - tailed - 2 * diamonds - 4 * cliques
        denser = [cliques, diamonds, cycles, tailed, stars, paths, lone_triangles]
        lone_wedges = wedges * (n - 3) - np.dot([12, 8, 4, 5, 3, 2, 3], denser)
        two_edges = _choose(m, 2) - wedges - np.dot([3, 2, 2, 1, 0, 1, 0], denser)
        classes = [*denser, lone_wedges, two_edges]
        classes.append(m * _choose(n - 2, 2) - np.dot([6, 5, 4, 4, 3, 3, 3, 2, 2], classes))
    return np.column_stack([*classes, _choose(n, size) - sum(classes)]).astype(np.float64)


def clique_steps(graphs: Graphs) -> Array:
    """For each graph, about how much work the search for 4-cliques can be."""
    ends = graphs.endpoints()
    smaller_degrees = np.bincount(ends.ravel(), minlength=1)[ends].min(axis=1).astype(float)
    return np.bincount(owners(graphs.edge_offsets), smaller_degrees**2, len(graphs))


def _choose(n: Ints, k: int) -> Ints:
    ways = n
    for taken in range(1, k):
        ways = ways * (n - taken) // (taken + 1)
    return ways


@jit(allocates=False)
def _enumerate(
    starts: Ints,
    neighbours: Ints,
    four: bool,
    marks: Ints,
    common: Ints,
    reached: Ints,
    found: Ints,
) -> None:
    """Credit nodes with triangles, tailed triangles, diamonds, cliques and 4-cycles, induced or not."""
    for top in range(len(found)):
        around = neighbours[starts[top] : starts[top + 1]]
        for node in around:
            marks[node] = 1
        for middle in around:
            if middle > top:
                break
            shared = 0
            for far in neighbours[starts[middle] : starts[middle + 1]]:
                if far < top:
                    found[top, 4] += reached[far]
                    reached[far] += 1
                if marks[far]:
                    common[shared] = far
                    shared += 1
                    found[top, 0] += far < middle
                    found[top, 1] += starts[far + 1] - starts[far] - 2
            found[top, 2] += shared * (shared - 1) // 2
            if four:
                found[top, 3] += _edges_below(middle, common[:shared], starts, neighbours, marks)
        for middle in around:
            marks[middle] = 0
            if middle < top:
                for far in neighbours[starts[middle] : starts[middle + 1]]:
                    reached[far] = 0


@jit(allocates=False)
def _edges_below(limit: int, nodes: Ints, starts: Ints, neighbours: Ints, marks: Ints) -> int:
    """The edges among those of `nodes`, which are sorted and marked 1, that come before `limit`."""
    edges = 0
    for node in nodes:
        if node < limit:
            for other in neighbours[starts[node] : starts[node + 1]]:
                edges += marks[other] == 2
            marks[node] = 2
    for node in nodes:
        marks[node] = 1
    return edges
