"""k-means, in memory or over the strips of a factor."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.kernels.base import Device
from graphgram.kernels.devices import multiply
from graphgram.learn.clustering.diagnostics import agreement, another_seed
from graphgram.matrix import LowRank
from graphgram.support.arrays import Floats, Ints, sums_by_group
from graphgram.support.executors import Executor
from graphgram.support.progress import track

MOST_PASSES = 20
_LEAST_GAIN = 1e-3
_MOST_CLUSTERS_RESTARTED = 64


class Centroids(NamedTuple):
    points: Floats  # The largest cluster's comes first, and no cluster is empty.
    passes: int
    stability: float  # This is measured on the sample.


def starts_for(k: int) -> int:
    """Return how often to start k-means afresh. With many clusters, good and bad luck even out."""
    return 10 if k <= _MOST_CLUSTERS_RESTARTED else 1


def in_memory(
    points: Floats, k: int, seed: int, starts: int = 10, weights: Ints | None = None
) -> tuple[Ints, Floats]:
    """Return each point's cluster, and the centroids of the clusters that are not empty.

    The clusters are numbered from the largest down.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # The caller warns if there are fewer clusters than were asked for.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(k, n_init=starts, random_state=seed).fit(points, sample_weight=weights)
    sizes = np.bincount(model.labels_, weights)
    by_size = np.argsort(-sizes, kind="stable")
    new_numbers = np.argsort(by_size)
    occupied = by_size[: np.count_nonzero(sizes)]
    return new_numbers[model.labels_], model.cluster_centers_[occupied]


def stability_of(clusters: Ints, points: Floats, k: int, seed: int, starts: int = 10) -> float:
    """Return how well the `clusters` that `seed` gave agree with those of another seed."""
    others, _ = in_memory(points, k, another_seed(seed), starts)
    return agreement(clusters, others)


def over_strips(
    factor: LowRank,
    points_of: Callable[[Floats], Floats],
    sample: Floats,
    k: int,
    seed: int,
    executor: Executor,
    device: Device,
) -> Centroids:
    """Return the centroids of the points that `points_of` makes from the factor's rows.

    They are seeded on `sample`, which may have only the points' first columns. Each of Lloyd's
    steps after that is one pass on the workers.
    """
    k = min(k, len(np.unique(sample, axis=0)))
    seeded, centroids = in_memory(sample, k, seed, starts_for(k))
    stability = stability_of(seeded, sample, k, seed, starts_for(k))
    previous_inertia = np.inf
    passes = 0
    with track("cluster: k-means passes") as advance:
        while True:
            totals = factor.total(partial(_totals, points_of, centroids, device), executor)
            passes += 1
            advance(1)
            all_sizes = totals[:, -2]
            occupied = np.argsort(-all_sizes, kind="stable")[: np.count_nonzero(all_sizes)]
            sizes = all_sizes[occupied]
            sums = totals[occupied, :-2]
            squared_norms = totals[:, -1].sum()
            inertia = squared_norms - np.sum(np.square(sums).sum(axis=1) / sizes)
            if passes == MOST_PASSES or previous_inertia - inertia <= _LEAST_GAIN * abs(inertia):
                # The sizes belong to the centroids that went into this pass, so those are returned.
                return Centroids(centroids[occupied], passes, stability)
            centroids = (sums / sizes[:, None]).astype(sample.dtype)
            previous_inertia = inertia


def nearest(points: Floats, centroids: Floats, device: Device = "cpu") -> Ints:
    """Return each point's nearest centroid. Columns that the centroids lack favour none of them."""
    closeness = multiply(points[:, : centroids.shape[1]], centroids.T, device)
    closeness -= np.square(centroids).sum(axis=1) / 2
    return closeness.argmax(axis=1)


def _totals(
    points_of: Callable[[Floats], Floats], centroids: Floats, device: Device, rows: Floats
) -> Floats:
    """Return a row for each centroid: its points' sum, number, and sum of squared norms."""
    points = points_of(rows)
    squared_norms = np.einsum("ij,ij->i", points, points, dtype=np.float64)
    columns = np.column_stack([points, np.ones(len(points)), squared_norms])
    return sums_by_group(len(centroids), columns, nearest(points, centroids, device))
