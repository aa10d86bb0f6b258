"""A vector for each graph, for the one baseline that needs coordinates."""

import numpy as np
from scipy.sparse import csr_array

from graphgram.graphs import Graphs
from graphgram.kernels.mmd.vectors import one_hot, propagation_matrix
from graphgram.support.arrays import Floats, owners

_LEVELS = 2


def mean_feature_products(graphs: Graphs) -> Floats:
    """Return the dot products between the graphs' mean node vectors.

    A node's vector holds its label and its standardised attributes, smoothed to level 2.
    """
    graph_of_node = owners(graphs.node_offsets)
    node_count = len(graph_of_node)
    shares = 1 / graphs.node_counts[graph_of_node]
    averaging = csr_array((shares, (graph_of_node, np.arange(node_count))))
    smoothing_step = propagation_matrix(graphs)
    for _ in range(_LEVELS):
        averaging = averaging @ smoothing_step
    _, labels = one_hot(graphs.labels_or_degrees(), node_count)
    label_means = averaging @ labels
    products = (label_means @ label_means.T).toarray()
    if graphs.node_attributes is not None:
        from sklearn.preprocessing import StandardScaler

        attribute_means = averaging @ StandardScaler().fit_transform(graphs.node_attributes)
        products += attribute_means @ attribute_means.T
    return products
