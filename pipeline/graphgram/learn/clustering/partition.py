"""Dividing a neighbour graph: by its eigenvectors into k clusters, or by Leiden into series."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from graphgram.learn.clustering import kmeans
from graphgram.learn.clustering.eigensolver import dense_eigenpairs, filtered_eigenpairs
from graphgram.learn.clustering.neighbor_graph import (
    UNIFORM_SHARE,
    NeighborGraph,
    as_points,
    membership_of,
    places_in,
)
from graphgram.support.arrays import Floats, Ints, with_fixed_signs

MOST_NODES_SOLVED = 20_000  # A larger graph is first coarsened into supernodes.
COLUMNS_SHOWN = 16  # Series, and the clusters of a coarsened graph, keep so many coordinates.

_SUPERNODES_PER_CLUSTER = 4
_MOST_ENTRIES_SOLVED = 2_000_000  # This counts nodes times eigenvectors.
_FEWEST_SUPERNODES = 1000
_SUPERNODES_PER_UNIT_RESOLUTION = 10  # This is about what Leiden gives on neighbour graphs.
_MOST_NODES_DENSE = 1200
_LEAST_NODES_PER_VECTOR = 12  # With fewer, Lanczos would take more memory than a dense solver.
_TOLERANCE = 1e-4
_SMOOTHING_STEPS = 3
_MOST_NODES_REFINED = 100_000  # A second round of Leiden gains little, and doubles the time.
_NODES_AT_UNIT_RESOLUTION = 400


class Spectrum(NamedTuple):
    """The leading eigenpairs of a graph's normalised affinity, or of a large one's supernodes."""

    values: Floats  # The largest comes first.
    vectors: Floats  # There is a row for each node, or for each supernode.
    counts: Ints  # The number of graphs that each row stands for.
    supernodes: Ints | None  # Each node's supernode.

    def gaps(self) -> Floats:
        """Return at index k the ratio of the Laplacian's eigenvalue k + 1 to its eigenvalue k."""
        laplacian = 1 - self.values[1:]  # The uniform weight keeps these above zero.
        return np.concatenate([[0, 0], laplacian[1:] / laplacian[:-1]])


def spectrum_of(
    graph: NeighborGraph, count: int, seed: int, supernodes: Ints | None = None
) -> Spectrum:
    """Return up to `count` eigenpairs. A large graph uses the `supernodes`, if they are given."""
    if len(graph) <= MOST_NODES_SOLVED and len(graph) * count <= _MOST_ENTRIES_SOLVED:
        return Spectrum(*_eigenpairs(graph, count, seed), graph.counts, None)
    if supernodes is None:
        supernodes = _supernodes_of(graph, count, seed)
    # Each supernode gets the same uniform weight, so that a small, loose one takes no cluster.
    coarse = NeighborGraph(graph.merged(supernodes), np.ones(supernodes.max() + 1, int))
    counts = np.bincount(supernodes, graph.counts).astype(int)
    return Spectrum(*_eigenpairs(coarse, count, seed), counts, supernodes)


def spectral_clusters(graph: NeighborGraph, spectrum: Spectrum, k: int, seed: int) -> Ints:
    """Return each node's cluster, by k-means on the first `k` eigenvectors."""
    points = as_points(spectrum.vectors[:, :k])
    k = min(k, len(points))
    clusters, _ = kmeans.in_memory(points, k, seed, kmeans.starts_for(k), spectrum.counts)
    if spectrum.supernodes is None:
        return clusters
    # The supernodes' borders are rough, so each node then goes where most of its links lead.
    lifted = clusters[spectrum.supernodes]
    refined = np.asarray((graph.weights @ membership_of(lifted)).argmax(axis=1))
    return refined if len(np.unique(refined)) == len(np.unique(lifted)) else lifted


def embedding_of(graph: NeighborGraph, spectrum: Spectrum, columns: int) -> Floats:
    """Return a point for each node."""
    if spectrum.supernodes is None:
        return as_points(spectrum.vectors[:, :columns]).astype(np.float32)
    points = as_points(spectrum.vectors[:, : min(columns, COLUMNS_SHOWN)])
    points = points.astype(np.float32)[spectrum.supernodes]
    for _ in range(_SMOOTHING_STEPS):  # These give each node of a supernode a point of its own.
        points = as_points(graph.weights @ points)
    return points


def series_resolution(nodes: int) -> float:
    """Return a resolution at which the number of series grows with the root of the graph's size."""
    return max(1.0, sqrt(nodes / _NODES_AT_UNIT_RESOLUTION))


def series_of(graph: NeighborGraph, seed: int) -> Ints:
    """Return each node's series."""
    return communities(graph, series_resolution(len(graph)), seed)


def communities(graph: NeighborGraph, resolution: float, seed: int) -> Ints:
    """Return each node's community by Leiden (Traag et al. 2019).

    A higher resolution gives more and smaller communities.
    """
    from graspologic_native import leiden_csr

    weights = graph.weights
    loops = weights.diagonal()
    if loops.any():  # Copies link to each other, and the library would never move their node.
        weights = csr_array(weights - diags_array(loops))
    if not weights.nnz:  # The library cannot take a graph with no links.
        return np.arange(len(graph))
    order, is_large = np.arange(len(graph)), len(graph) > _MOST_NODES_REFINED
    if is_large:  # Most of the time goes to cache misses, unless linked nodes lie close in memory.
        order = reverse_cuthill_mckee(weights, symmetric_mode=True)
        weights = weights[order]
        weights = csr_array((weights.data, places_in(order)[weights.indices], weights.indptr))
        weights.sort_indices()
    _, found = leiden_csr(
        weights.indptr.astype(np.int64),
        weights.indices.astype(np.int32, copy=False),
        weights.data.astype(np.float64),
        len(graph),
        resolution=resolution,
        iterations=1 if is_large else 2,
        seed=seed,
    )
    numbers = np.empty(len(graph), np.int32)
    numbers[order] = [found[place] for place in range(len(graph))]
    return np.unique(numbers, return_inverse=True)[1]


def _supernodes_of(graph: NeighborGraph, count: int, seed: int) -> Ints:
    """Divide the nodes into tightly linked supernodes, several for each of `count` vectors."""
    wanted = _SUPERNODES_PER_CLUSTER * count
    if 2 * wanted >= len(graph):
        return np.arange(len(graph))
    resolution = max(_FEWEST_SUPERNODES, wanted) / _SUPERNODES_PER_UNIT_RESOLUTION
    while True:
        supernodes = communities(graph, resolution, seed)
        if supernodes.max() >= wanted // 2:
            return supernodes
        resolution *= 4


def _eigenpairs(graph: NeighborGraph, count: int, seed: int) -> tuple[Floats, Floats]:
    """Solve for D^-1/2 (W + U) D^-1/2, where U is the uniform weight and D the degrees of both."""
    size = len(graph)
    count = min(count, size)
    degrees = graph.degrees
    shares = graph.counts / graph.counts.sum()
    uniform_weight = UNIFORM_SHARE * degrees.sum()
    root_degrees = np.sqrt(degrees + uniform_weight * shares)
    uniform = np.sqrt(uniform_weight) * shares / root_degrees  # Its outer product is U, normalised.
    affinity = (graph.weights / root_degrees[:, None] / root_degrees).tocsr()

    if size <= max(_MOST_NODES_DENSE, _LEAST_NODES_PER_VECTOR * count):
        dense = affinity.toarray()
        dense += np.outer(uniform, uniform)
        values, vectors = dense_eigenpairs(dense, count, driver="evx")
        return values, with_fixed_signs(vectors)

    def multiply(block: Floats) -> Floats:
        return affinity @ block + np.outer(uniform, uniform @ block)

    # A block method finds each copy of a repeated eigenvalue, as separate groups have. ARPACK
    # can miss some.
    pairs = filtered_eigenpairs(
        multiply, root_degrees, count, _TOLERANCE, np.random.default_rng(seed)
    )
    return pairs.values, with_fixed_signs(pairs.vectors)
