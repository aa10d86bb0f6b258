"""Clusters from a factor F of the kernel, in passes over its strips: spectral, or k-means.

The degrees d are the row sums of F F^T less its diagonal. With G = D^-1/2 F, the normalised
affinity is G G^T - H, where H is the diagonal of G G^T. Its eigenvectors are sought among G's
columns, by Rayleigh and Ritz, which takes only the r x r matrices G^T G and G^T H G.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.errors import name_some
from graphgram.kernels.base import Device
from graphgram.kernels.devices import multiply
from graphgram.learn.clustering import kmeans
from graphgram.learn.clustering.clusters import ClusterSettings, Placement
from graphgram.matrix import LowRank
from graphgram.matrix.low_rank import leading_columns
from graphgram.support.arrays import Array, Floats, Ints, with_fixed_signs
from graphgram.support.executors import Executor

# A graph with less than this share of the mean degree is an outlier, since the approximation's
# error can take such a degree to zero, or below.
_ISOLATED_SHARE = 1e-4
# Smaller entries of H are ignored. In a large collection nearly all are, which halves the work.
_NEGLIGIBLE = 1e-5
_WEIGHTLESS = 1e-7
_DISCONNECTED = 1 - 1e-5  # Each connected group has one eigenvalue above this.
_FEWEST_SAMPLED = 16_384
_SAMPLED_PER_CLUSTER = 16
_COLUMNS_SEEDED = 128
_COLUMNS_SHOWN = 16


@dataclass(frozen=True)
class FactorClusters:
    """Places any graph by its row of the factor.

    For k-means there are no `directions`, and the row itself is the graph's point.
    """

    centroids: Floats
    directions: Floats  # A row times these, divided by its degree, is the graph's point.
    column_sums: Floats  # The factor's column sums, which give any row's degree.
    least_degree: float  # An outlier has no more. For k-means it bounds the row's squared norm.

    def place(self, rows: Floats, device: Device = "cpu") -> Placement:
        """Return the points and the clusters of the graphs that have these rows."""
        points, linked = self._embed(rows)
        clusters = np.where(linked, kmeans.nearest(points, self.centroids, device), 0)
        if not self.directions.size:
            points = leading_columns(_COLUMNS_SHOWN, points)
        return Placement(points, clusters.astype(np.int32), ~linked)

    def points(self, rows: Floats) -> Floats:
        """Return a point for each row."""
        points, _ = self._embed(rows)
        return points

    def linked_points(self, rows: Floats) -> Floats:
        """Return a point for each row that is not an outlier's."""
        points, linked = self._embed(rows)
        return points if linked.all() else points[linked]

    def _embed(self, rows: Floats) -> tuple[Floats, Array]:
        """Return each row's point, and whether it is linked to other graphs."""
        if not self.directions.size:
            return rows, _squared_norms(rows) > self.least_degree
        rows = rows.astype(np.float64)
        degrees = _degrees(rows, self.column_sums, self.least_degree)
        return rows @ self.directions / degrees[:, None], np.isfinite(degrees)


class FactorFit(NamedTuple):
    """The outcome of clustering a factor."""

    model: FactorClusters
    eigenvalues: Floats
    passes: int
    warnings: list[str]
    stability: float = 1.0


def cluster(
    factor: LowRank,
    settings: ClusterSettings,
    shuffled: Ints,
    seed: int,
    executor: Executor,
    device: Device,
) -> FactorFit:
    """Cluster the graphs. `shuffled` is a seeded order of them, whose start seeds k-means."""
    sampled = shuffled[: max(_FEWEST_SAMPLED, _SAMPLED_PER_CLUSTER * settings.most_clusters)]

    def sample_points(points_of: Callable[[Floats], Floats]) -> Floats:
        points = factor.rows_at(sampled, executor, points_of)
        return points[points.any(axis=1)]  # Outliers sit at the origin.

    if settings.method == "kmeans":
        sample = sample_points(partial(leading_columns, _COLUMNS_SEEDED))
        model, eigenvalues, passes, warnings, stability = _without_embedding(sample)
        k = settings.most_clusters
    else:
        model, eigenvalues, passes, warnings, stability = _with_embedding(
            factor, settings, executor, device
        )
        sample = sample_points(model.points)
        k = model.directions.shape[1]

    if k > 1 and len(sample):
        centroids, kmeans_passes, stability = kmeans.over_strips(
            factor, model.linked_points, sample, k, seed, executor, device
        )
        model = replace(model, centroids=centroids)
        passes += 1 + kmeans_passes  # Reading the sample counts as one.
    warnings = warnings + settings.shortfall_warnings(len(model.centroids))
    return FactorFit(model, eigenvalues, passes, warnings, stability)


def outlier_warnings(names: Sequence[str], cluster: int) -> list[str]:
    """Return a warning that names the outliers, if there are any."""
    if not names:
        return []
    return [
        f"Outliers, isolated from every other graph or unlike every landmark: {name_some(names)}. "
        f"They did not shape the clusters; they are placed in cluster {cluster} and marked as "
        "outliers. If they are many, raise gram.landmarks."
    ]


def _without_embedding(sample: Floats) -> FactorFit:
    """Return a model whose points are the factor's own rows, with one centroid for now."""
    mean_square = float(_squared_norms(sample).mean()) if len(sample) else 0.0
    model = FactorClusters(
        centroids=np.zeros((1, 1)),
        directions=np.empty(0),
        column_sums=np.empty(0),
        least_degree=_ISOLATED_SHARE**2 * mean_square,
    )
    return FactorFit(model, eigenvalues=np.empty(0), passes=0, warnings=[])


def _with_embedding(
    factor: LowRank, settings: ClusterSettings, executor: Executor, device: Device
) -> FactorFit:
    """Return a model whose points are the spectral embedding, with one centroid for now."""
    size = factor.shape[0]
    column_sums = factor.total(partial(np.sum, axis=0, dtype=np.float64), executor)
    least_degree = _ISOLATED_SHARE * float(column_sums @ column_sums) / size
    grams_of = partial(_scaled_grams, column_sums, least_degree, device)
    gram, weighted_gram = factor.total(grams_of, executor)

    squares, axes = np.linalg.eigh(gram)
    kept = squares > _WEIGHTLESS
    squares = squares[kept]
    basis = axes[:, kept] / np.sqrt(squares)  # G times this is orthonormal.
    values, vectors = np.linalg.eigh(np.diag(squares) - basis.T @ weighted_gram @ basis)
    values = values[::-1][: settings.most_clusters + 1]
    vectors = vectors[:, ::-1]

    k, warnings = _choose_dimensions(values, size, settings)
    directions = basis @ vectors[:, :k] if len(values) else np.zeros((factor.rank, 1))
    model = FactorClusters(
        np.zeros((1, k)), with_fixed_signs(directions), column_sums, least_degree
    )
    return FactorFit(model, values, passes=2, warnings=warnings)


def _choose_dimensions(
    eigenvalues: Floats, size: int, settings: ClusterSettings
) -> tuple[int, list[str]]:
    """Return the number of eigenvectors to use, and any warnings about the spectrum."""
    if settings.k == 1:
        return 1, []
    k = min(settings.choose_k(eigenvalues), len(eigenvalues))
    # The trace is zero, so only equal similarities bring the second eigenvalue this low.
    if k < 2 or (k < size and eigenvalues[1] < 1e-6 - 1 / (size - 1)):
        return 1, [
            "The factor tells no graphs apart, so all are in one cluster. "
            "Try other kernels or more landmarks."
        ]
    groups = int(np.sum(eigenvalues > _DISCONNECTED))
    if groups > 1:
        return k, [
            f"The graphs are disconnected: at least {groups} groups have no similarity to each "
            "other, which decides the first clusters. If some are just a few odd graphs, ask for "
            "more clusters."
        ]
    return k, []


def _scaled_grams(column_sums: Floats, least_degree: float, device: Device, rows: Floats) -> Floats:
    """Return what some rows of the factor add to G^T G and to G^T H G."""
    # This needs float64, as a flat kernel's structure lies far below its leading eigenvalue.
    scaled = rows.astype(np.float64)
    scaled /= np.sqrt(_degrees(scaled, column_sums, least_degree))[:, None]
    diagonal = _squared_norms(scaled)
    significant = diagonal > _NEGLIGIBLE
    weighted = scaled[significant] * np.sqrt(diagonal[significant, None])
    rank = rows.shape[1]
    grams = np.zeros((2, rank, rank))
    for gram, part in zip(grams, (scaled, weighted), strict=True):
        if len(part):
            gram[:] = multiply(part.T, part, device)
    return grams


def _degrees(rows: Floats, column_sums: Floats, least_degree: float) -> Floats:
    """Return each row's degree. An outlier's is infinite, which takes its point to the origin."""
    degrees = rows @ column_sums - _squared_norms(rows)
    return np.where(degrees > least_degree, degrees, np.inf)


def _squared_norms(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
