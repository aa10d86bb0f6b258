"""Grouping nodes by modularity, as Louvain does (Blondel et al. 2008).

The library's Leiden takes a node's volume from its links to others. That is wrong for a supernode,
most of whose links lie within it, so here the volumes are given.
"""

import numpy as np
from scipy.sparse import csr_array

from graphgram.learn.clustering.neighbor_graph import NeighborGraph
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

_MOST_SWEEPS = 8


def move_nodes(weights: csr_array, volumes: Floats, penalty: float, seed: int) -> Ints:
    """Return a group for each node of a symmetric graph, by moving one node at a time.

    A node gains the weight of its links to a group, less `penalty` times both their volumes.
    """
    order = np.random.default_rng(seed).permutation(len(volumes))
    starts, targets = weights.indptr.astype(np.int64), weights.indices.astype(np.int32)
    values = weights.data.astype(np.float32)
    groups = _move(starts, targets, values, volumes.astype(np.float64), penalty, order)
    return np.unique(groups, return_inverse=True)[1]


def louvain(graph: NeighborGraph, resolution: float, seed: int) -> Ints:
    """Return each node's community, by moving nodes and merging the groups until none moves."""
    penalty = resolution / graph.degrees.sum()
    communities: Ints = np.arange(len(graph))
    while True:
        groups = move_nodes(graph.weights, graph.degrees, penalty, seed)
        communities = groups[communities]
        if groups.max() + 1 == len(graph):
            return communities
        graph = NeighborGraph(graph.merged(groups), np.bincount(groups, graph.counts).astype(int))


@jit()
def _move(
    starts: Ints, targets: Ints, weights: Floats, volumes: Floats, penalty: float, order: Ints
) -> Ints:
    groups = np.arange(len(volumes))
    totals = volumes.copy()  # This is each group's volume.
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
    return groups
