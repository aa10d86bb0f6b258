"""`k: auto` on a neighbour graph: distinct groups if there are some, and otherwise series."""

from typing import NamedTuple

from graphgram.learn.clustering import partition
from graphgram.learn.clustering.clusters import Choice, ClusterSettings
from graphgram.learn.clustering.diagnostics import another_seed
from graphgram.learn.clustering.neighbor_graph import (
    Links,
    NeighborGraph,
    Nodes,
    build_graph,
    link_count,
)
from graphgram.learn.clustering.partition import Spectrum
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints


class Division(NamedTuple):
    """The clusters of a neighbour graph's nodes."""

    clusters: Ints
    under_another_seed: Ints
    points: Floats
    eigenvalues: Floats
    choice: Choice | None
    warnings: list[str]


def by_eigenvectors(graph: NeighborGraph, spectrum: Spectrum, k: int, seed: int) -> Division:
    """Divide a graph into `k` spectral clusters."""
    other_seed = another_seed(seed)
    other_spectrum = spectrum
    if spectrum.cells is not None:  # The cells depend on the seed too.
        other_spectrum = partition.spectrum_of(graph, len(spectrum.values), other_seed)
    return Division(
        clusters=partition.spectral_clusters(graph, spectrum, k, seed),
        under_another_seed=partition.spectral_clusters(graph, other_spectrum, k, other_seed),
        points=partition.embedding_of(graph, spectrum, k),
        eigenvalues=spectrum.values,
        choice=None,
        warnings=[],
    )


def divide(
    links: Links, nodes: Nodes, exact: KernelMatrix, settings: ClusterSettings, seed: int
) -> Division:
    """Choose the number of clusters, and divide the nodes into so many."""
    graph = build_graph(links, nodes, link_count(len(links.order), 10))
    spectrum = partition.spectrum_of(graph, settings.most_clusters + 1, seed)
    laplacian = 1 - spectrum.values[1:]
    ratios = laplacian[1:] / laplacian[:-1]
    k = 2 + int(ratios.argmax()) if len(ratios) else 2
    return by_eigenvectors(graph, spectrum, k, seed)._replace(
        choice=Choice(case="groups", other_k=[])
    )
