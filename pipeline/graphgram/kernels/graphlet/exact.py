"""Counts of every graphlet on three or four nodes, from degrees and a few enumerated patterns.

A wedge is a path of two edges. A tailed triangle has a fourth node joined to one of its corners,
and a diamond is two triangles that share an edge. A lone pattern comes with an isolated node.
"""

import numpy as np

from graphgram.graphs import Graphs
from graphgram.support.arrays import Array, Floats, Ints, owners
from graphgram.support.jit import jit

# The columns in which `_enumerate_patterns` counts.
_TRIANGLES, _TAILED, _DIAMONDS, _CLIQUES, _CYCLES = range(5)


def count_exactly(graphs: Graphs, size: int) -> Floats:
    """Return whole-number counts as graphs x classes, the disconnected classes included."""
    adjacency = graphs.adjacency()
    degrees = np.diff(adjacency.indptr).astype(np.int64)
    # A pattern is sought only from its last node, so numbering nodes by degree makes hubs cheap.
    order = np.argsort(degrees, kind="stable")
    ranked = adjacency[order][:, order].sorted_indices()
    starts = ranked.indptr.astype(np.int64)
    neighbours = ranked.indices.astype(np.int64)
    found = np.zeros((len(degrees), 5), np.int64)
    marks, common, reached = np.zeros((3, len(degrees)), np.int64)
    _enumerate_patterns(starts, neighbours, size == 4, marks, common, reached, found)
    found = found[np.argsort(order)]

    def per_graph(by_node: Ints) -> Ints:
        # Python's integers are used, as what follows would cancel in floats and overflow 64 bits.
        return np.add.reduceat(by_node.astype(object), graphs.node_offsets[:-1])

    triangles, tailed, diamonds, cliques, cycles = (per_graph(column) for column in found.T)
    nodes = graphs.node_counts.astype(object)
    edges = np.diff(graphs.edge_offsets).astype(object)
    wedges = per_graph(_choose(degrees, 2))

    # Each count so far includes the copies that lie inside denser graphlets, and those are taken
    # off in turn. Each factor is the number of copies that one such denser graphlet holds.
    if size == 3:
        open_wedges = wedges - 3 * triangles
        one_edge = edges * (nodes - 2) - 2 * open_wedges - 3 * triangles
        classes = [triangles, open_wedges, one_edge]
    else:
        stars = per_graph(_choose(degrees.astype(object), 3))
        # A path of three edges is a middle edge and one more at each end, unless those two meet.
        extensions = (degrees - 1) * (adjacency @ (degrees - 1)).astype(np.int64)
        paths = per_graph(extensions) // 2 - 3 * triangles
        diamonds -= 6 * cliques
        cycles -= diamonds + 3 * cliques
        tailed -= 4 * diamonds + 12 * cliques
        stars -= tailed + 2 * diamonds + 4 * cliques
        paths -= 2 * tailed + 4 * cycles + 6 * diamonds + 12 * cliques
        lone_triangles = triangles * (nodes - 3) - tailed - 2 * diamonds - 4 * cliques
        denser = [cliques, diamonds, cycles, tailed, stars, paths, lone_triangles]
        lone_wedges = wedges * (nodes - 3) - np.dot([12, 8, 4, 5, 3, 2, 3], denser)
        two_edges = _choose(edges, 2) - wedges - np.dot([3, 2, 2, 1, 0, 1, 0], denser)
        classes = [*denser, lone_wedges, two_edges]
        one_edge = edges * _choose(nodes - 2, 2) - np.dot([6, 5, 4, 4, 3, 3, 3, 2, 2], classes)
        classes.append(one_edge)
    no_edges = _choose(nodes, size) - sum(classes)
    return np.column_stack([*classes, no_edges]).astype(np.float64)


def clique_steps(graphs: Graphs) -> Array:
    """Return roughly the most steps that the search for 4-cliques can take in each graph."""
    ends = graphs.endpoints()
    degrees = np.bincount(ends.ravel(), minlength=1)
    smaller_degrees = degrees[ends].min(axis=1).astype(float)
    return np.bincount(owners(graphs.edge_offsets), smaller_degrees**2, len(graphs))


def _choose(n: Ints, k: int) -> Ints:
    """Return the binomial coefficient for each entry of `n`, in that array's own type."""
    ways = n
    for taken in range(1, k):
        ways = ways * (n - taken) // (taken + 1)
    return ways


@jit(allocates=False)
def _enumerate_patterns(
    starts: Ints,
    neighbours: Ints,
    count_cliques: bool,
    marks: Ints,
    common: Ints,
    reached: Ints,
    found: Ints,
) -> None:
    """Credit each pattern, induced or not, to the row of `found` of one of its nodes.

    From each node `top` it walks to every earlier neighbour `middle`, and on to each neighbour
    `far` of that. It uses three scratch arrays:

    - `marks` is 1 for the neighbours of `top`.
    - `common` lists the neighbours that `top` and `middle` share. Each makes a triangle, and any
      two make a diamond.
    - `reached` counts the walks so far that ended at each node. Any two make a 4-cycle.
    """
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
                    found[top, _CYCLES] += reached[far]
                    reached[far] += 1
                if marks[far]:
                    common[shared] = far
                    shared += 1
                    # A triangle is met from each of its edges, but is counted only from one.
                    found[top, _TRIANGLES] += far < middle
                    found[top, _TAILED] += starts[far + 1] - starts[far] - 2
            found[top, _DIAMONDS] += shared * (shared - 1) // 2
            if count_cliques:
                cliques = _edges_below(middle, common[:shared], starts, neighbours, marks)
                found[top, _CLIQUES] += cliques
        for middle in around:
            marks[middle] = 0
            if middle < top:
                for far in neighbours[starts[middle] : starts[middle + 1]]:
                    reached[far] = 0


@jit(allocates=False)
def _edges_below(limit: int, nodes: Ints, starts: Ints, neighbours: Ints, marks: Ints) -> int:
    """Count the edges among those of `nodes` that come before `limit`.

    `nodes` are sorted and marked 1. Each is marked 2 once it is visited, and 1 again at the end.
    """
    edges = 0
    for node in nodes:
        if node < limit:
            for other in neighbours[starts[node] : starts[node + 1]]:
                edges += marks[other] == 2
            marks[node] = 2
    for node in nodes:
        marks[node] = 1
    return edges
