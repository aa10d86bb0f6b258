"""What every way of clustering shares: its settings, its representatives, and its numbering."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from graphgram.errors import InputError
from graphgram.support.arrays import Array, Floats, Ints, offsets_of
from graphgram.support.settings import Settings


class ClusterSettings(Settings):
    method: Literal["spectral", "kmeans"] = "spectral"
    k: PositiveInt | Literal["auto"] = "auto"
    max_k: int = Field(default=20, ge=2)
    representatives: PositiveInt = 3

    def check_k(self) -> None:
        """Apart from validation, since a refit takes `k` from the store if it is not given."""
        if self.method == "kmeans" and self.k == "auto":
            raise InputError(
                "cluster.k: 'kmeans' cannot choose the number of clusters. Give it, as with --clusters."
            )

    @property
    def most(self) -> int:
        return self.max_k if self.k == "auto" else self.k

    def check_size(self, graphs: int) -> None:
        self.check_k()
        if graphs < 2:
            raise InputError("Clustering takes at least two graphs. Add more.")
        if self.k != "auto" and self.k > graphs:
            raise InputError(f"{graphs:,} graphs cannot make {self.k:,} clusters. Ask for fewer.")

    def choose_k(self, eigenvalues: Floats) -> int:
        if self.k != "auto":
            return min(self.k, len(eigenvalues))
        # The first gap is left out: it is nearly always the widest, and means one cluster.
        gaps = -np.diff(eigenvalues[1:])
        return 2 + int(gaps.argmax()) if gaps.size else 2

    def shortfall(self, found: int) -> list[str]:
        if self.k == "auto" or found >= self.k:
            return []
        return [f"The graphs fall into only {found} of the {self.k} clusters asked for."]


class Placement(NamedTuple):
    """Where a clustering puts some graphs."""

    points: Floats
    clusters: Ints
    outliers: (
        Array  # Whether each has no neighbours. Those sit at the origin, in the largest cluster.
    )


def choose_representatives(
    clusters: Ints, centrality: Floats, identities: Array, count: int
) -> tuple[Ints, Ints]:
    """The positions of each cluster's most central distinct graphs, cluster by cluster, and their ranks from 1."""
    order, bounds = np.lexsort((-centrality, clusters)), offsets_of(np.bincount(clusters))
    chosen = []
    for members in np.split(order, bounds[1:-1]):
        chosen.append(first_distinct(members, identities, count))
    return np.concatenate(chosen), np.concatenate([np.arange(1, len(part) + 1) for part in chosen])


def first_distinct(positions: Ints, identities: Array, count: int) -> Ints:
    """The first `count` of `positions` that are not copies of earlier ones."""
    considered = 4 * count
    while True:
        firsts = np.sort(np.unique(identities[positions[:considered]], return_index=True)[1])
        if len(firsts) >= count or considered >= len(positions):
            return positions[firsts[:count]]
        considered *= 4


def match_numbers(clusters: Ints, earlier: Ints) -> Ints:
    """A number for each cluster, such that as many of the first graphs as possible keep their `earlier` one."""
    from scipy.optimize import linear_sum_assignment

    shared = np.zeros((clusters.max() + 1, max(clusters.max(), earlier.max()) + 1), np.int32)
    np.add.at(shared, (clusters[: len(earlier)], earlier), 1)
    return np.asarray(linear_sum_assignment(shared, maximize=True)[1])
