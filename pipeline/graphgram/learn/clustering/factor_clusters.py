"""Clusters from a factor F of the kernel, in passes over its strips: spectral, or k-means on its rows.

The degrees d are the row sums of F F^T less its diagonal. With G = D^-1/2 F, the normalised affinity is
G G^T - H, where H is the diagonal of G G^T. Its eigenvectors are sought among G's columns, by Rayleigh and
Ritz, which takes only the r x r matrices G^T G and G^T H G.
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
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import Executor

_ISOLATED = (
    1e-4  # Of the mean degree. The approximation's error can take a smaller one to zero, or below.
)
_WEIGHTLESS = 1e-7
_NEGLIGIBLE = 1e-5  # An entry of H. In a large collection nearly all are, which halves the work.
_DISCONNECTED = 1 - 1e-5
_FEWEST_SAMPLED, _SAMPLED_PER_CLUSTER = 16_384, 16
_COLUMNS_SEEDED, _COLUMNS_SHOWN = 128, 16


@dataclass(frozen=True)
class FactorClusters:
    """Places any graph by its row of the factor. For k-means there are no `directions`: the row is the point."""

    centroids: Floats
    directions: Floats
    column_sums: Floats
    least_degree: float  # For k-means, the least squared norm.

    def place(self, rows: Floats, device: Device = "cpu") -> Placement:
        points, linked = self._embed(rows)
        clusters = np.where(linked, kmeans.nearest(points, self.centroids, device), 0).astype(
            np.int32
        )
        return Placement(
            points if self.directions.size else leading_columns(_COLUMNS_SHOWN, points),
            clusters,
            ~linked,
        )

    def points(self, rows: Floats) -> Floats:
        return self._embed(rows)[0]

    def linked_points(self, rows: Floats) -> Floats:
        points, linked = self._embed(rows)
        return points if linked.all() else points[linked]

    def _embed(self, rows: Floats) -> tuple[Floats, Array]:
        if not self.directions.size:
            return rows, _squares(rows) > self.least_degree
        degrees = _degrees(rows := rows.astype(np.float64), self.column_sums, self.least_degree)
        return rows @ self.directions / degrees[:, None], np.isfinite(degrees)


class Found(NamedTuple):
    model: FactorClusters
    eigenvalues: Floats
    passes: int
    warnings: list[str]


def cluster(
    factor: LowRank,
    settings: ClusterSettings,
    shuffled: Ints,
    seed: int,
    executor: Executor,
    device: Device,
) -> Found:
    """`shuffled` is a seeded order of the graphs, whose start seeds k-means."""
    sampled = shuffled[: max(_FEWEST_SAMPLED, _SAMPLED_PER_CLUSTER * settings.most)]
    points_of: Callable[[Floats], Floats]
    if settings.method == "kmeans":
        found = Found(
            FactorClusters(np.zeros((1, 1)), np.empty(0), np.empty(0), 0.0), np.empty(0), 0, []
        )
        k, points_of = settings.most, partial(leading_columns, _COLUMNS_SEEDED)
    else:
        found = _spectral(factor, settings, executor, device)
        k, points_of = found.model.directions.shape[1], found.model.points
    sample = factor.rows_at(sampled, executor, points_of)
    sample = sample[sample.any(axis=1)]  # Outliers sit at the origin.
    if settings.method == "kmeans" and len(sample):
        found = found._replace(
            model=replace(found.model, least_degree=_ISOLATED**2 * float(_squares(sample).mean()))
        )
    if k == 1 or not len(sample):
        return found._replace(warnings=found.warnings + settings.shortfall(1))
    centroids, passes = kmeans.over_strips(
        factor, found.model.linked_points, sample, k, seed, executor, device
    )
    return found._replace(
        model=replace(found.model, centroids=centroids),
        passes=found.passes + 1 + passes,
        warnings=found.warnings + settings.shortfall(len(centroids)),
    )


def outlier_warnings(names: Sequence[str], cluster: int) -> list[str]:
    if not names:
        return []
    return [
        f"Outliers, isolated from every other graph or unlike every landmark: {name_some(names)}. They did not shape "
        f"the clusters; they are placed in cluster {cluster} and marked as outliers. If they are many, raise "
        "gram.landmarks."
    ]


def _spectral(
    factor: LowRank, settings: ClusterSettings, executor: Executor, device: Device
) -> Found:
    """The embedding, with one centroid for now."""
    size, sums = factor.shape[0], factor.total(partial(np.sum, axis=0, dtype=np.float64), executor)
    least_degree = _ISOLATED * float(sums @ sums) / size
    gram, own = factor.total(partial(_scaled_grams, sums, least_degree, device), executor)
    squares, axes = np.linalg.eigh(gram)
    squares, axes = squares[squares > _WEIGHTLESS], axes[:, squares > _WEIGHTLESS]
    basis = axes / np.sqrt(squares)  # G times this is orthonormal.
    values, vectors = np.linalg.eigh(np.diag(squares) - basis.T @ own @ basis)
    values, vectors = values[::-1][: settings.most + 1], vectors[:, ::-1]

    k, notes = min(settings.choose_k(values), len(values)), []
    if k < 2 or (k < size and values[1] < 1e-6 - 1 / (size - 1)):
        k = 1
        notes += [
            "The factor tells no graphs apart, so all are in one cluster. Try other kernels or more landmarks."
        ]
    elif (groups := int(np.sum(values > _DISCONNECTED))) > 1:
        notes.append(
            f"The affinity is disconnected: at least {groups} groups have no similarity to each other, which "
            "decides the first clusters. If some are just a few odd graphs, ask for more clusters."
        )
    directions = basis @ vectors[:, :k] if len(values) else np.zeros((factor.rank, 1))
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(k)])
    model = FactorClusters(np.zeros((1, k)), directions, sums, least_degree)
    return Found(model, values, 2, notes * (settings.k != 1))


def _scaled_grams(column_sums: Floats, least_degree: float, device: Device, rows: Floats) -> Floats:
    # In float64: a flat kernel's structure lies far below its leading eigenvalue.
    rows = rows.astype(np.float64)
    rows /= np.sqrt(_degrees(rows, column_sums, least_degree))[:, None]
    own = _squares(rows)
    weighted = rows[own > _NEGLIGIBLE] * np.sqrt(own[own > _NEGLIGIBLE, None])
    grams = np.zeros((2, rows.shape[1], rows.shape[1]))
    for gram, part in zip(grams, (rows, weighted), strict=True):
        if len(part):
            gram[:] = multiply(part.T, part, device)
    return grams


def _degrees(rows: Floats, column_sums: Floats, least: float) -> Floats:
    """Infinite for an outlier, which takes it to the origin."""
    degrees = rows @ column_sums - _squares(rows)
    return np.where(degrees > least, degrees, np.inf)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
