"""Grouping nodes by modularity, as Louvain does (Blondel et al. 2008).

The library's Leiden takes a node's volume from its links to others. That is wrong for a supernode,
most of whose links lie within it, so here those count too.
"""

import numpy as np

from graphgram.learn.clustering.neighbor_graph import NeighborGraph
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

_MOST_SWEEPS = 8


def louvain(graph: NeighborGraph, resolution: float, seed: int) -> Ints:
    """Return each node's community.

    Nodes move into groups, the graph of those groups is divided in the same way, and the nodes then
    move once more, since a group may have taken some of them to the wrong side.
    """
    groups = _moved(graph, np.arange(len(graph)), resolution, seed)
    if groups.max() + 1 == len(graph):
        return groups
    coarse = NeighborGraph(graph.merged(groups), np.bincount(groups, graph.counts).astype(int))
    return _moved(graph, louvain(coarse, resolution, seed)[groups], resolution, seed)


def _moved(graph: NeighborGraph, groups: Ints, resolution: float, seed: int) -> Ints:
    """Return the groups after each node in turn has gone where it adds most to the modularity."""
    weights, volumes = graph.weights, graph.degrees
    order = np.random.default_rng(seed).permutation(len(graph))
    starts, targets = weights.indptr.astype(np.int64), weights.indices.astype(np.int32, copy=False)
    values, groups = weights.data.astype(np.float32, copy=False), groups.astype(np.int64)
    totals = np.bincount(groups, volumes).astype(np.float64)
    _move(starts, targets, values, volumes, resolution / volumes.sum(), order, groups, totals)
    return np.unique(groups, return_inverse=True)[1]


@jit()
def _move(
    starts: Ints,
    targets: Ints,
    weights: Floats,
    volumes: Floats,
    penalty: float,
    order: Ints,
    groups: Ints,
    totals: Floats,
) -> None:
    """Change `groups`, and `totals`, which has their volumes.

    A node gains the weight of its links to a group, less `penalty` times both their volumes.
    """
    linked = np.zeros(len(volumes))  # This is the weight from one node to each group.
    for _ in range(_MOST_SWEEPS):
        moves = 0
        for node in order:
            own, cost = groups[node], penalty * volumes[node]
            entries = range(starts[node], starts[node + 1])
            totals[own] -= volumes[node]
            for entry in entries:
                if targets[entry] != node:
                    linked[groups[targets[entry]]] += weights[entry]
            best, best_gain = own, linked[own] - cost * totals[own]
            for entry in entries:
                group = groups[targets[entry]]
                gain = linked[group] - cost * totals[group]
                if gain > best_gain:
                    best, best_gain = group, gain
            for entry in entries:
                linked[groups[targets[entry]]] = 0
            groups[node] = best
            totals[best] += volumes[node]
            moves += best != own
        if not moves:
            break
