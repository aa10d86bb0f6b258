"""The graph neural tangent kernel (Du, Hou, Póczos, Salakhutdinov, Wang and Xu 2019).

For two graphs, `sigma` holds the covariance of each pair of their nodes in an infinitely wide
network, and `theta` holds the tangent kernel. Both pass through the network's blocks.
"""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.polynomial import Chebyshev, Polynomial
from pydantic import Field, PositiveInt

from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import refuse_large
from graphgram.kernels.pairwise import PairwiseKernel
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of, to_lists
from graphgram.support.jit import jit

# On 0 to 1, arccos(x) is sqrt(1 - x) times this polynomial, to 1e-11. Unlike arccos, it vectorises.
_ARCCOS = tuple(
    Chebyshev.interpolate(lambda x: np.arccos(x) / np.sqrt(1 - x), 12, domain=[0, 1])
    .convert(kind=Polynomial)
    .coef[::-1]
)


class _Network(NamedTuple):
    layers: int
    averages: bool
    jumps: bool
    uses_labels: bool


class _Side(NamedTuple):
    """Some graphs, with their nodes end to end."""

    offsets: Ints
    starts: Ints
    neighbours: Ints  # These are numbered within each graph.
    labels: Ints
    attributes: Floats
    deviations: Floats  # Blocks x nodes: the root of each node's own covariance.


class GNTK(PairwiseKernel, NodeFeatureKernel):
    """The tangent kernel of a network of `blocks` blocks, each with `layers` ReLU layers."""

    kind = "gntk"

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    blocks: int = Field(default=2, ge=1, le=20)
    layers: int = Field(default=2, ge=1, le=20)
    aggregation: Literal["sum", "mean"] = "sum"
    jumping_knowledge: bool = True
    max_nodes: PositiveInt = 2000

    def check(self, graphs: Graphs) -> None:
        super().check(graphs)
        refuse_large(self, graphs, self.max_nodes, "it holds matrices of every pair of nodes")

    def describe(self, graphs: Graphs) -> pa.Table:
        offsets = graphs.node_offsets
        starts, neighbours = graphs.neighbour_lists()
        neighbours -= np.repeat(offsets[:-1], np.diff(starts[offsets]))
        labels = graphs.labels_or_degrees().astype(np.int64)
        given = self.attributes_of(graphs)
        attributes = np.empty((len(labels), 0)) if given is None else np.array(given, order="C")
        deviations = np.empty((self.blocks, len(labels)))
        side = _Side(offsets.copy(), starts, neighbours, labels, attributes, deviations)
        for graph in range(len(graphs)):
            _tangent_kernel(side, graph, side, graph, self._network, True)
        return pa.table(
            {
                "degrees": to_lists(offsets, np.diff(starts)),
                "neighbours": to_lists(starts[offsets], neighbours),
                "labels": to_lists(offsets, labels),
                "attributes": to_lists(offsets * attributes.shape[1], attributes.ravel()),
                "deviations": to_lists(offsets * self.blocks, deviations.T.ravel()),
            }
        )

    def lay_out(self, table: pa.Table) -> _Side:
        offsets, labels = from_lists(table["labels"])
        return _Side(
            offsets=offsets,
            starts=offsets_of(from_lists(table["degrees"])[1]),
            neighbours=from_lists(table["neighbours"])[1].copy(),
            labels=labels.copy(),
            attributes=from_lists(table["attributes"])[1].reshape(len(labels), -1).copy(),
            deviations=from_lists(table["deviations"])[1].reshape(len(labels), -1).T.copy(),
        )

    def evaluate(self, a: _Side, rows: Ints, b: _Side, columns: Ints) -> Floats:
        return _evaluate(a, rows, b, columns, self._network)

    @property
    def _network(self) -> _Network:
        averages, uses_labels = self.aggregation == "mean", self.features != "attributes"
        return _Network(self.layers, averages, self.jumping_knowledge, uses_labels)


@jit()
def _evaluate(a: _Side, rows: Ints, b: _Side, columns: Ints, network: _Network) -> Floats:
    values = np.empty(len(rows))
    for pair in range(len(rows)):
        values[pair] = _tangent_kernel(a, rows[pair], b, columns[pair], network, False)
    return values


@jit(reorder_sums=True)
def _tangent_kernel(
    a: _Side, row: int, b: _Side, column: int, network: _Network, sets_deviations: bool
) -> float:
    """Return the kernel of two graphs. Given one graph twice, it can fill in its deviations."""
    first_a, first_b = a.offsets[row], b.offsets[column]
    sigma = _inputs(a, first_a, a.offsets[row + 1], b, first_b, b.offsets[column + 1], network)
    theta = sigma.copy()
    total = theta.sum()
    for block in range(len(a.deviations)):
        # Aggregating over both graphs leaves the matrices transposed, so the graphs change places.
        sigma = _aggregate(_aggregate(sigma, a, first_a, network).T.copy(), b, first_b, network)
        theta = _aggregate(_aggregate(theta, a, first_a, network).T.copy(), b, first_b, network)
        a, first_a, b, first_b = b, first_b, a, first_a
        down = a.deviations[block, first_a : first_a + sigma.shape[0]]
        across = b.deviations[block, first_b : first_b + sigma.shape[1]]
        if sets_deviations:
            for node in range(len(down)):
                down[node] = np.sqrt(max(sigma[node, node], 0))
        scales = np.outer(down, across).ravel()
        for _ in range(network.layers):
            _relu_layer(sigma.ravel(), theta.ravel(), scales)
        total = theta.sum() + (total if network.jumps else 0.0)
    return total


@jit(reorder_sums=True)
def _inputs(
    a: _Side, first_a: int, last_a: int, b: _Side, first_b: int, last_b: int, network: _Network
) -> Floats:
    """Return the dot products of two graphs' node features, in which labels are one-hot."""
    products = np.empty((last_a - first_a, last_b - first_b))
    for u in range(first_a, last_a):
        for v in range(first_b, last_b):
            total = 1.0 if network.uses_labels and a.labels[u] == b.labels[v] else 0.0
            for feature in range(a.attributes.shape[1]):
                total += a.attributes[u, feature] * b.attributes[v, feature]
            products[u - first_a, v - first_b] = total
    return products


@jit()
def _aggregate(matrix: Floats, side: _Side, first: int, network: _Network) -> Floats:
    """Return the sum, or the mean, of each node's row and its neighbours' rows."""
    out = matrix.copy()
    for node in range(len(matrix)):
        start, stop = side.starts[first + node], side.starts[first + node + 1]
        for entry in range(start, stop):
            neighbour = np.uint64(side.neighbours[entry])
            for column in range(matrix.shape[1]):
                out[node, column] += matrix[neighbour, column]
        if network.averages:
            share = 1 / (stop - start + 1)
            for column in range(matrix.shape[1]):
                out[node, column] *= share
    return out


@jit(allocates=False)
def _relu_layer(sigma: Floats, theta: Floats, scales: Floats) -> None:
    """Pass both through one layer. Its factor of 2 leaves each node's own covariance unchanged."""
    for pair in range(len(sigma)):
        cosine = sigma[pair] / scales[pair] if scales[pair] > 0 else 0.0
        size = min(abs(cosine), 1.0)
        root = np.sqrt(1 - size)
        polynomial = 0.0
        for coefficient in _ARCCOS:
            polynomial = polynomial * size + coefficient
        acute = root * polynomial * (1 / np.pi)
        slope = 1 - acute if cosine >= 0 else acute
        sigma[pair] = sigma[pair] * slope + scales[pair] * root * np.sqrt(1 + size) * (1 / np.pi)
        theta[pair] = theta[pair] * slope + sigma[pair]
