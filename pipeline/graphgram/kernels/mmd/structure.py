"""The node features of `features: structure`, which describe a node's place in its graph.

Each is a function of a batch's `Neighbourhoods`, with a value for each node. A node with no
neighbours has 0 for all. After any change here, raise `VERSION`.
"""

import numpy as np

from graphgram.graphs import Graphs
from graphgram.kernels.edge_view import PLAIN_EDGES, EdgeUse
from graphgram.kernels.mmd.edge_features import edge_features
from graphgram.kernels.mmd.neighbourhoods import Neighbourhoods
from graphgram.support.arrays import Floats

VERSION = 1

# Sums in another order differ in their last bits, which standardising must not take for a spread.
_DECIMALS = 12


def log_degree(nodes: Neighbourhoods) -> Floats:
    return np.log1p(nodes.degrees)


def clustering(nodes: Neighbourhoods) -> Floats:
    """Return the share of the pairs of a node's neighbours that are linked."""
    pairs = nodes.degrees * (nodes.degrees - 1) / 2
    return nodes.triangles / np.maximum(pairs, 1)


def neighbours_clustering(nodes: Neighbourhoods) -> Floats:
    return nodes.mean_over_neighbours(clustering(nodes))


def neighbours_log_degree(nodes: Neighbourhoods) -> Floats:
    return nodes.mean_over_neighbours(log_degree(nodes))


def neighbours_log_degree_deviation(nodes: Neighbourhoods) -> Floats:
    return nodes.deviation_over_neighbours(log_degree(nodes))


def return_after_two_steps(nodes: Neighbourhoods) -> Floats:
    """Return the probability that a random walk is back at its start after two steps."""
    return nodes.mean_over_neighbours(1 / np.maximum(nodes.degrees, 1))


def return_after_four_steps(nodes: Neighbourhoods) -> Floats:
    return nodes.two_steps.return_probability


def log_nodes_two_steps_away(nodes: Neighbourhoods) -> Floats:
    return np.log1p(nodes.two_steps.reached)


FEATURES = (
    log_degree,
    clustering,
    neighbours_clustering,
    neighbours_log_degree,
    neighbours_log_degree_deviation,
    return_after_two_steps,
    return_after_four_steps,
    log_nodes_two_steps_away,
)


def structural_features(graphs: Graphs, use: EdgeUse = PLAIN_EDGES, plain: bool = True) -> Floats:
    """Return the features before they are standardised, as nodes x features.

    Without `plain`, only those that come from weights and direction are returned.
    """
    columns = []
    if plain:
        nodes = Neighbourhoods(graphs)
        columns = [feature(nodes) for feature in FEATURES]
    # Adding 0.0 turns -0.0 into 0.0, so that equal nodes have equal bits.
    return np.column_stack(columns + edge_features(graphs, use)).round(_DECIMALS) + 0.0
