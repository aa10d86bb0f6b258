"""Breadth-first search inside compiled loops."""

from graphgram.support.arrays import Ints
from graphgram.support.jit import jit


@jit(allocates=False, inline=True)
def breadth_first(
    source: int, depth: int, starts: Ints, neighbours: Ints, distances: Ints, queue: Ints
) -> int:
    """Put the nodes within `depth` of `source` in `queue`, nearest first, and return how many.

    Every entry of `distances` must be -1. Those of the nodes found are set, and the caller sets
    them back, so that a search costs no more than what it reaches.
    """
    queue[0] = source
    distances[source] = 0
    head, tail = 0, 1
    while head < tail and distances[queue[head]] < depth:
        node = queue[head]
        head += 1
        for neighbour in neighbours[starts[node] : starts[node + 1]]:
            if distances[neighbour] < 0:
                queue[tail] = neighbour
                distances[neighbour] = distances[node] + 1
                tail += 1
    return tail


@jit(allocates=False, inline=True)
def forget(nodes: Ints, distances: Ints) -> None:
    """Set the distances of the nodes that a search found back to -1."""
    for node in nodes:
        distances[node] = -1
