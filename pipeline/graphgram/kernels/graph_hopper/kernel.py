"""Comparing nodes, weighted by how often they lie at the same place of equally long paths."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, PositiveInt

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import Device, refuse_large
from graphgram.kernels.graph_hopper.weights import diameter, path_weights
from graphgram.kernels.histograms import Overlap, from_each, similarities
from graphgram.kernels.histograms.products import paired_similarities
from graphgram.kernels.mixing import hash_rows
from graphgram.kernels.pairwise import PairwiseKernel
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of, to_lists
from graphgram.support.jit import jit

# Path weights differ by many orders of magnitude, so only a Gaussian of about 1e-130 is skipped.
_LOWEST_EXPONENT = -300.0


class _Side(NamedTuple):
    """Some graphs, with their nodes end to end."""

    offsets: Ints
    labels: Ints
    attributes: Floats
    weight_offsets: Ints
    weights: Floats


class GraphHopper(PairwiseKernel, NodeFeatureKernel):
    """The sum, over pairs of equally long shortest paths, of a kernel on their nodes in turn.

    On labels, or with the linear kernel, it has explicit features, which are kept as histograms.
    """

    kind = "graph-hopper"

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    node_kernel: Literal["gaussian", "linear"] = "gaussian"
    gamma: PositiveFloat | Literal["auto"] = "auto"
    max_nodes: PositiveInt = 2000
    max_diameter: int = Field(default=100, ge=0)

    def check(self, graphs: Graphs) -> None:
        super().check(graphs)
        refuse_large(
            self, graphs, self.max_nodes, "it follows the paths between all pairs of nodes"
        )
        candidates = graphs[graphs.node_counts > self.max_diameter + 1]
        for name, links in zip(candidates.ids, _each_graph(candidates), strict=True):
            found = diameter(*links)
            if found > self.max_diameter:
                raise InputError(
                    f"{self.kind}: graph '{name}' has a diameter of {found:,}, over the limit of "
                    f"{self.max_diameter:,}, which is there because a node's features grow with "
                    "its square. Raise the kernel's max_diameter if you can afford that, or use "
                    "mmd."
                )

    def encode(self, graphs: Graphs) -> pa.Table:
        if not self._is_linear:
            return super().encode(graphs)
        labels, attributes = self._node_features(graphs)
        nodes = map(slice, graphs.node_offsets[:-1], graphs.node_offsets[1:])
        return from_each(
            _explicit_features(path_weights(*links), labels[some], attributes[some])
            for links, some in zip(_each_graph(graphs), nodes, strict=True)
        )

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        if self._is_linear:
            return similarities(a, b, [1], Overlap.PRODUCT, device, self.normalize)
        return super().compare(a, b)

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        if self._is_linear:
            return paired_similarities(a, b, [1], Overlap.PRODUCT, self.normalize)
        return super().compare_pairs(a, b)

    def describe(self, graphs: Graphs) -> pa.Table:
        labels, attributes = self._node_features(graphs)
        weights = [path_weights(*links).ravel() for links in _each_graph(graphs)]
        return pa.table(
            {
                "labels": to_lists(graphs.node_offsets, labels),
                "attributes": to_lists(
                    graphs.node_offsets * attributes.shape[1], attributes.ravel()
                ),
                "weights": to_lists(offsets_of(list(map(len, weights))), np.concatenate(weights)),
            }
        )

    def lay_out(self, table: pa.Table) -> _Side:
        offsets, labels = from_lists(table["labels"])
        attributes = from_lists(table["attributes"])[1].reshape(len(labels), -1)
        return _Side(offsets, labels, attributes, *from_lists(table["weights"]))

    def evaluate(self, a: _Side, rows: Ints, b: _Side, columns: Ints) -> Floats:
        gamma = 1 / a.attributes.shape[1] if self.gamma == "auto" else self.gamma
        return _weighted_gaussians(a, rows, b, columns, gamma)

    @property
    def _is_linear(self) -> bool:
        return self.features == "labels" or self.node_kernel == "linear"

    def _node_features(self, graphs: Graphs) -> tuple[Ints, Floats]:
        """Return the labels and the attributes. Whichever is not used is the same at every node."""
        labels = graphs.labels_or_degrees().astype(np.int64)
        if self.features == "attributes":
            labels[:] = 0
        attributes = self.attributes_of(graphs)
        return labels, np.ones((len(labels), 1)) if attributes is None else attributes


def _each_graph(graphs: Graphs) -> Iterator[tuple[Ints, Ints]]:
    """Yield each graph's lists of neighbours, with its nodes numbered from 0."""
    starts, neighbours = graphs.neighbour_lists()
    for first, last in pairwise(graphs.node_offsets.tolist()):
        own = starts[first : last + 1]
        yield own - own[0], neighbours[own[0] : own[-1]] - first


@jit()
def _explicit_features(weights: Floats, labels: Ints, attributes: Floats) -> tuple[Ints, Floats]:
    """Return the weighted sums of the attributes, by label, row of `weights` and attribute."""
    distinct = np.unique(labels)
    groups = np.searchsorted(distinct, labels)
    sums = np.zeros((len(distinct), len(weights), attributes.shape[1]))
    for row in range(len(weights)):
        for node, group in enumerate(groups):
            for column in range(attributes.shape[1]):
                sums[group, row, column] += weights[row, node] * attributes[node, column]
    entries = np.argwhere(sums)
    values = np.array([sums[group, row, column] for group, row, column in entries], np.float64)
    entries[:, 0] = distinct[entries[:, 0]]
    return hash_rows(entries), values


@jit(reorder_sums=True)
def _weighted_gaussians(a: _Side, rows: Ints, b: _Side, columns: Ints, gamma: float) -> Floats:
    values = np.empty(len(rows))
    for pair in range(len(rows)):
        left, right = _weights_of(a, rows[pair]), _weights_of(b, columns[pair])
        shared = min(len(left), len(right))
        weights = left[:shared].T @ right[:shared]
        first_a, first_b = a.offsets[rows[pair]], b.offsets[columns[pair]]
        across = b.attributes[first_b : first_b + weights.shape[1]].T.copy()
        distances = np.empty(weights.shape[1])
        total = 0.0
        for u in range(len(weights)):
            distances[:] = 0
            for column in range(len(across)):
                value = a.attributes[first_a + u, column]
                for v in range(len(distances)):
                    distances[v] += (value - across[column, v]) ** 2
            for v in range(len(distances)):
                exponent = -gamma * distances[v]
                if exponent > _LOWEST_EXPONENT and a.labels[first_a + u] == b.labels[first_b + v]:
                    total += weights[u, v] * np.exp(exponent)
        values[pair] = total
    return values


@jit()
def _weights_of(side: _Side, graph: int) -> Floats:
    flat = side.weights[side.weight_offsets[graph] : side.weight_offsets[graph + 1]]
    return flat.reshape(-1, side.offsets[graph + 1] - side.offsets[graph])
