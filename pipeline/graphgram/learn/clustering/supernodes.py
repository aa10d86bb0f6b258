"""Supernodes, each of which stands for some tightly linked graphs of a large neighbour graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from graphgram.learn.clustering import choosing
from graphgram.learn.clustering.choosing import Division, Linkage, Sample
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.clustering.diagnostics import agreement
from graphgram.learn.clustering.modularity import louvain, move_nodes
from graphgram.learn.clustering.neighbor_graph import NeighborGraph, as_points, is_same, places_in
from graphgram.learn.clustering.partition import COLUMNS_SHOWN, series_resolution
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Ints, owners

_MOST_LINKS = 48  # A supernode keeps its heaviest links, and the rest count as lying within it.
_LEAST_SHARE_OF_HEAVIEST = 0.3
_GRAPHS_FOR_STABILITY = 200_000
_NODES_COMPARED = 256


class Supernodes(NamedTuple):
    """Some consecutive nodes of a level of the graph. At the first level each is a single graph."""

    links: csr_array  # The weight that each node gives to every node of the level.
    counts: Ints  # The number of graphs in each node.
    firsts: Ints  # The position of one of those.

    @classmethod
    def joined(cls, parts: Sequence["Supernodes"]) -> "Supernodes":
        links, counts, firsts = zip(*parts, strict=True)
        return cls(csr_array(vstack(links)), np.concatenate(counts), np.concatenate(firsts))

    def merged(self, groups: Ints, first: int, targets: Ints, next_nodes: int) -> "Supernodes":
        """Return a node for each group, of which the first is node `first` of the next level.

        `targets` gives the node of that level to which each link leads.
        """
        members = np.flatnonzero(groups != NOBODY)
        shape = (groups.max(initial=NOBODY) + 1, next_nodes)
        rows = groups[owners(self.links.indptr)]
        is_link = targets != NOBODY
        links = csr_array((self.links.data[is_link], (rows[is_link], targets[is_link])), shape)

        rows = owners(links.indptr)
        by_weight = np.lexsort((-links.data, rows))
        is_light = np.arange(len(rows)) - links.indptr[rows] >= _MOST_LINKS
        columns = np.where(is_light, first + rows, links.indices[by_weight])
        pruned = csr_array((links.data[by_weight], (rows, columns)), shape)

        by_size = members[np.argsort(-self.counts[members], kind="stable")]
        largest = by_size[np.unique(groups[by_size], return_index=True)[1]]
        counts = np.bincount(groups[members], self.counts[members]).astype(np.int64)
        return Supernodes(pruned, counts, self.firsts[largest])


def penalty_for(graphs: int, total_weight: float) -> float:
    """Return the penalty on volume under which no supernode outgrows a series."""
    return series_resolution(graphs) / (2 * total_weight) if total_weight else 0.0


def group_within_block(links: csr_array, first: int, penalty: float, seed: int) -> Ints:
    """Return a group for each of the nodes from `first` on. One with no links gets NOBODY."""
    size = links.shape[0]
    rows, columns = owners(links.indptr), links.indices - first
    outward = np.where(rows == columns, 0, links.data)
    heaviest = np.zeros(size, np.float32)
    np.maximum.at(heaviest, rows, outward)
    # A node whose close neighbours lie in other blocks must not settle for a distant one here.
    is_close = outward >= _LEAST_SHARE_OF_HEAVIEST * heaviest[rows]
    inside = (columns >= 0) & (columns < size) & is_close
    directed = csr_array((outward[inside], (rows[inside], columns[inside])), (size, size))
    volumes = 2 * links.sum(axis=1)
    groups = move_nodes(csr_array(directed + directed.T), volumes, penalty, seed)

    # Graphs that are left alone, as copies of one elsewhere are, go by their nearest neighbour.
    is_alone = np.bincount(groups)[groups] == 1
    is_nearest = is_alone[rows] & (outward == heaviest[rows]) & ~inside & (outward > 0)
    nearest = np.full(size, links.shape[1])
    np.minimum.at(nearest, rows[is_nearest], links.indices[is_nearest])
    groups = np.where(nearest < links.shape[1], size + nearest, groups)

    numbers = np.full(size, NOBODY, np.int32)
    numbers[volumes > 0] = np.unique(groups[volumes > 0], return_inverse=True)[1]
    return numbers


def divide(
    nodes: Supernodes,
    sample: Sample,
    least_similarity: float,
    exact: KernelMatrix,
    settings: ClusterSettings,
    seed: int,
) -> tuple[Division, float]:
    """Return the clusters of all the supernodes, and their stability under another seed."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(nodes.counts))  # The first nodes must be a sample.
    links = nodes.links[order][:, order]
    graph = NeighborGraph(csr_array(links + links.T), nodes.counts[order])
    linkage = _Coarse(exact.shape[0], nodes.firsts[order], least_similarity, graph, sample)
    division = choosing.divide(linkage, exact, settings, seed)
    stability = 1.0
    if len(graph):
        drawn = random.choice(
            len(graph), _GRAPHS_FOR_STABILITY, p=graph.counts / graph.counts.sum()
        )
        stability = agreement(division.clusters[drawn], division.under_another_seed[drawn])
    places = places_in(order)
    points = as_points(division.points[places, :COLUMNS_SHOWN])
    return division._replace(clusters=division.clusters[places], points=points), stability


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
