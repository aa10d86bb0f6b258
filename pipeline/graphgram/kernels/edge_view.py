"""The edges as a kernel sees them: with or without their weights and direction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphgram.graphs import Graphs, edge_data, has_edge_data, without_edge_data
from graphgram.support.arrays import Array, Floats
from graphgram.support.edges import LARGEST_WEIGHT


class EdgeUse(NamedTuple):
    """How a kernel sees the edges. By default they are undirected, and all weigh the same."""

    weights: bool = False
    directed: bool = False
    unit: float = 1.0  # The weight that counts as 1.

    def values(self, graphs: Graphs) -> tuple[Floats, Array]:
        """Return each edge's weight up and down, and whether it runs up and down."""
        weights, directions = edge_data(graphs, self.weights, self.directed)
        return self._scaled(weights), directions

    def adjacency(self, graphs: Graphs) -> csr_array:
        matrix = graphs.adjacency(weights=self.weights, directed=self.directed)
        matrix.data = self._scaled(matrix.data)
        return matrix

    def only_what_is_used(self, graphs: Graphs) -> Graphs:
        """Drop the rest, which would otherwise steer a sample through the digests."""
        if not (has_edge_data(graphs) and (self.weights or self.directed)):
            return without_edge_data(graphs)
        weights, directions = edge_data(graphs, self.weights, self.directed)
        return replace(graphs, edge_weights=weights, edge_directions=directions)

    def _scaled(self, weights: Floats) -> Floats:
        if self.unit == 1:
            return weights
        with np.errstate(over="ignore"):
            return np.clip(weights / self.unit, -LARGEST_WEIGHT, LARGEST_WEIGHT)


PLAIN_EDGES = EdgeUse()
