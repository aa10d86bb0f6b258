"""Clusters of a kernel matrix, as an estimator."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.matrices import as_kernel_matrix, as_similarities
from graphgram.estimators.parameters import cluster_settings, seed_of
from graphgram.estimators.threads import threads_for
from graphgram.learn.clustering import spectral
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.clustering.neighbor_clusters import (
    NeighborClusters,
    NeighborFit,
    cluster_matrix,
)
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints

_ROUNDING = 1e-7


class SpectralEstimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """What both clustering estimators share."""

    n_clusters: int | str
    max_clusters: int
    random_state: Any
    n_jobs: int | None

    def _cluster(
        self,
        matrix: KernelMatrix,
        settings: ClusterSettings,
        seed: int,
        names: Array,
        digests: Array | None = None,
    ) -> None:
        """Cluster a matrix and set the fitted attributes. Warnings call graphs by `names`."""
        found: NeighborFit | spectral.Clustering
        self._model: NeighborClusters | spectral.Extension
        with threads_for(self.n_jobs) as threads:
            if settings.uses_neighbors(matrix.shape[0]):
                found = cluster_matrix(matrix, settings, seed, threads, digests)
                self._model, self.labels_, choice = found.model, found.model.clusters, found.choice
            else:
                found = spectral.cluster(matrix, settings, seed, threads)
                self._model, self.labels_, choice = found.extension, found.clusters, None
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.embedding_ = self._model.embedding
        self.eigenvalues_ = found.eigenvalues
        self.outliers_ = self._model.outliers
        self.stability_ = found.stability
        self.case_ = choice.case if choice else None
        self.other_n_clusters_ = choice.other_k if choice else []
        outlier_names = [str(name) for name in names[self.outliers_]]
        warn_of(found.warnings + spectral.outlier_warnings(outlier_names))


class SpectralClustering(SpectralEstimator):
    """Spectral clustering of a precomputed kernel, which can also place new graphs.

    It runs k-means on the leading eigenvectors of the normalised kernel (Shi and Malik 2000), as
    scikit-learn does on a precomputed affinity. `predict` extends that embedding to new graphs by
    Nystrom's formula. In the neighbour graph, a new graph joins its nearest neighbours' cluster.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters. In the neighbour graph, "auto" counts the distinct groups, or cuts
        a continuum into series. With the dense affinity it takes the widest gap between
        eigenvalues, which is usually 2 where the graphs form no distinct groups.
    affinity : {"dense", "neighbors", "auto"}, default="dense"
        Cluster the whole matrix, or the sparse graph that links each graph to its nearest others.
        "auto" takes the neighbours unless there are fewer than 32 graphs.
    max_clusters : int, default=20
        The most clusters that "auto" may choose. Left at 20, it does not limit series.
    random_state : int, RandomState or None, default=0
        Seeds every random choice.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Attributes
    ----------
    labels_ : ndarray of shape (N,)
        Each graph's cluster. Clusters are numbered from the largest down.
    n_clusters_ : int
        The number of clusters found.
    embedding_ : ndarray with N rows
        The spectral embedding, in which k-means found the clusters.
    eigenvalues_ : ndarray
        The leading eigenvalues of the normalised kernel.
    outliers_ : ndarray of bool, of shape (N,)
        Which graphs are similar to no other. They shape nothing, and go to cluster 0.
    stability_ : float
        The adjusted Rand index between these clusters and those of another seed.
    case_ : {"groups", "continuum"} or None
        What "auto" met in the neighbour graph: distinct groups, or a continuum that it cut into
        series. It is None if the number was given, or the affinity is dense.
    other_n_clusters_ : list of int
        Other numbers of clusters that "auto" found to suit the neighbour graph.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.cycle_graph(n) for n in (5, 6, 7, 8)] + [nx.star_graph(n) for n in (5, 6, 7)]
    >>> kernel = graphgram.MMDKernel()
    >>> model = graphgram.SpectralClustering(2).fit(kernel.fit_transform(graphs))
    >>> model.labels_.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    >>> model.predict(kernel.transform([nx.star_graph(9)])).tolist()
    [1]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        affinity: str = "dense",
        max_clusters: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the graphs of a Gram matrix.

        Parameters
        ----------
        X : array of shape (N, N)
            A symmetric matrix with no negative entry.
        y : ignored
            No classes are used.

        Returns
        -------
        self
        """
        matrix = as_kernel_matrix(X, "The kernel")
        _refuse_negative(matrix.values)
        settings = cluster_settings(self.n_clusters, self.max_clusters, self.affinity)
        positions = np.arange(matrix.shape[0])
        self._cluster(matrix, settings, seed_of(self.random_state), names=positions)
        return self

    def predict(self, X: Any) -> Ints:
        """Return the clusters of other graphs. One that is similar to none goes to cluster 0.

        Parameters
        ----------
        X : array of shape (new graphs, N)
            Similarities to the fitted graphs, as a kernel's `transform` gives them.

        Returns
        -------
        ndarray of int
        """
        check_is_fitted(self)
        similarities = as_similarities(X, "The kernel")
        if similarities.shape[1] != len(self.labels_):
            raise InputError(
                f"Expected similarities to each of the {len(self.labels_):,} fitted graphs, one "
                f"row for each new graph, but got shape {similarities.shape}."
            )
        _refuse_negative(similarities)
        return self._model.place([similarities]).clusters

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags


def _refuse_negative(similarities: Floats) -> None:
    least = similarities.min()
    if least < -_ROUNDING:
        raise InputError(
            f"The kernel has negative entries (down to {least:.3g}), but an affinity cannot. "
            "Calibrate it with graphgram.UMKLG().fit_transform([K]), which makes it positive."
        )


def warn_of(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, GraphgramWarning, stacklevel=3)
