"""Spectral clustering as scikit-learn does it, and the clusters of graphs that come later."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from graphgram.arrays import Array, Floats, Ints
from graphgram.errors import InputError, name_some
from graphgram.execute import IN_PROCESS, Executor
from graphgram.learn.embedding import Affinity, Embedding
from graphgram.matrix import KernelMatrix
from graphgram.settings import Settings

_ISOLATED = 1e-6  # Of the mean degree. Dividing by a smaller degree magnifies rounding into the embedding.


class ClusterSettings(Settings):
    method: Literal["spectral"] = "spectral"
    k: PositiveInt | Literal["auto"] = "auto"
    max_k: int = Field(default=20, ge=2)

    def check_size(self, graphs: int) -> None:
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


@dataclass(frozen=True)
class Clustering:
    clusters: Ints  # Numbered from the largest down.
    embedding: Floats
    outliers: Array  # Whether each graph has no neighbours. Those sit at the origin, in cluster 0.
    eigenvalues: Floats
    passes: int
    warnings: list[str]
    # What `assign` needs besides.
    centroids: Floats
    column_values: Floats
    diagonal: Floats
    teleport: float
    least_degree: float

    def assign(self, similarities: Floats) -> Ints:
        """Clusters for other graphs, from their similarities to the clustered ones, by Nystrom's extension.

        A clustered graph's point f obeys K f = (value (degree - k_ii) + k_ii) f when its own column
        is counted. Solving that for any graph gives a copy of a clustered graph the same point.
        """
        own = self.diagonal[similarities.argmax(axis=1), None]
        degrees = similarities @ ~self.outliers[:, None]
        pulled = similarities @ self.embedding
        if self.teleport:
            pulled += self.teleport * self.embedding[~self.outliers].mean(axis=0)
        scales = self.column_values * (degrees + self.teleport - own) + own
        points = np.divide(pulled, scales, out=np.zeros_like(pulled), where=scales != 0)
        nearest = (np.square(self.centroids).sum(axis=1) - 2 * points @ self.centroids.T).argmin(axis=1)
        return np.where(degrees[:, 0] > self.least_degree, nearest, 0).astype(np.int32)


def cluster(matrix: KernelMatrix, settings: ClusterSettings, seed: int, executor: Executor = IN_PROCESS) -> Clustering:
    size = matrix.shape[0]
    settings.check_size(size)
    diagonal = matrix.diagonal(executor)
    degrees = matrix.matmat(np.ones((size, 1)), executor)[:, 0] - diagonal
    least_degree = float(max(_ISOLATED * degrees.mean(), 1e-12 * diagonal.max()))
    outliers = degrees <= least_degree
    # In order of degree, so that the seed's draws meet the same graphs however the input was ordered.
    members = np.flatnonzero(~outliers)[np.argsort(degrees[~outliers], kind="stable")]
    if len(members) < 2:
        note = "No graph is similar to any other, so all are in one cluster. Try a broader kernel."
        found = Embedding(np.zeros((len(members), 1)), np.ones(1), np.empty(0), 0.0, 0, [note])
    else:
        affinity = Affinity(matrix, diagonal, members, degrees[members], executor)
        found = affinity.embed(settings.max_k if settings.k == "auto" else settings.k, settings.choose_k, seed)

    clusters, embedding = np.zeros(size, np.int32), np.zeros((size, found.points.shape[1]))
    embedding[members] = found.points
    clusters[members], centroids = _k_means(found.points, seed)
    notes = list(found.warnings)
    if settings.k != "auto" and len(centroids) < settings.k:
        notes.append(f"The graphs fall into only {len(centroids)} of the {settings.k} clusters asked for.")
    return Clustering(
        clusters=clusters,
        embedding=embedding,
        outliers=outliers,
        eigenvalues=found.spectrum,
        passes=1 + found.passes,
        warnings=notes,
        centroids=centroids,
        column_values=found.values,
        diagonal=diagonal,
        teleport=found.teleport,
        least_degree=least_degree,
    )


def outlier_warnings(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [
        f"Outliers with no neighbours, isolated from every other graph: {name_some(names)}. They did not shape "
        "the clusters; they are placed in cluster 0 and marked as outliers."
    ]


def _k_means(points: Floats, seed: int) -> tuple[Ints, Floats]:
    """Each point's cluster, and the centroids of those clusters that are not empty."""
    if points.shape[1] == 1:
        return np.zeros(len(points), np.int32), np.zeros((1, 1))
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The caller reports it.
        model = KMeans(points.shape[1], n_init=10, random_state=seed).fit(points)
    sizes = np.bincount(model.labels_)
    by_size = np.argsort(-sizes, kind="stable")
    return np.argsort(by_size)[model.labels_], model.cluster_centers_[by_size[: np.count_nonzero(sizes)]]
