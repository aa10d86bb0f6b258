"""Dividing a neighbour graph into a given number of clusters, or into a number that suits it."""

from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np

from graphgram.learn.clustering import groups, partition
from graphgram.learn.clustering.clusters import DEFAULT_MAX_K, Choice
from graphgram.learn.clustering.diagnostics import another_seed
from graphgram.learn.clustering.neighbor_graph import (
    FEWEST_LINKS,
    Links,
    NeighborGraph,
    Nodes,
    build_graph,
    link_count,
    with_bridges,
)
from graphgram.learn.clustering.partition import Spectrum
from graphgram.learn.neighbors.nearest import NOBODY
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


def with_given_k(links: Links, nodes: Nodes, exact: KernelMatrix, k: int, seed: int) -> Division:
    """Divide the nodes into `k` spectral clusters."""
    count, warnings = link_count(len(links.order), k), []
    graph = build_graph(links, nodes, count)
    if graph.components().max() >= k:
        graph = with_bridges(graph, nodes, exact, links.least_similarity)
        components = graph.components().max() + 1
        if components > k:
            warnings.append(
                f"The affinity is disconnected into {components:,} groups with no similarity "
                "between them, so some clusters hold unrelated groups. Ask for more clusters, or "
                "use a broader kernel."
            )
    spectrum = partition.spectrum_of(graph, k + 1, seed)

    # A group with fewer members than links is tied to others, and shows only in a sparser graph.
    if (
        count > FEWEST_LINKS
        and spectrum.supernodes is None
        and not groups.has_clear_gap(spectrum, k)
    ):
        sparse = build_graph(links, nodes, FEWEST_LINKS)
        sparse_spectrum = partition.spectrum_of(sparse, k + 1, seed)
        if groups.has_clear_gap(sparse_spectrum, k):
            division = _by_eigenvectors(sparse, sparse_spectrum, k, seed)
            if groups.are_apart(sparse, sparse_spectrum, division.clusters):
                return division
    return _by_eigenvectors(graph, spectrum, k, seed)._replace(warnings=warnings)


def with_auto_k(links: Links, nodes: Nodes, exact: KernelMatrix, max_k: int, seed: int) -> Division:
    """Divide the nodes into their distinct groups, if they have at most `max_k`, or into series."""
    shuffled = nodes.of_graph[links.order]
    sampled, copies = np.unique(shuffled[shuffled != NOBODY][:GROUPS_SAMPLE], return_counts=True)
    similarities = exact.take(nodes.firsts[sampled], nodes.firsts[sampled])
    found, good_k = groups.find_groups(similarities, copies, max_k, seed)
    if found is None:
        series = _into_series(links, nodes, good_k, seed)
        count = int(series.clusters.max()) + 1
        # Series grow in number with the collection, so only a `max_k` that was changed limits them.
        if count <= max_k or max_k == DEFAULT_MAX_K:
            return series
        fewer = with_given_k(links, nodes, exact, max_k, seed)
        return fewer._replace(choice=Choice("continuum", _others([count, *good_k], max_k)))
    if len(sampled) == len(nodes):
        division = _by_eigenvectors(found.graph, found.spectrum, found.k, seed)
    else:
        division = with_given_k(links, nodes, exact, found.k, seed)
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


def _into_series(links: Links, nodes: Nodes, good_k: list[int], seed: int) -> Division:
    size = len(links.order)
    count = min(link_count(size, ceil(sqrt(size))), _MOST_SERIES_LINKS)
    graph = build_graph(links, nodes, count)
    series = partition.series_of(graph, seed)
    k = int(series.max()) + 1
    # Series that no close link joins are groups after all, and were only too many to be sought.
    components = build_graph(links, nodes, min(count, FEWEST_LINKS)).components().max() + 1
    case: Literal["groups", "continuum"] = "groups" if 1 < k == components else "continuum"
    spectrum = partition.spectrum_of(graph, partition.COLUMNS_SHOWN, seed, supernodes=series)
    return Division(
        clusters=series,
        under_another_seed=partition.series_of(graph, another_seed(seed)),
        points=partition.embedding_of(graph, spectrum, min(k, partition.COLUMNS_SHOWN)),
        eigenvalues=np.empty(0),
        choice=Choice(case, _others(good_k, k)),
        warnings=[],
    )


def _others(good_k: list[int], chosen: int) -> list[int]:
    return [k for k in good_k if k != chosen][:_MOST_OTHER_K]
