"""Spectral clustering as scikit-learn does it, and the clusters of graphs that come later."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from graphgram.errors import name_some
from graphgram.learn.clustering import kmeans
from graphgram.learn.clustering.clusters import ClusterSettings, Placement
from graphgram.learn.clustering.embedding import Affinity, Embedding
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor

_ISOLATED = (
    1e-6  # Of the mean degree. Dividing by a smaller degree magnifies rounding into the embedding.
)


@dataclass(frozen=True)
class Extension:
    """Places other graphs by their similarities to the clustered ones, as Nystrom's extension does.

    A clustered graph's point f obeys K f = (value (degree - k_ii) + k_ii) f when its own column
    is counted. Solving that for any graph gives a copy of a clustered graph the same point.
    """

    embedding: Floats
    outliers: Array
    centroids: Floats
    column_values: Floats
    diagonal: Floats
    teleport: float
    least_degree: float

    def place(self, blocks: Iterable[Floats]) -> Placement:
        """`blocks` are the graphs' similarities to consecutive stored ones. Any past the clustered are ignored."""
        start, sums, best, own = 0, np.zeros(1), np.full((1, 1), -np.inf), np.zeros((1, 1))
        for block in blocks:
            columns = slice(start, min(start + block.shape[1], len(self.diagonal)))
            start += block.shape[1]
            if columns.start < columns.stop:
                block = block[:, : columns.stop - columns.start]
                sums = sums + block @ np.column_stack(
                    [self.embedding[columns], ~self.outliers[columns]]
                )
                closest = block.max(axis=1, keepdims=True)
                own = np.where(
                    closest > best, self.diagonal[columns][block.argmax(axis=1), None], own
                )
                best = np.maximum(best, closest)

        pulled, degrees = sums[:, :-1], sums[:, -1:]
        if self.teleport:
            pulled += self.teleport * self.embedding[~self.outliers].mean(axis=0)
        scales = self.column_values * (degrees + self.teleport - own) + own
        linked = degrees > self.least_degree
        points = np.divide(pulled, scales, out=np.zeros_like(pulled), where=(scales != 0) & linked)
        clusters = np.where(linked[:, 0], kmeans.nearest(points, self.centroids), 0)
        return Placement(points, clusters.astype(np.int32), ~linked[:, 0])


@dataclass(frozen=True)
class Clustering:
    clusters: Ints  # Numbered from the largest down.
    eigenvalues: Floats
    passes: int
    warnings: list[str]
    extension: Extension

    @property
    def embedding(self) -> Floats:
        return self.extension.embedding

    @property
    def outliers(self) -> Array:
        return self.extension.outliers

    def assign(self, similarities: Floats) -> Ints:
        return self.extension.place([similarities]).clusters


def cluster(
    matrix: KernelMatrix, settings: ClusterSettings, seed: int, executor: Executor = IN_PROCESS
) -> Clustering:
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
        found = affinity.embed(settings.most, settings.choose_k, seed)

    clusters, embedding = np.zeros(size, np.int32), np.zeros((size, found.points.shape[1]))
    embedding[members] = found.points
    centroids: Floats = np.zeros((1, 1))
    if embedding.shape[1] > 1:
        clusters[members], centroids = kmeans.in_memory(found.points, embedding.shape[1], seed)
    return Clustering(
        clusters=clusters,
        eigenvalues=found.spectrum,
        passes=1 + found.passes,
        warnings=found.warnings + settings.shortfall(len(centroids)),
        extension=Extension(
            embedding, outliers, centroids, found.values, diagonal, found.teleport, least_degree
        ),
    )


def outlier_warnings(names: Sequence[str], cluster: int = 0) -> list[str]:
    if not names:
        return []
    return [
        f"Outliers with no neighbours, isolated from every other graph: {name_some(names)}. They did not shape "
        f"the clusters; they are placed in cluster {cluster} and marked as outliers."
    ]
