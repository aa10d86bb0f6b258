"""What every way of clustering shares: its settings, its representatives, and its numbering."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from graphgram.errors import InputError
from graphgram.support.arrays import Array, Floats, Ints, offsets_of
from graphgram.support.settings import Settings

DEFAULT_MAX_K = 20
_DEFAULT_THRESHOLD = 0.6
_MOST_PAIRS_MATCHED = 1 << 24
_FEWEST_GRAPHS_LINKED = 32  # Among fewer, a graph's nearest few are much of the collection.


class ClusterSettings(Settings):
    """The `cluster` group of settings."""

    method: Literal["spectral", "kmeans", "threshold"] = "spectral"
    affinity: Literal["dense", "neighbors", "auto"] = "dense"
    k: PositiveInt | Literal["auto"] = "auto"
    max_k: int = Field(default=DEFAULT_MAX_K, ge=2)
    representatives: PositiveInt = 3
    similarity: float | None = Field(default=None, gt=0, le=1)

    @property
    def threshold(self) -> float:
        """How similar a member of a threshold cluster must be to its centre."""
        return self.similarity or _DEFAULT_THRESHOLD

    def needs_search(self, graphs: int) -> bool:
        """Tell whether clustering so many graphs starts from those that are near each one."""
        return self.method == "threshold" or self.uses_neighbors(graphs)

    def uses_neighbors(self, graphs: int) -> bool:
        """Tell whether so many graphs are clustered by their neighbour graph."""
        if self.affinity == "auto":
            return self.method == "spectral" and graphs >= _FEWEST_GRAPHS_LINKED
        return self.affinity == "neighbors"

    def check_k(self) -> None:
        """Refuse a method without a setting that it needs, or with one that it cannot use.

        This is no part of validation, since a refit takes `k` from the store if it is not given.
        """
        if self.method == "kmeans" and self.k == "auto":
            raise InputError(
                "cluster.k: 'kmeans' cannot choose the number of clusters. "
                "Give it, as with --clusters."
            )
        if self.method != "spectral" and self.affinity == "neighbors":
            raise InputError(
                "cluster.affinity: 'neighbors' is for spectral clustering, but cluster.method is "
                f"'{self.method}'. Leave out one of the two."
            )
        if self.method == "threshold" and self.k != "auto":
            raise InputError(
                "cluster.k: the number of threshold clusters follows from cluster.similarity. "
                "Leave out the number, or give --clusters auto."
            )
        if self.method != "threshold" and self.similarity is not None:
            raise InputError(
                f"cluster.similarity is for threshold clusters, but cluster.method is "
                f"'{self.method}'. Set the method to threshold, or the similarity to null."
            )

    @property
    def most_clusters(self) -> int:
        """The largest number of clusters that these settings can give, other than series."""
        return self.max_k if self.k == "auto" else self.k

    def check_size(self, graphs: int) -> None:
        """Refuse a collection that is too small for these settings."""
        self.check_k()
        if graphs < 2:
            raise InputError("Clustering takes at least two graphs. Add more.")
        if self.k != "auto" and self.k > graphs:
            raise InputError(f"{graphs:,} graphs cannot make {self.k:,} clusters. Ask for fewer.")

    def choose_k(self, eigenvalues: Floats) -> int:
        """Return `k`, or for "auto" the number of descending eigenvalues before the widest gap."""
        if self.k != "auto":
            return min(self.k, len(eigenvalues))
        # The first gap is left out: it is nearly always the widest, and means one cluster.
        gaps = -np.diff(eigenvalues[1:])
        if not gaps.size:
            return 2
        return 2 + int(gaps.argmax())

    def shortfall_warnings(self, found: int) -> list[str]:
        """Return a warning if fewer clusters were found than were asked for."""
        if self.k == "auto" or found >= self.k:
            return []
        return [
            f"The graphs fall into only {found} of the {self.k} clusters asked for, usually "
            "because the kernels tell too few of them apart. Ask for fewer, or try other kernels."
        ]


class Choice(NamedTuple):
    """What `k: auto` met in the neighbour graph."""

    case: Literal["groups", "continuum"]
    other_k: list[int]  # Other numbers of clusters that suit the graphs, with the best first.


class Placement(NamedTuple):
    """Where a clustering puts some graphs.

    An outlier is a graph with no neighbours. It sits at the origin, in the largest cluster.
    """

    points: Floats
    clusters: Ints
    outliers: Array  # Whether each graph is an outlier.


def cluster_sizes(clusters: Ints) -> Ints:
    """Count each cluster's graphs. `np.bincount` would first widen every number to 64 bits."""
    sizes = np.zeros(clusters.max() + 1, np.int64)
    np.add.at(sizes, clusters, 1)
    return sizes


def numbers_by_size(clusters: Ints, counts: Ints) -> Ints:
    """Number the clusters from the largest down, where each node has `counts` graphs."""
    return np.argsort(np.argsort(-np.bincount(clusters, counts), kind="stable"))


def choose_representatives(
    clusters: Ints, centrality: Floats, identities: Array, count: int
) -> tuple[Ints, Ints]:
    """Choose the `count` most central distinct graphs of each cluster.

    Return their positions, cluster by cluster, and their ranks within the cluster, from 1.
    """
    order = np.lexsort((-centrality, clusters))
    boundaries = offsets_of(np.bincount(clusters))[1:-1]
    chosen = [first_distinct(members, identities, count) for members in np.split(order, boundaries)]
    ranks = [np.arange(1, len(positions) + 1) for positions in chosen]
    return np.concatenate(chosen), np.concatenate(ranks)


def first_distinct(positions: Ints, identities: Array, count: int) -> Ints:
    """Return the first `count` of `positions` whose identities differ from all earlier ones."""
    considered = 4 * count  # A short prefix is usually enough, and saves sorting them all.
    while True:
        _, firsts = np.unique(identities[positions[:considered]], return_index=True)
        if len(firsts) >= count or considered >= len(positions):
            return positions[np.sort(firsts)[:count]]
        considered *= 4


def match_numbers(clusters: Ints, earlier: Ints) -> Ints:
    """Return a new number for each cluster, so that as many graphs as possible keep their old one.

    `earlier` holds the old cluster numbers of the first graphs.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array

    count = int(clusters.max()) + 1
    shape = (count, max(count, int(earlier.max()) + 1))
    ones = np.ones(len(earlier), np.int32)
    overlaps = coo_array((ones, (clusters[: len(earlier)], earlier)), shape)
    if shape[0] * shape[1] <= _MOST_PAIRS_MATCHED:
        return np.asarray(linear_sum_assignment(overlaps.toarray(), maximize=True)[1])

    # Among very many clusters, the largest overlaps are matched first.
    overlaps.sum_duplicates()
    numbers, is_free = np.full(count, -1), np.ones(shape[1], bool)
    for pair in np.argsort(-overlaps.data, kind="stable"):
        cluster, number = overlaps.row[pair], overlaps.col[pair]
        if numbers[cluster] < 0 and is_free[number]:
            numbers[cluster], is_free[number] = number, False
    unmatched = np.flatnonzero(numbers < 0)
    numbers[unmatched] = np.flatnonzero(is_free)[: len(unmatched)]
    return numbers
