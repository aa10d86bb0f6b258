"""The core framework (Nikolentzos, Meladianos, Limnios and Vazirgiannis 2018)."""

import sys
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from pydantic import Field

from graphgram.graphs import Graphs
from graphgram.kernels.frameworks.base import Framework
from graphgram.support.arrays import Array, Ints, offsets_of, owners
from graphgram.support.jit import jit


class CoreFramework(Framework):
    """The sum of the base kernel over the k-cores, from the whole graph, which is k = 0.

    A k-core is the largest subgraph in which every node has at least k neighbours.
    """

    kind = "core"

    base: dict[str, Any] = Field(default={"kind": "shortest-path"}, validate_default=True)

    @property
    def depths(self) -> Sequence[int]:
        return [sys.maxsize]

    @property
    def is_structural(self) -> bool:
        return self.base_kernel.is_structural

    def layers(self, graphs: Graphs) -> Iterator[tuple[Ints, Graphs]]:
        positions = np.arange(len(graphs))
        for degree in count(1):
            yield positions, graphs
            kept = _in_core(*graphs.neighbour_lists(), degree)
            if not kept.any():
                return
            remaining, graphs = _induced(graphs, kept)
            positions = positions[remaining]


@jit()
def _in_core(starts: Ints, neighbours: Ints, least_degree: int) -> Array:
    """Return which nodes remain once those with too few neighbours are peeled off."""
    degrees = np.diff(starts)
    peeled = list(np.flatnonzero(degrees < least_degree))
    while peeled:
        node = peeled.pop()
        for neighbour in neighbours[starts[node] : starts[node + 1]]:
            degrees[neighbour] -= 1
            if degrees[neighbour] == least_degree - 1:
                peeled.append(neighbour)
    return degrees >= least_degree


def _induced(graphs: Graphs, nodes: Array) -> tuple[Ints, Graphs]:
    """Return the positions of the graphs that have any of the nodes, and their subgraphs."""
    ends = graphs.endpoints()
    edges = nodes[ends[:, 0]] & nodes[ends[:, 1]]
    nodes_before = offsets_of(nodes)
    node_offsets = nodes_before[graphs.node_offsets]
    edge_offsets = offsets_of(edges)[graphs.edge_offsets]
    remaining = np.flatnonzero(np.diff(node_offsets))
    bounds = np.append(remaining, len(graphs))

    def take(values: Array | None, mask: Array) -> Array | None:
        return None if values is None else values[mask]

    return remaining, Graphs(
        ids=graphs.ids[remaining],
        node_offsets=node_offsets[bounds],
        edge_offsets=edge_offsets[bounds],
        edges=nodes_before[ends[edges]] - node_offsets[owners(edge_offsets), None],
        node_labels=take(graphs.node_labels, nodes),
        node_attributes=take(graphs.node_attributes, nodes),
        edge_labels=take(graphs.edge_labels, edges),
        edge_weights=take(graphs.edge_weights, edges),
        edge_directions=take(graphs.edge_directions, edges),
    )
