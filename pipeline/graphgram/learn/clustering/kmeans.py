"""k-means over the strips of a factor: seeded on a sample, then Lloyd's steps, each one pass on the workers."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.kernels.base import Device
from graphgram.kernels.devices import multiply
from graphgram.matrix import LowRank
from graphgram.support.arrays import Floats, Ints, sums_by_group
from graphgram.support.executors import Executor
from graphgram.support.progress import track

MOST_PASSES = 20
_LEAST_GAIN = 1e-3
_MOST_CLUSTERS_RESTARTED = 64


class Centroids(NamedTuple):
    points: Floats  # From the largest cluster down, with none that is empty.
    passes: int


def in_memory(points: Floats, k: int, seed: int, starts: int = 10) -> tuple[Ints, Floats]:
    """Each point's cluster, numbered from the largest down, and the centroids of those that are not empty."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # The caller reports it.
        model = KMeans(k, n_init=starts, random_state=seed).fit(points)
    sizes = np.bincount(model.labels_)
    by_size = np.argsort(-sizes, kind="stable")
    return np.argsort(by_size)[model.labels_], model.cluster_centers_[
        by_size[: np.count_nonzero(sizes)]
    ]


def over_strips(
    factor: LowRank,
    points_of: Callable[[Floats], Floats],
    sample: Floats,
    k: int,
    seed: int,
    executor: Executor,
    device: Device,
) -> Centroids:
    """Of the points that `points_of` makes from the factor's rows. The `sample` may have only their first columns."""
    k = min(k, len(np.unique(sample, axis=0)))
    centroids = in_memory(sample, k, seed, starts=10 if k <= _MOST_CLUSTERS_RESTARTED else 1)[1]
    before, passes = np.inf, 0
    with track("cluster: k-means passes") as advance:
        while True:
            totals = factor.total(partial(_totals, points_of, centroids, device), executor)
            passes += 1
            advance(1)
            sums, sizes, squares = totals[:, :-2], totals[:, -2], totals[:, -1]
            held = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            means = (sums[held] / sizes[held, None]).astype(sample.dtype)
            spread = squares.sum() - np.sum(np.square(sums[held]).sum(axis=1) / sizes[held])
            # The sizes belong to the centroids that went into the pass, so those are the ones returned.
            if passes == MOST_PASSES or before - spread <= _LEAST_GAIN * abs(spread):
                return Centroids(centroids[held], passes)
            centroids, before = means, spread


def nearest(points: Floats, centroids: Floats, device: Device = "cpu") -> Ints:
    """Columns that the centroids lack are alike for all of them."""
    closeness = multiply(points[:, : centroids.shape[1]], centroids.T, device)
    closeness -= np.square(centroids).sum(axis=1) / 2
    return closeness.argmax(axis=1)


def _totals(
    points_of: Callable[[Floats], Floats], centroids: Floats, device: Device, rows: Floats
) -> Floats:
    """For each centroid: the sum of its points, their number, and the sum of their squared norms."""
    points = points_of(rows)
    columns = np.column_stack(
        [points, np.ones(len(points)), np.einsum("ij,ij->i", points, points, dtype=np.float64)]
    )
    return sums_by_group(len(centroids), columns, nearest(points, centroids, device))
