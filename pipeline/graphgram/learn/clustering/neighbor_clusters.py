"""Clusters of the neighbour graph, and the clusters of graphs that come later."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphgram.learn.clustering import choosing
from graphgram.learn.clustering.choosing import Linkage, Sample
from graphgram.learn.clustering.clusters import Choice, ClusterSettings, Placement, numbers_by_size
from graphgram.learn.clustering.diagnostics import agreement
from graphgram.learn.clustering.neighbor_graph import (
    VOTERS,
    Links,
    NeighborGraph,
    Nodes,
    as_points,
    build_graph,
    find_nodes,
    is_same,
    link_count,
    link_weights,
    places_in,
    scan_links,
)
from graphgram.learn.clustering.partition import series_of
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor

_PLACED_AT_ONCE = 16_384


@dataclass(frozen=True)
class NeighborClusters:
    """Places any graph by its nearest clustered graphs.

    A copy of a clustered graph gets that graph's point and cluster. Any other gets the weighted
    mean of its neighbours' points, and the cluster that has most of their weight.
    """

    embedding: Floats  # This and the next three have a row for each clustered graph.
    clusters: Ints  # The clusters are numbered from the largest down.
    outliers: Array
    diagonal: Floats
    order: Ints  # The order that breaks ties between neighbours.
    voters: int
    least_similarity: float  # An outlier has no more to any graph.
    probes: int = 0  # In low rank, the number of cells in which a later graph seeks its voters.

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def candidates_needed(self) -> int:
        """How many nearest graphs `place_among` should be given. The spare ones allow for ties."""
        return 4 * VOTERS

    def placements(self, start: int = 0) -> Iterator[Placement]:
        """Yield the places of the clustered graphs themselves from `start` on, some at a time."""
        for first in range(start, len(self), _PLACED_AT_ONCE):
            rows = slice(first, first + _PLACED_AT_ONCE)
            yield Placement(self.embedding[rows], self.clusters[rows], self.outliers[rows])

    def place(self, blocks: Iterable[Floats]) -> Placement:
        """Place graphs, given blocks of their similarities to consecutive stored graphs.

        Columns past the clustered graphs are ignored.
        """
        ballot = None
        start = 0
        for block in blocks:
            ballot = ballot or self._empty_ballot(len(block))
            columns = np.arange(start, min(start + block.shape[1], len(self)))
            start += block.shape[1]
            if len(columns):
                self._offer(ballot, columns, block[:, : len(columns)])
        if ballot is None:
            raise ValueError("There are no similarities to place graphs by.")
        return self._count(ballot)

    def place_among(self, candidates: Ints, similarities: Floats) -> Placement:
        """Place graphs, given each one's similarities to its own row of `candidates`."""
        ballot = self._empty_ballot(len(candidates))
        self._offer(ballot, candidates, similarities)
        return self._count(ballot)

    @cached_property
    def _places(self) -> Ints:
        return places_in(self.order)

    def _empty_ballot(self, graphs: int) -> "_Ballot":
        return _Ballot(NeighborLists.empty(graphs, self.voters), NeighborLists.empty(graphs, 1))

    def _offer(self, ballot: "_Ballot", others: Ints, similarities: Floats) -> None:
        owners = np.arange(len(similarities))[:, None]
        places = np.where(others == NOBODY, NOBODY, self._places[others])
        ballot.voters.offer(owners, np.where(self.outliers[others], NOBODY, places), similarities)
        same = is_same(similarities, self.diagonal[others]) & (similarities > self.least_similarity)
        rows, columns = np.nonzero(same)
        copies = np.broadcast_to(places, same.shape)[rows, columns]
        ballot.copies.offer(rows, copies, similarities[rows, columns])

    def _count(self, ballot: "_Ballot") -> Placement:
        weights = link_weights(ballot.voters.similarities, self.least_similarity)
        voters = self.order[ballot.voters.rows]
        votes = self.clusters[voters]
        support = np.einsum("gv,gvw->gw", weights, votes[:, :, None] == votes[:, None, :])
        outliers = weights.sum(axis=1) == 0
        clusters = np.where(outliers, 0, votes[np.arange(len(votes)), support.argmax(axis=1)])
        points = as_points(np.einsum("gv,gvc->gc", weights, self.embedding[voters]))

        is_copy = ballot.copies.rows[:, 0] != NOBODY
        originals = self.order[ballot.copies.rows[is_copy, 0]]
        points[is_copy] = self.embedding[originals]
        clusters[is_copy] = self.clusters[originals]
        outliers[is_copy] = self.outliers[originals]
        return Placement(points, clusters.astype(np.int32), outliers)


class _Ballot(NamedTuple):
    """The clustered graphs that decide where some others go, by their places in the order."""

    voters: NeighborLists
    copies: NeighborLists


class NeighborFit(NamedTuple):
    """The outcome of clustering a neighbour graph."""

    model: NeighborClusters
    eigenvalues: Floats
    warnings: list[str]
    stability: float
    choice: Choice | None  # How the number of clusters was chosen, if it was not given.


def links_needed(graphs: int, settings: ClusterSettings) -> int:
    """Return how many neighbours of each graph `cluster` must be given."""
    return link_count(graphs, 2 if settings.k == "auto" else settings.k)


def cluster_matrix(
    matrix: KernelMatrix,
    settings: ClusterSettings,
    seed: int,
    executor: Executor = IN_PROCESS,
    digests: Array | None = None,
) -> NeighborFit:
    """Cluster the neighbour graph of a matrix. `digests` are those of its graphs, if known."""
    size = matrix.shape[0]
    settings.check_size(size)
    if digests is None:  # The row sums stand in for the graphs' content.
        digests = matrix.matmat(np.ones((size, 1)), executor)[:, 0]
        identities = np.arange(size)
    else:
        identities = digests
    order = shuffle_by_content(digests, seed)
    links = scan_links(matrix, links_needed(size, settings), order, executor)
    return cluster(links, matrix, identities, settings, seed)


def cluster(
    links: Links, exact: KernelMatrix, identities: Array, settings: ClusterSettings, seed: int
) -> NeighborFit:
    """Cluster graphs by their links. Only a few entries of the `exact` kernel are read.

    Graphs with equal `identities` are known to be copies of each other.
    """
    nodes = find_nodes(links, exact, identities)
    linkage = _Listed(len(links.order), nodes.firsts, links.least_similarity, links, nodes)
    division = choosing.divide(linkage, exact, settings, seed)

    linked = nodes.of_graph != NOBODY
    node_of = nodes.of_graph[linked]
    numbers = numbers_by_size(division.clusters, nodes.counts)
    clusters = np.zeros(len(linked), np.int32)
    clusters[linked] = numbers[division.clusters[node_of]]
    embedding = np.zeros((len(linked), division.points.shape[1]), np.float32)
    embedding[linked] = division.points[node_of]

    found = int(clusters.max()) + 1
    model = NeighborClusters(
        embedding=embedding,
        clusters=clusters,
        outliers=~linked,
        diagonal=links.diagonal,
        order=links.order.astype(np.int32),
        voters=min(VOTERS, link_count(len(linked), found)),
        least_similarity=links.least_similarity,
    )
    return NeighborFit(
        model=model,
        eigenvalues=division.eigenvalues,
        warnings=division.warnings + settings.shortfall_warnings(found),
        stability=agreement(division.clusters[node_of], division.under_another_seed[node_of]),
        choice=division.choice,
    )


@dataclass(frozen=True)
class _Listed(Linkage):
    """Nodes that hold only copies of one graph, with that graph's list."""

    links: Links
    nodes: Nodes

    def graph(self, links: int) -> NeighborGraph:
        return build_graph(self.links, self.nodes, links)

    def sample(self) -> Sample:
        shuffled = self.nodes.of_graph[self.links.order]
        drawn = shuffled[shuffled != NOBODY][: choosing.GROUPS_SAMPLE]
        sampled, copies = np.unique(drawn, return_counts=True)
        return Sample(self.firsts[sampled], copies, len(sampled) == len(self.nodes))

    def series(self, graph: NeighborGraph, seed: int) -> Ints:
        return series_of(graph, seed)

    def are_equally_similar(self, exact: KernelMatrix, settings: ClusterSettings) -> bool:
        if len(self.nodes) <= (2 if settings.k == "auto" else settings.k):
            return False
        values = self.links.lists.similarities
        if not is_same(values[self.firsts, -1], values[:, 0].max()).all():
            return False
        return not self.graph(values.shape[1]).components().any()
