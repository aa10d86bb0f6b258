"""Dividing a neighbour graph into a given number of clusters, or into a number that suits it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np

from graphgram.learn.clustering import groups, partition
from graphgram.learn.clustering.clusters import DEFAULT_MAX_K, Choice, ClusterSettings
from graphgram.learn.clustering.diagnostics import another_seed
from graphgram.learn.clustering.neighbor_graph import (
    FEWEST_LINKS,
    NeighborGraph,
    link_count,
    with_bridges,
)
from graphgram.learn.clustering.partition import Spectrum
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints

GROUPS_SAMPLE = 2000  # Groups are sought among so many graphs, by their exact similarities.

_MOST_SERIES_LINKS = 15
_MOST_OTHER_K = 3


class Division(NamedTuple):
    """The clusters of a neighbour graph's nodes."""

    clusters: Ints
    under_another_seed: Ints
    points: Floats
    eigenvalues: Floats
    choice: Choice | None
    warnings: list[str]


class Sample(NamedTuple):
    """Some distinct graphs, drawn at random."""

    positions: Ints
    copies: Ints  # This says how often each was drawn.
    is_whole: bool  # Whether they are all the nodes, in order.


@dataclass(frozen=True)
class Linkage(ABC):
    """The nodes of a neighbour graph, each of which stands for some graphs, and their links."""

    graphs: int
    firsts: Ints  # The position of one graph of each node.
    least_similarity: float

    @abstractmethod
    def graph(self, links: int) -> NeighborGraph:
        """Return the graph in which each of the collection's graphs has about so many links."""

    @abstractmethod
    def sample(self) -> Sample:
        """Return about `GROUPS_SAMPLE` of the graphs."""

    @abstractmethod
    def series(self, graph: NeighborGraph, seed: int) -> Ints:
        """Return each node's series in one of those graphs."""

    @abstractmethod
    def are_equally_similar(self, exact: KernelMatrix, settings: ClusterSettings) -> bool:
        """Tell whether only the breaking of ties would shape the clusters."""


def divide(linkage: Linkage, exact: KernelMatrix, settings: ClusterSettings, seed: int) -> Division:
    """Divide the nodes as the settings ask. Only a few entries of the `exact` kernel are read."""
    nodes = len(linkage.firsts)
    if not nodes:
        warning = "No graph is similar to any other, so all are in one cluster."
        return _one_cluster(nodes, [f"{warning} Try a kernel with fewer rounds, or a lower gamma."])
    if settings.k == 1:
        return _one_cluster(nodes, [])
    if nodes == 1 or linkage.are_equally_similar(exact, settings):
        warning = "All graphs are equally similar, so all are in one cluster. Try other kernels."
        return _one_cluster(nodes, [warning])
    if settings.k == "auto":
        return _with_auto_k(linkage, exact, settings.max_k, seed)
    return _with_given_k(linkage, exact, settings.k, seed)


def _one_cluster(nodes: int, warnings: list[str]) -> Division:
    clusters = np.zeros(nodes, int)
    return Division(clusters, clusters, np.ones((nodes, 1)), np.empty(0), None, warnings)


def _with_given_k(linkage: Linkage, exact: KernelMatrix, k: int, seed: int) -> Division:
    """Divide the nodes into `k` spectral clusters."""
    count, warnings = link_count(linkage.graphs, k), []
    graph = linkage.graph(count)
    if graph.components().max() >= k:
        graph = with_bridges(graph, linkage.firsts, exact, linkage.least_similarity)
        components = graph.components().max() + 1
        if components > k:
            warnings.append(
                f"The graphs fall into {components:,} disconnected groups with no similarity "
                "between them, so some clusters hold unrelated groups. Ask for more clusters, or "
                "use a kernel under which more graphs are similar."
            )
    spectrum = partition.spectrum_of(graph, k + 1, seed)

    # A group with fewer members than links is tied to others, and shows only in a sparser graph.
    if (
        count > FEWEST_LINKS
        and spectrum.supernodes is None
        and not groups.has_clear_gap(spectrum, k)
    ):
        sparse = linkage.graph(FEWEST_LINKS)
        sparse_spectrum = partition.spectrum_of(sparse, k + 1, seed)
        if groups.has_clear_gap(sparse_spectrum, k):
            division = _by_eigenvectors(sparse, sparse_spectrum, k, seed)
            if groups.are_apart(sparse, sparse_spectrum, division.clusters):
                return division
    return _by_eigenvectors(graph, spectrum, k, seed)._replace(warnings=warnings)


def _with_auto_k(linkage: Linkage, exact: KernelMatrix, max_k: int, seed: int) -> Division:
    """Divide the nodes into their distinct groups, if they have at most `max_k`, or into series."""
    positions, copies, is_whole = linkage.sample()
    similarities = exact.take(positions, positions)
    found, good_k = groups.find_groups(similarities, copies, max_k, seed)
    if found is None:
        series = _into_series(linkage, good_k, seed)
        count = int(series.clusters.max()) + 1
        # Series grow in number with the collection, so only a `max_k` that was changed limits them.
        if count <= max_k or max_k == DEFAULT_MAX_K:
            return series
        fewer = _with_given_k(linkage, exact, max_k, seed)
        return fewer._replace(choice=Choice("continuum", _others([count, *good_k], max_k)))
    if is_whole:
        division = _by_eigenvectors(found.graph, found.spectrum, found.k, seed)
    else:
        division = _with_given_k(linkage, exact, found.k, seed)
    return division._replace(choice=Choice("groups", _others(good_k, found.k)))


def _by_eigenvectors(graph: NeighborGraph, spectrum: Spectrum, k: int, seed: int) -> Division:
    other_seed = another_seed(seed)
    other_spectrum = spectrum
    if spectrum.supernodes is not None:  # The supernodes depend on the seed too.
        other_spectrum = partition.spectrum_of(graph, len(spectrum.values), other_seed)
    return Division(
        clusters=partition.spectral_clusters(graph, spectrum, k, seed),
        under_another_seed=partition.spectral_clusters(graph, other_spectrum, k, other_seed),
        points=partition.embedding_of(graph, spectrum, k),
        eigenvalues=spectrum.values,
        choice=None,
        warnings=[],
    )


def _into_series(linkage: Linkage, good_k: list[int], seed: int) -> Division:
    size = linkage.graphs
    count = min(link_count(size, ceil(sqrt(size))), _MOST_SERIES_LINKS)
    graph = linkage.graph(count)
    series = linkage.series(graph, seed)
    k = int(series.max()) + 1
    # Series that no close link joins are groups after all, and were only too many to be sought.
    components = linkage.graph(min(count, FEWEST_LINKS)).components().max() + 1
    case: Literal["groups", "continuum"] = "groups" if 1 < k == components else "continuum"
    spectrum = partition.spectrum_of(graph, partition.COLUMNS_SHOWN, seed, supernodes=series)
    return Division(
        clusters=series,
        under_another_seed=linkage.series(graph, another_seed(seed)),
        points=partition.embedding_of(graph, spectrum, min(k, partition.COLUMNS_SHOWN)),
        eigenvalues=np.empty(0),
        choice=Choice(case, _others(good_k, k)),
        warnings=[],
    )


def _others(good_k: list[int], chosen: int) -> list[int]:
    return [k for k in good_k if k != chosen][:_MOST_OTHER_K]
