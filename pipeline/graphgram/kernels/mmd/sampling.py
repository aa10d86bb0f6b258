"""Samples of the graphs' nodes, on which `fit` measures scales at a bounded cost."""

import numpy as np
from scipy.sparse import csr_array

from graphgram.kernels.mmd.vectors import FactoredVectors
from graphgram.support.arrays import Array, offsets_of, owners

_MOST_SHARES = 1 << 23
_FEWEST_NODES = 4


def sample_nodes(vectors: FactoredVectors, most_nodes: int | None = None) -> FactoredVectors:
    """Return evenly spaced nodes of each graph, with no step of smoothing left to do.

    A graph keeps every node unless it has over `most_nodes`, or its labels would spread so far
    that its vectors take much memory.
    """
    sizes = np.diff(vectors.offsets)
    shares_per_node = np.add.reduceat(_most_shares(vectors), vectors.offsets[:-1]) / sizes
    affordable = _MOST_SHARES / len(sizes) / np.maximum(shares_per_node, 1)
    counts = np.minimum(sizes, affordable.clip(_FEWEST_NODES, most_nodes).astype(np.int64))

    offsets = offsets_of(counts)
    graph = owners(offsets)
    places = np.arange(offsets[-1]) - offsets[graph]
    nodes = vectors.offsets[graph] + (2 * places + 1) * sizes[graph] // (2 * counts[graph])
    starts = np.arange(len(nodes) + 1)
    rows = csr_array((np.ones(len(nodes)), nodes, starts), shape=(len(nodes), sizes.sum()))
    for _ in range(vectors.steps_left):
        rows = rows @ vectors.step
    return vectors._replace(
        offsets=offsets, dense=vectors.dense[nodes], shares=rows @ vectors.shares, steps_left=0
    )


def _most_shares(vectors: FactoredVectors) -> Array:
    """Return a bound on the entries that each node's row has while it is multiplied out."""
    sizes = np.diff(vectors.offsets)
    graph_sizes = np.repeat(sizes, sizes)
    bound = np.diff(vectors.shares.indptr).astype(float)
    for _ in range(vectors.steps_left):
        bound = np.minimum(abs(vectors.step).sign() @ bound, graph_sizes)
    return bound
