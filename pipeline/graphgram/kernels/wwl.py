"""The Wasserstein Weisfeiler-Lehman kernel (Togninalli et al. 2019)."""

from collections.abc import Iterable
from itertools import chain
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import diags_array
from scipy.spatial.distance import cdist

from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import Depth, Device, OneOrMore, refuse_large
from graphgram.kernels.edge_view import EdgeUse
from graphgram.kernels.histograms import Overlap, count_keys, similarities
from graphgram.kernels.wl import ColourKernel
from graphgram.support.arrays import Floats, from_lists, to_lists

_MOST_PIVOTS = 2**31 - 1


class WassersteinWL(NodeFeatureKernel, ColourKernel):
    """exp(-lambda W1), where W1 is the cost of moving one graph's node embeddings to another's."""

    kind = "wwl"
    swept = "lambda_"

    features: Literal["auto", "labels", "attributes"] = "auto"
    iterations: Depth = 3
    lambda_: OneOrMore[PositiveFloat] = Field(default=(1.0,), alias="lambda")
    max_nodes: PositiveInt = 2000

    def fit(self, batches: Iterable[Graphs]) -> Self:
        rest = iter(batches)
        first = next(rest)
        # On labels, this reads only the first batch, and leaves the rest for the bins.
        kernel = super().fit(chain([first], rest))
        return kernel._with_bins(chain([first], rest)) if kernel.features == "labels" else kernel

    def check(self, graphs: Graphs) -> None:
        super().check(graphs)
        if self.features != "labels":
            reason = "transport between attributes takes cubic time"
            refuse_large(self, graphs, self.max_nodes, reason)

    def encode(self, graphs: Graphs) -> pa.Table:
        attributes = self.attributes_of(graphs)
        if attributes is None:
            rounds = self._colours(graphs, self.iterations)
            node_masses = 1 / graphs.node_counts[:, None]
            return count_keys(graphs.node_offsets, rounds, node_masses)
        embedding = _embed_nodes(graphs, attributes, self.iterations, self.edge_use)
        lists = to_lists(graphs.node_offsets * embedding.shape[1], embedding.ravel())
        return pa.table({"nodes": graphs.node_counts, "embedding": lists})

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        if self.features == "labels":
            # Colours only ever split, so the Hamming distance between their sequences is a distance
            # on a tree. Transport on a tree needs no solver: in each round, whatever the graphs do
            # not share must move.
            shared = similarities(a, b, [self.iterations + 1], Overlap.MINIMUM)[0]
            distances = 1 - shared
        else:
            distances = _transport_costs(a, b)
        return np.stack([np.exp(-rate * distances).astype(np.float32) for rate in self.lambda_])

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        if self.features == "labels":
            return super().compare_pairs(a, b)
        # A block would solve a transport problem for each of its entries.
        blocks = [self.compare(a[row : row + 1], b[row : row + 1]) for row in range(len(a))]
        return np.hstack([block[:, 0] for block in blocks])


def _embed_nodes(graphs: Graphs, attributes: Floats, iterations: int, use: EdgeUse) -> Floats:
    """Return each node's attributes in every round, side by side.

    Each round averages a node with the weighted mean of the neighbours whose edges run to it. A
    node that has none stays as it is.
    """
    adjacency = use.adjacency(graphs).T.tocsr().sorted_indices()
    degrees = abs(adjacency).sum(axis=1)
    isolated = degrees == 0
    neighbour_mean = diags_array(1 / (degrees + isolated)) @ adjacency + diags_array(1.0 * isolated)
    neighbour_mean = neighbour_mean.tocsr().sorted_indices()
    rounds = [attributes]
    for _ in range(iterations):
        rounds.append((rounds[-1] + neighbour_mean @ rounds[-1]) / 2)
    return np.hstack(rounds)


def _transport_costs(a: pa.Table, b: pa.Table) -> Floats:
    """Return W1 for each pair of graphs. A symmetric block is solved above its diagonal only."""
    from ot import emd2

    rows = _points_and_masses(a)
    columns = _points_and_masses(b)
    costs = np.zeros((len(rows), len(columns)))
    for row, (points_a, masses_a) in enumerate(rows):
        first_column = row + 1 if a is b else 0
        for column in range(first_column, len(columns)):
            points_b, masses_b = columns[column]
            distances = cdist(points_a, points_b)
            costs[row, column] = emd2(
                masses_a, masses_b, distances, numItermax=_MOST_PIVOTS, check_marginals=False
            )
    return costs + costs.T if a is b else costs


def _points_and_masses(features: pa.Table) -> list[tuple[Floats, Floats]]:
    """Return each graph's node embeddings, with an equal share of mass for each node."""
    offsets, flat = from_lists(features["embedding"])
    parts = zip(np.split(flat, offsets[1:-1]), features["nodes"].to_pylist(), strict=True)
    return [(part.reshape(nodes, -1), np.full(nodes, 1 / nodes)) for part, nodes in parts]
