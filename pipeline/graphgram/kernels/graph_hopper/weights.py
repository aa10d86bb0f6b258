"""How often each node lies at each place of the shortest paths of each length.

A path and its reverse both count, so the two places at equal distances from the ends have equal
counts. They share one row, times sqrt(2), which leaves every dot product as it was. Rows come in
order of the paths' length, so a graph of smaller diameter has the first rows of a larger one's.
"""

import numpy as np

from graphgram.kernels.traversal import breadth_first, forget
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit


@jit()
def diameter(starts: Ints, neighbours: Ints) -> int:
    """Return the number of edges in a graph's longest shortest path."""
    nodes = len(starts) - 1
    distances, queue = np.full(nodes, -1), np.empty(nodes, np.int64)
    longest = 0
    for root in range(nodes):
        reached = breadth_first(root, nodes, starts, neighbours, distances, queue)
        longest = max(longest, distances[queue[reached - 1]])
        forget(queue[:reached], distances)
    return longest


@jit()
def path_weights(starts: Ints, neighbours: Ints) -> Floats:
    """Return one graph's counts, as (length, place) x nodes."""
    nodes = len(starts) - 1
    longest = diameter(starts, neighbours)
    weights = np.zeros((nodes, _first_row(longest + 1)))
    distances, queue = np.full(nodes, -1), np.empty(nodes, np.int64)
    arriving = np.empty(nodes)  # The shortest paths from the root to each node.
    leaving = np.empty((nodes, longest + 1))  # The ways to extend those by each number of edges.
    for root in range(nodes):
        reached = breadth_first(root, nodes, starts, neighbours, distances, queue)
        depth = distances[queue[reached - 1]]
        for node in queue[:reached]:
            arriving[node] = node == root
            leaving[node] = 0
            leaving[node, 0] = 1
            for other in neighbours[starts[node] : starts[node + 1]]:
                if distances[other] < distances[node]:
                    arriving[node] += arriving[other]
        for node in queue[:reached][::-1]:
            before = distances[node]
            for other in neighbours[starts[node] : starts[node + 1]]:
                if distances[other] < before:
                    for after in range(depth - before + 1):
                        leaving[other, after + 1] += leaving[node, after]
            for after in range(before, depth - before + 1):
                count = arriving[node] * leaving[node, after]
                row = _first_row(before + after) + before
                weights[node, row] += count if before == after else np.sqrt(2) * count
        forget(queue[:reached], distances)
    return weights.T.copy()


@jit(allocates=False, inline=True)
def _first_row(length: int) -> int:
    """Return how many rows the paths of fewer edges than `length` have."""
    return (length + 1) ** 2 // 4
