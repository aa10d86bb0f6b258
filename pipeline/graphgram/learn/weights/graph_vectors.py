"""A vector for each graph, for the one baseline that needs coordinates."""

import numpy as np
from scipy.sparse import csr_array

from graphgram.graphs import Graphs
from graphgram.kernels.mmd.vectors import one_hot, smoothing
from graphgram.support.arrays import Floats, owners

_LEVELS = 2


def mean_feature_products(graphs: Graphs) -> Floats:
    """Dot products between the graphs' mean level-2 node vectors, of labels and standardised attributes."""
    graph_of, step = owners(graphs.node_offsets), smoothing(graphs)
    means = csr_array((1 / graphs.node_counts[graph_of], (graph_of, np.arange(len(graph_of)))))
    for _ in range(_LEVELS):
        means = means @ step
    vectors = means @ one_hot(graphs.labels_or_degrees(), len(graph_of))[1]
    products = (vectors @ vectors.T).toarray()
    if (attributes := graphs.node_attributes) is not None:
        from sklearn.preprocessing import StandardScaler

        vectors = means @ StandardScaler().fit_transform(attributes)
        products += vectors @ vectors.T
    return products
