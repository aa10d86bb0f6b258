"""Clusters whose members are all within a threshold of their centre (Butina 1999).

The graph with the most others within the threshold becomes a centre, and takes those others. The
free graph with the next most does the same with those that are still free, and so on.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from graphgram.learn.neighbors.nearest import NOBODY, TIED
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit


class CloseLists(NamedTuple):
    """For each of some consecutive graphs, all those within the threshold of it."""

    starts: Ints  # This and the next say where each graph's entries are in the other two.
    counts: Ints
    others: Ints
    similarities: Floats


@dataclass(frozen=True)
class ThresholdClusters:
    """Each graph's cluster. The clusters are numbered in the order in which they were made."""

    clusters: Ints
    similarities: Floats  # Each graph's similarity to its centre.
    centres: Ints  # The position of each cluster's centre.
    threshold: float
    probes: int  # In low rank, the number of cells in which a graph seeks others.

    def __len__(self) -> int:
        return len(self.clusters)

    @classmethod
    def empty(cls, threshold: float, probes: int = 0) -> Self:
        none = np.empty(0, np.int32)
        return cls(none, np.empty(0, np.float32), none, threshold, probes)

    def extended(self, close: CloseLists, shuffled: Ints) -> Self:
        """Add the graphs that `close` lists, which follow these. `shuffled` breaks their ties.

        A graph joins the first centre that is within the threshold. The rest form new clusters.
        """
        added = len(close.counts)
        clusters = np.concatenate([self.clusters, np.full(added, NOBODY, np.int32)])
        similarities = np.concatenate([self.similarities, np.ones(added, np.float32)])
        _join_centres(*close, self._cluster_of_centre(), clusters, similarities)
        order = shuffled[np.argsort(-close.counts[shuffled], kind="stable")]
        founded = _found_clusters(*close, order, len(self.centres), clusters, similarities)
        centres = np.concatenate([self.centres, founded])
        return replace(self, clusters=clusters, similarities=similarities, centres=centres)

    def place(
        self, graphs: int, blocks: Iterable[tuple[Ints, Ints, Floats]]
    ) -> tuple[Ints, Floats]:
        """Return the clusters of other graphs, and their similarities to those clusters' centres.

        A block has some of those graphs, some clustered ones, and their similarities. A graph that
        is within the threshold of no centre gets NOBODY and NaN.
        """
        none = len(self.centres)
        cluster_of_centre = self._cluster_of_centre()
        clusters, similarities = np.full(graphs, none), np.full(graphs, np.nan, np.float32)
        for rows, columns, block in blocks:
            of_column = cluster_of_centre[columns]
            offers = np.where((block >= self.threshold - TIED) & (of_column >= 0), of_column, none)
            first = offers.argmin(axis=1)
            improved = np.flatnonzero(offers.min(axis=1) < clusters[rows])
            clusters[rows[improved]] = of_column[first[improved]]
            similarities[rows[improved]] = block[improved, first[improved]]
        return np.where(clusters == none, NOBODY, clusters), similarities

    def _cluster_of_centre(self) -> Ints:
        """Return, for each graph, the cluster whose centre it is, or NOBODY."""
        clusters = np.full(len(self), NOBODY, np.int32)
        clusters[self.centres] = np.arange(len(self.centres))
        return clusters


@jit(allocates=False)
def _join_centres(
    starts: Ints,
    counts: Ints,
    others: Ints,
    values: Floats,
    cluster_of_centre: Ints,
    clusters: Ints,
    similarities: Floats,
) -> None:
    first = len(cluster_of_centre)
    for new in range(len(counts)):
        graph = first + new
        for entry in range(starts[new], starts[new] + counts[new]):
            cluster = cluster_of_centre[others[entry]] if others[entry] < first else NOBODY
            if cluster != NOBODY and (clusters[graph] == NOBODY or cluster < clusters[graph]):
                clusters[graph] = cluster
                similarities[graph] = values[entry]


@jit()
def _found_clusters(
    starts: Ints,
    counts: Ints,
    others: Ints,
    values: Floats,
    order: Ints,
    first_cluster: int,
    clusters: Ints,
    similarities: Floats,
) -> Ints:
    """Make each graph that is still free in its turn a centre, and return the centres."""
    first = len(clusters) - len(counts)
    centres = np.empty(len(counts), np.int32)
    founded = 0
    for new in order:
        if clusters[first + new] != NOBODY:
            continue
        for entry in range(starts[new], starts[new] + counts[new]):
            if clusters[others[entry]] == NOBODY:
                clusters[others[entry]] = first_cluster + founded
                similarities[others[entry]] = values[entry]
        clusters[first + new] = first_cluster + founded
        centres[founded] = first + new
        founded += 1
    return centres[:founded]
