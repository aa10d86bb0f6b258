"""Supernodes, each of which stands for some tightly linked graphs of a large neighbour graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphgram.learn.clustering import choosing
from graphgram.learn.clustering.choosing import Division, Linkage, Sample
from graphgram.learn.clustering.clusters import ClusterSettings, numbers_by_size
from graphgram.learn.clustering.diagnostics import agreement
from graphgram.learn.clustering.modularity import louvain
from graphgram.learn.clustering.neighbor_graph import NeighborGraph, as_points, is_same, places_in
from graphgram.learn.clustering.partition import COLUMNS_SHOWN, series_resolution
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints

_FEWEST_PER_CLUSTER = 2
_GRAPHS_FOR_STABILITY = 200_000
_NODES_COMPARED = 256


class Edges(NamedTuple):
    """Weighted links between numbered nodes."""

    sources: Ints
    targets: Ints
    weights: Floats

    def reversed(self) -> "Edges":
        return Edges(self.targets, self.sources, self.weights)

    def summed(self) -> "Edges":
        """Return one edge for each pair of nodes, in order. Edges with NOBODY are dropped."""
        is_edge = (self.sources != NOBODY) & (self.targets != NOBODY)
        keys = self.sources[is_edge].astype(np.int64) << 32 | self.targets[is_edge]
        pairs, places = np.unique(keys, return_inverse=True)
        weights = np.bincount(places, self.weights[is_edge]).astype(np.float32)
        return Edges((pairs >> 32).astype(np.int32), pairs.astype(np.int32), weights)

    def closest(self, nodes: slice, volumes: Floats, penalty: float) -> Ints:
        """Return for each of some nodes the target of its heaviest edge, for their volumes.

        `volumes` has the product of those of each edge's ends. A node gets itself if every merger
        would lower the modularity, which counts an edge's weight less `penalty` times that product.
        """
        is_gain = (self.sources != self.targets) & (self.weights > penalty * volumes)
        sources, targets = self.sources[is_gain] - nodes.start, self.targets[is_gain]
        closeness = self.weights[is_gain] / np.sqrt(volumes[is_gain])
        best = np.zeros(nodes.stop - nodes.start)
        np.maximum.at(best, sources, closeness)
        closest = np.where(best > 0, np.iinfo(np.int32).max, np.arange(nodes.start, nodes.stop))
        is_best = closeness == best[sources]
        np.minimum.at(closest, sources[is_best], targets[is_best])
        return closest.astype(np.int32)

    def pruned(self, most: int) -> "Edges":
        """Keep each node's `most` heaviest edges. The others count as lying within it."""
        order = np.lexsort((-self.weights, self.sources))
        sources = self.sources[order]
        is_light = np.arange(len(order)) - np.searchsorted(sources, sources) >= most
        targets = np.where(is_light, sources, self.targets[order])
        return Edges(sources, targets, self.weights[order]).summed()


class Supernodes(NamedTuple):
    """Some consecutive supernodes, and the edges from them."""

    edges: Edges
    counts: Ints  # The number of graphs in each.
    firsts: Ints  # The position of one of those.

    @classmethod
    def joined(cls, parts: Sequence["Supernodes"]) -> "Supernodes":
        none = np.empty(0, np.int32)
        empty = cls(Edges(none, none, np.empty(0, np.float32)), none, none)
        edges, counts, firsts = zip(empty, *parts, strict=True)
        all_edges = Edges(*map(np.concatenate, zip(*edges, strict=True)))
        return cls(all_edges, np.concatenate(counts), np.concatenate(firsts))


def divide(
    nodes: Supernodes,
    sample: Sample,
    least_similarity: float,
    exact: KernelMatrix,
    settings: ClusterSettings,
    seed: int,
) -> tuple[Division, float]:
    """Return the clusters of all the supernodes, and their stability under another seed.

    The clusters are numbered from the largest down.
    """
    random = np.random.default_rng(seed)
    order = random.permutation(len(nodes.counts))  # The first nodes must be a sample.
    places, (sources, targets, weights) = places_in(order), nodes.edges
    # Pruning may have left only one direction of an edge.
    half = csr_array((weights / 2, (places[sources], places[targets])), (len(order), len(order)))
    graph = NeighborGraph(csr_array(half + half.T), nodes.counts[order])
    del half
    linkage = _Coarse(exact.shape[0], nodes.firsts[order], least_similarity, graph, sample)
    division = choosing.divide(linkage, exact, settings, seed)
    if 0 < len(graph) < min(_FEWEST_PER_CLUSTER * settings.most_clusters, len(sample.positions)):
        warning = (
            f"Merging each graph with its nearest neighbour leaves so few groups ({len(graph):,}) "
            "that the clusters suffer. That happens if a few graphs are the nearest to most "
            "others, as under a kernel that is not normalised. Set combine.calibrate to true."
        )
        division = division._replace(warnings=[warning])
    stability = 1.0
    if len(graph):
        drawn = random.choice(
            len(graph), _GRAPHS_FOR_STABILITY, p=graph.counts / graph.counts.sum()
        )
        stability = agreement(division.clusters[drawn], division.under_another_seed[drawn])
    numbers = numbers_by_size(division.clusters, graph.counts)
    points = as_points(division.points[places, :COLUMNS_SHOWN])
    return division._replace(clusters=numbers[division.clusters[places]], points=points), stability


@dataclass(frozen=True)
class _Coarse(Linkage):
    """Supernodes, whose links were chosen once and for all."""

    merged: NeighborGraph
    drawn: Sample

    def graph(self, links: int) -> NeighborGraph:
        return self.merged

    def sample(self) -> Sample:
        return self.drawn

    def series(self, graph: NeighborGraph, seed: int) -> Ints:
        return louvain(graph, series_resolution(self.graphs), seed)

    def are_equally_similar(self, exact: KernelMatrix, settings: ClusterSettings) -> bool:
        """Copies merge into few supernodes, so any other graphs would show in a small sample."""
        values = exact.take(self.firsts[:_NODES_COMPARED], self.firsts[:_NODES_COMPARED])
        return bool(is_same(values, values.max()).all())
