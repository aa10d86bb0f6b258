"""A batch as the network sees it, and GraphCL's ways of damaging one."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from graphgram.graphs import Graphs
from graphgram.support.arrays import Array, Floats, Ints, offsets_of, owners
from graphgram.support.jit import jit

Augmentation = Literal["nodes", "edges", "features", "subgraph"]


class View(NamedTuple):
    inputs: csr_array  # Nodes x features.
    links: csr_array  # The adjacency matrix, with a loop at each node.
    offsets: Ints  # Where each graph's nodes start.

    @classmethod
    def of(cls, graphs: Graphs, inputs: csr_array) -> "View":
        return cls(inputs, _links(graphs.endpoints(), inputs.shape[0]), graphs.node_offsets)

    @property
    def pooling(self) -> csr_array:
        """The matrix of graphs x nodes that adds up each graph's nodes."""
        nodes = np.arange(self.offsets[-1])
        return csr_array((np.ones(len(nodes)), nodes, self.offsets))

    def keeping(self, nodes: Array) -> "View":
        links = self.links[nodes][:, nodes]
        return View(self.inputs[nodes], links, offsets_of(nodes)[self.offsets])


def augmented(
    graphs: Graphs, whole: View, how: Augmentation, share: float, rng: np.random.Generator
) -> View:
    """Return a view in which about `share` of each graph is dropped, moved or masked."""
    draws = rng.random(graphs.node_offsets[-1])
    if how == "features":
        return whole._replace(inputs=csr_array(diags_array(1.0 * (draws >= share)) @ whole.inputs))
    if how == "nodes":
        # The node with a graph's highest draw always stays, so no graph becomes empty.
        highest = np.maximum.reduceat(draws, graphs.node_offsets[:-1])
        return whole.keeping(draws >= np.minimum(share, highest)[owners(graphs.node_offsets)])
    if how == "subgraph":
        return whole.keeping(_grown(*graphs.neighbour_lists(), whole.offsets, 1 - share, draws))

    ends = graphs.endpoints()
    moved = rng.random(len(ends)) < share
    homes = owners(graphs.edge_offsets)[moved, None]
    bounds = graphs.node_offsets[homes], graphs.node_offsets[homes + 1]
    ends[moved] = rng.integers(*bounds, size=(len(homes), 2))
    return whole._replace(links=_links(ends, len(draws)))


def _links(ends: Ints, nodes: int) -> csr_array:
    one_way = csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(nodes, nodes))
    return csr_array(one_way + one_way.T + eye_array(nodes)).sign().sorted_indices()


@jit()
def _grown(starts: Ints, neighbours: Ints, offsets: Ints, share: float, draws: Floats) -> Array:
    """Grow a connected part of each graph from a random node, up to `share` of its nodes."""
    kept, seen = np.zeros(len(draws), np.bool_), np.zeros(len(draws), np.bool_)
    for graph in range(len(offsets) - 1):
        first, size = offsets[graph], offsets[graph + 1] - offsets[graph]
        frontier = [first + int(draws[first] * size)]
        seen[frontier[0]] = True
        for step in range(int(np.ceil(share * size))):
            if not frontier:
                break
            node = frontier.pop(int(draws[first + step] * len(frontier)))
            kept[node] = True
            for neighbour in neighbours[starts[node] : starts[node + 1]]:
                if not seen[neighbour]:
                    seen[neighbour] = True
                    frontier.append(neighbour)
    return kept
