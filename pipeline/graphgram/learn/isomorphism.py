"""Finding graphs that are the same but for the order of their nodes.

Labels, attributes, weights and direction all count.
"""

from typing import Any

import numpy as np

from graphgram.graphs import Graphs, edge_data
from graphgram.kernels.mixing import hash_rows, mix
from graphgram.support.arrays import Array, Ints, by_group
from graphgram.support.jit import jit


def invariants(graphs: Graphs) -> Array:
    """Return a hash of each graph that isomorphic ones share, as do a few others."""
    colours, _ = _stable_colours(graphs)
    return np.add.reduceat(colours, graphs.node_offsets[:-1])


def isomorphic_groups(graphs: Graphs) -> Ints:
    """Return, for each graph, the position of the first one that is isomorphic to it."""
    import networkx as nx

    colours, ends = _stable_colours(graphs)
    _, codes = np.unique(np.add.reduceat(colours, graphs.node_offsets[:-1]), return_inverse=True)
    firsts = np.arange(len(graphs))
    for _, candidates in by_group(codes):
        distinct: dict[int, Any] = {}
        for position in candidates.tolist():
            graph = _as_networkx(graphs, position, colours, ends)
            matches = (
                first
                for first, other in distinct.items()
                if nx.utils.graphs_equal(graph, other)
                or nx.vf2pp_is_isomorphic(graph, other, node_label="colour")
            )
            firsts[position] = next(matches, position)
            if firsts[position] == position:
                distinct[position] = graph
    return firsts


def _stable_colours(graphs: Graphs) -> tuple[Array, Array]:
    """Return each node's Weisfeiler-Lehman colour, and a code for each end of each edge."""
    nodes = np.zeros((graphs.node_offsets[-1], 1), np.int64)
    if graphs.node_labels is not None:
        nodes[:, 0] = graphs.node_labels
    if graphs.node_attributes is not None:
        nodes = np.column_stack([nodes, _bits(graphs.node_attributes)])
    weights, directions = edge_data(graphs)
    labels = np.zeros(len(weights), np.int64) if graphs.edge_labels is None else graphs.edge_labels
    ends = [
        hash_rows(np.column_stack([labels, _bits(weights[:, way]), directions[:, way]]))
        for way in ([0, 1], [1, 0])
    ]
    colours, codes = hash_rows(nodes).view(np.uint64), np.column_stack(ends).view(np.uint64)
    _refine(graphs.node_offsets, graphs.edge_offsets, graphs.edges.astype(np.int64), codes, colours)
    return colours, codes


def _bits(values: Array) -> Ints:
    return np.ascontiguousarray(values + 0.0, np.float64).view(np.int64)  # This makes -0.0 zero.


@jit()
def _refine(
    node_offsets: Ints, edge_offsets: Ints, edges: Ints, ends: Array, all_colours: Array
) -> None:
    """Fold in each node's neighbours, until that tells no more of a graph's nodes apart."""
    for graph in range(len(node_offsets) - 1):
        colours = all_colours[node_offsets[graph] : node_offsets[graph + 1]]
        distinct = 0
        while distinct < len(np.unique(colours)):
            distinct = len(np.unique(colours))
            around = np.zeros(len(colours), np.uint64)
            for edge in range(edge_offsets[graph], edge_offsets[graph + 1]):
                low, high = edges[edge]
                around[low] += mix(colours[high], ends[edge, 0])
                around[high] += mix(colours[low], ends[edge, 1])
            for node in range(len(colours)):
                colours[node] = mix(colours[node], around[node])


def _as_networkx(graphs: Graphs, position: int, colours: Array, ends: Array) -> Any:
    """VF2++ compares only nodes, so where edges differ, each of their ends becomes a node."""
    import networkx as nx

    own_nodes = slice(*graphs.node_offsets[position : position + 2])
    own_edges = slice(*graphs.edge_offsets[position : position + 2])
    edges, labels = graphs.edges[own_edges], colours[own_nodes]
    if len(np.unique(ends[own_edges])) > 1:
        halves = len(labels) + np.arange(edges.size).reshape(-1, 2)
        edges = np.vstack([halves, np.column_stack([edges.ravel(), halves.ravel()])])
        labels = np.concatenate([labels, ends[own_edges].ravel()])
    graph = nx.Graph()
    graph.add_nodes_from((node, {"colour": label}) for node, label in enumerate(labels.tolist()))
    graph.add_edges_from(edges.tolist())
    return graph
