"""Whether some graphs fall into distinct groups, and into how many."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphgram.learn.clustering import partition
from graphgram.learn.clustering.neighbor_graph import (
    FEWEST_LINKS,
    MOST_LINKS,
    UNIFORM_SHARE,
    NeighborGraph,
    Nodes,
    build_graph,
    scan_links,
)
from graphgram.learn.clustering.partition import Spectrum
from graphgram.matrix import Dense
from graphgram.matrix.views import squared_distances
from graphgram.support.arrays import Floats, Ints, offsets_of

# Few links show small groups, and many hold long ones together.
_LINK_COUNTS = (FEWEST_LINKS, 20, MOST_LINKS)
_CLEAR_GAP = 1.75
_NOTABLE_GAP = 1.15
_MOST_LEAK = 0.1  # The share of a group's links that may lead out of it.
_ROUNDING = 1e-4
_GIANT_SHARE = 0.9  # One group of more than this is the collection, and the others are odd graphs.
_NEAR_BEST = 0.1  # Between silhouettes within this share of the best, the gap decides.
_SERIES_ADVANTAGE = 1.25


class Grouping(NamedTuple):
    """A division into distinct groups, and the graph that showed it."""

    k: int
    gap: float
    silhouette: float
    graph: NeighborGraph
    spectrum: Spectrum


def find_groups(
    similarities: Floats, copies: Ints, most: int, seed: int
) -> tuple[Grouping | None, list[int]]:
    """Return the best division into at most `most` groups, if any, and the good values of k.

    `similarities` is the kernel matrix of some distinct graphs, which occur `copies` times each.
    """
    diagonal = similarities.diagonal()
    distances = np.sqrt(squared_distances(similarities, diagonal, diagonal))
    graphs = list(_graphs_of(similarities, copies))
    groupings, widest = [], np.zeros(len(copies) + 1)
    for graph in graphs:
        spectrum = partition.spectrum_of(graph, most + 1, seed)
        gaps = spectrum.gaps()
        widest[: len(gaps)] = np.maximum(widest[: len(gaps)], gaps)
        components = graph.components().max() + 1
        for k in range(2, len(gaps)):
            if gaps[k] >= _CLEAR_GAP or k == components:
                clusters = partition.spectral_clusters(graph, spectrum, k, seed)
                has_giant = np.bincount(clusters, graph.counts).max() > _GIANT_SHARE * copies.sum()
                if not has_giant and are_apart(graph, spectrum, clusters):
                    score = _silhouette(distances, clusters)
                    groupings.append(Grouping(k, gaps[k], score, graph, spectrum))

    groupings.sort(key=lambda grouping: -grouping.silhouette)
    notable = [int(k) for k in np.argsort(-widest, kind="stable") if widest[k] >= _NOTABLE_GAP]
    good_k = list(dict.fromkeys([grouping.k for grouping in groupings] + notable))
    if not groupings:
        return None, good_k
    # Groups that are each a jumble of tighter series say less than the series do.
    best = groupings[0].silhouette
    series = partition.series_of(graphs[0], seed)
    if _silhouette(distances, series) > _SERIES_ADVANTAGE * best:
        return None, good_k
    least = best - _NEAR_BEST * abs(best)
    near_best = [grouping for grouping in groupings if grouping.silhouette >= least]
    return max(near_best, key=lambda grouping: grouping.gap), good_k


def has_clear_gap(spectrum: Spectrum, k: int) -> bool:
    """Tell whether the eigenvalues point to `k` groups."""
    gaps = spectrum.gaps()
    return k < len(gaps) and bool(gaps[k] >= _CLEAR_GAP)


def are_apart(graph: NeighborGraph, spectrum: Spectrum, clusters: Ints) -> bool:
    """Tell whether the clusters are distinct groups.

    Each must keep nearly all of its links, and lose far fewer than a further cut would. The next
    eigenvalue measures that. Without this second test, a long chain would pass for groups.
    """
    kept, total = graph.merged(clusters).diagonal(), np.bincount(clusters, graph.degrees)
    further_cut = 1 - spectrum.values[len(total)] * (1 + UNIFORM_SHARE)
    most_leak = np.clip(further_cut / 2, _ROUNDING, _MOST_LEAK)
    return bool(np.all(total - kept <= most_leak * total))


def _silhouette(distances: Floats, clusters: Ints) -> float:
    """Return the mean silhouette (Rousseeuw 1987), from -1 to 1. A graph on its own counts as 0."""
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(clusters)) < len(clusters):
        return 0.0
    return float(silhouette_score(distances, clusters, metric="precomputed"))


def _graphs_of(similarities: Floats, copies: Ints) -> Iterator[NeighborGraph]:
    """Yield neighbour graphs with ever more links."""
    size = int(copies.sum())
    if len(copies) < 3:
        return
    nodes = Nodes(np.repeat(np.arange(len(copies)), copies), offsets_of(copies)[:-1], copies)
    counts = sorted({min(count, max(size // 4, 2)) for count in _LINK_COUNTS})
    matrix = Dense(similarities[np.ix_(nodes.of_graph, nodes.of_graph)])
    links = scan_links(matrix, counts[-1], np.arange(size))
    if not links.outliers.all():
        for count in counts:
            yield build_graph(links, nodes, count)
