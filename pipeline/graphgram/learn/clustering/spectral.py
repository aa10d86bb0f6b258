"""Spectral clustering as scikit-learn does it, and the clusters of graphs that come later."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from graphgram.errors import name_some
from graphgram.learn.clustering import kmeans
from graphgram.learn.clustering.clusters import ClusterSettings, Placement
from graphgram.learn.clustering.embedding import Affinity, SpectralEmbedding
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor

# A graph with less than this share of the mean degree is an outlier, since dividing by such a
# degree would magnify rounding into the embedding.
_ISOLATED_SHARE = 1e-6


@dataclass(frozen=True)
class Extension:
    """Places other graphs by their similarities to the clustered ones, as Nystrom's extension does.

    A clustered graph's point f obeys K f = (value (degree - k_ii) + k_ii) f when its own column
    is counted. Solving that for any graph gives a copy of a clustered graph the same point.
    """

    embedding: Floats  # The clustered graphs' points.
    outliers: Array  # Whether each clustered graph is an outlier.
    centroids: Floats
    column_values: Floats  # The eigenvalue of each column of the embedding.
    diagonal: Floats  # Each clustered graph's similarity to itself.
    teleport: float  # What was added to each degree, to link groups that were disconnected.
    least_degree: float  # An outlier has no more.

    def place(self, blocks: Iterable[Floats]) -> Placement:
        """Place graphs, given blocks of their similarities to consecutive stored graphs.

        Columns past the clustered graphs are ignored.
        """
        weighted_sums, degrees, self_similarity = self._accumulate(blocks)
        if self.teleport:
            weighted_sums += self.teleport * self.embedding[~self.outliers].mean(axis=0)
        scales = self.column_values * (degrees + self.teleport - self_similarity) + self_similarity
        linked = degrees[:, 0] > self.least_degree
        solvable = (scales != 0) & linked[:, None]
        points = np.divide(weighted_sums, scales, out=np.zeros_like(weighted_sums), where=solvable)
        clusters = np.where(linked, kmeans.nearest(points, self.centroids), 0)
        return Placement(points, clusters.astype(np.int32), ~linked)

    def _accumulate(self, blocks: Iterable[Floats]) -> tuple[Floats, Floats, Floats]:
        """Return K f, the degree and k_ii, each with a row for every graph that is being placed.

        The blocks do not hold a graph's k_ii, so that of the closest clustered graph stands in.
        """
        sums = np.zeros(1)
        best_similarity = np.full((1, 1), -np.inf)
        self_similarity = np.zeros((1, 1))
        start = 0
        for block in blocks:
            columns = slice(start, min(start + block.shape[1], len(self.diagonal)))
            start += block.shape[1]
            if columns.start >= columns.stop:
                continue
            block = block[:, : columns.stop - columns.start]
            # The extra column sums the similarities to graphs that are no outliers: the degree.
            points_and_ones = np.column_stack([self.embedding[columns], ~self.outliers[columns]])
            sums = sums + block @ points_and_ones

            best_in_block = block.max(axis=1, keepdims=True)
            its_diagonal = self.diagonal[columns][block.argmax(axis=1), None]
            improved = best_in_block > best_similarity
            self_similarity = np.where(improved, its_diagonal, self_similarity)
            best_similarity = np.maximum(best_similarity, best_in_block)
        return sums[:, :-1], sums[:, -1:], self_similarity


@dataclass(frozen=True)
class Clustering:
    """The outcome of clustering a kernel matrix."""

    clusters: Ints  # The clusters are numbered from the largest down.
    eigenvalues: Floats
    passes: int
    warnings: list[str]
    extension: Extension
    stability: float

    @property
    def embedding(self) -> Floats:
        return self.extension.embedding

    @property
    def outliers(self) -> Array:
        return self.extension.outliers

    def assign(self, similarities: Floats) -> Ints:
        """Return the clusters of other graphs, from their similarities to the clustered ones."""
        return self.extension.place([similarities]).clusters


def cluster(
    matrix: KernelMatrix, settings: ClusterSettings, seed: int, executor: Executor = IN_PROCESS
) -> Clustering:
    """Cluster the graphs by k-means on the leading eigenvectors of their normalised affinity."""
    size = matrix.shape[0]
    settings.check_size(size)
    diagonal = matrix.diagonal(executor)
    degrees = matrix.matmat(np.ones((size, 1)), executor)[:, 0] - diagonal
    least_degree = float(max(_ISOLATED_SHARE * degrees.mean(), 1e-12 * diagonal.max()))
    outliers = degrees <= least_degree
    # Sorting by degree makes the seed's draws meet the same graphs, however the input was ordered.
    members = np.flatnonzero(~outliers)[np.argsort(degrees[~outliers], kind="stable")]
    if len(members) < 2:
        embedded = _embedding_without_links(len(members))
    else:
        affinity = Affinity(matrix, diagonal, members, degrees[members], executor)
        embedded = affinity.embed(settings.most_clusters, settings.choose_k, seed)

    k = embedded.points.shape[1]
    points = np.zeros((size, k))
    points[members] = embedded.points
    clusters = np.zeros(size, np.int32)
    centroids: Floats = np.zeros((1, 1))
    stability = 1.0
    if k > 1:
        clusters[members], centroids = kmeans.in_memory(embedded.points, k, seed)
        stability = kmeans.stability_of(clusters[members], embedded.points, k, seed)
    extension = Extension(
        embedding=points,
        outliers=outliers,
        centroids=centroids,
        column_values=embedded.column_values,
        diagonal=diagonal,
        teleport=embedded.teleport,
        least_degree=least_degree,
    )
    return Clustering(
        clusters=clusters,
        eigenvalues=embedded.spectrum,
        passes=1 + embedded.passes,
        warnings=embedded.warnings + settings.shortfall_warnings(len(centroids)),
        extension=extension,
        stability=stability,
    )


def outlier_warnings(names: Sequence[str], cluster: int = 0) -> list[str]:
    """Return a warning that names the outliers, if there are any."""
    if not names:
        return []
    return [
        f"Outliers with no neighbours, isolated from every other graph: {name_some(names)}. "
        f"They did not shape the clusters; they are placed in cluster {cluster} and marked as "
        "outliers."
    ]


def _embedding_without_links(size: int) -> SpectralEmbedding:
    warning = (
        "No graph is similar to any other, so all are in one cluster. Try a kernel with fewer "
        "rounds, or a lower gamma."
    )
    return SpectralEmbedding(
        points=np.zeros((size, 1)),
        column_values=np.ones(1),
        spectrum=np.empty(0),
        teleport=0.0,
        passes=0,
        warnings=[warning],
    )
