"""The Wasserstein Weisfeiler-Lehman kernel (Togninalli et al. 2019)."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import diags_array
from scipy.spatial.distance import cdist

from graphgram.graphs import Graphs
from graphgram.kernels import histograms
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import Depth, Device, OneOrMore, refuse_large
from graphgram.kernels.wl import colours
from graphgram.support.arrays import Floats, from_lists, to_lists

_MOST_PIVOTS = 2**31 - 1


class WassersteinWL(NodeFeatureKernel):
    """exp(-lambda W1), where W1 is the cost of moving one graph's node embeddings onto the other's."""

    kind = "wwl"
    swept = "lambda_"

    features: Literal["auto", "labels", "attributes"] = "auto"
    iterations: Depth = 3
    edge_labels: bool = False
    lambda_: OneOrMore[PositiveFloat] = Field(default=(1.0,), alias="lambda")
    max_nodes: PositiveInt = 2000

    def check(self, graphs: Graphs) -> None:
        super().check(graphs)
        if self.features != "labels":
            refuse_large(
                self, graphs, self.max_nodes, "transport between attributes takes cubic time"
            )

    def encode(self, graphs: Graphs) -> pa.Table:
        attributes = self.attributes_of(graphs)
        if attributes is None:
            rounds = colours(graphs, self.iterations, self.edge_labels)
            return histograms.count_keys(
                graphs.node_offsets, rounds, 1 / graphs.node_counts[:, None]
            )
        embedding = _smooth(graphs, attributes, self.iterations)
        offsets = graphs.node_offsets * embedding.shape[1]
        return pa.table(
            {"nodes": graphs.node_counts, "embedding": to_lists(offsets, embedding.ravel())}
        )

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        if self.features == "labels":
            # Colours only ever split, so the Hamming distance between their sequences is a tree's, and
            # transport on a tree needs no solver: in each round, what the graphs do not share must move.
            distances = (
                1
                - histograms.similarities(a, b, [self.iterations + 1], histograms.Overlap.MINIMUM)[
                    0
                ]
            )
        else:
            distances = _transport_costs(a, b)
        return np.stack([np.exp(-rate * distances).astype(np.float32) for rate in self.lambda_])

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        if self.features == "labels":
            return super().compare_pairs(a, b)
        # A block would solve a transport problem for each of its entries.
        return np.hstack(
            [self.compare(a[row : row + 1], b[row : row + 1])[:, 0] for row in range(len(a))]
        )


def _smooth(graphs: Graphs, attributes: Floats, iterations: int) -> Floats:
    """Each round averages a node with the mean of its neighbours. An isolated node stays as it is."""
    adjacency = graphs.adjacency().sorted_indices()
    degrees = adjacency.sum(axis=1)
    neighbour_mean = (
        diags_array(1 / np.maximum(degrees, 1)) @ adjacency + diags_array(1.0 * (degrees == 0))
    ).tocsr()
    rounds = [attributes]
    for _ in range(iterations):
        rounds.append((rounds[-1] + neighbour_mean.sorted_indices() @ rounds[-1]) / 2)
    return np.hstack(rounds)


def _transport_costs(a: pa.Table, b: pa.Table) -> Floats:
    from ot import emd2

    rows, columns = _clouds(a), _clouds(b)
    costs = np.zeros((len(rows), len(columns)))
    for i, (mine, my_mass) in enumerate(rows):
        for j in range(i + 1 if a is b else 0, len(columns)):
            theirs, their_mass = columns[j]
            costs[i, j] = emd2(
                my_mass,
                their_mass,
                cdist(mine, theirs),
                numItermax=_MOST_PIVOTS,
                check_marginals=False,
            )
    return costs + costs.T if a is b else costs


def _clouds(table: pa.Table) -> list[tuple[Floats, Floats]]:
    offsets, flat = from_lists(table["embedding"])
    parts = zip(np.split(flat, offsets[1:-1]), table["nodes"].to_pylist(), strict=True)
    return [(part.reshape(nodes, -1), np.full(nodes, 1 / nodes)) for part, nodes in parts]
