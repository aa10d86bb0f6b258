"""Clusters as estimators: from a kernel matrix, or all the way from graphs."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.base import GraphKernel
from graphgram.estimators.fitted import FittedKernel
from graphgram.estimators.matrices import as_kernel_matrix, as_similarities
from graphgram.estimators.parameters import cluster_settings, seed_of
from graphgram.estimators.threads import threads_for
from graphgram.kernels.recipe import default_kernels
from graphgram.kernels.registry import expand
from graphgram.kernels.trainable import Trainable
from graphgram.learn.clustering import spectral
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.weights.combine import (
    CombineSettings,
    LearningInputs,
    combined_matrix,
    learn_weights,
    shuffle_by_content,
)
from graphgram.matrix import Dense, KernelMatrix
from graphgram.matrix.views import calibrate
from graphgram.readers.objects import as_graphs
from graphgram.support.arrays import Array, Floats, Ints

_ROUNDING = 1e-7


class _Spectral(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    n_clusters: int | str
    max_clusters: int
    random_state: Any
    n_jobs: int | None

    def _settings(self) -> tuple[ClusterSettings, int]:
        return cluster_settings(self.n_clusters, self.max_clusters), seed_of(self.random_state)

    def _cluster(
        self, matrix: KernelMatrix, settings: ClusterSettings, seed: int, names: Array
    ) -> None:
        with threads_for(self.n_jobs) as threads:
            self._clustering = found = spectral.cluster(matrix, settings, seed, threads)
        _warn(
            found.warnings
            + spectral.outlier_warnings([str(name) for name in names[found.outliers]])
        )
        self.labels_, self.embedding_, self.outliers_ = (
            found.clusters,
            found.embedding,
            found.outliers,
        )
        self.eigenvalues_, self.n_clusters_ = found.eigenvalues, int(found.clusters.max()) + 1


class SpectralClustering(_Spectral):
    """Spectral clustering of a precomputed kernel, which can also place new graphs.

    After `fit`: `labels_`, `n_clusters_`, `embedding_`, `eigenvalues_` and `outliers_`.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        matrix = as_kernel_matrix(X, "The kernel")
        _refuse_negative(matrix.values)
        self._cluster(matrix, *self._settings(), names=np.arange(matrix.shape[0]))
        return self

    def predict(self, X: Any) -> Ints:
        """Clusters from similarities to the fitted graphs, as a kernel's `transform` gives them."""
        check_is_fitted(self)
        similarities = as_similarities(X, "The kernel")
        if similarities.shape[1] != len(self.labels_):
            raise InputError(
                f"Expected similarities to each of the {len(self.labels_):,} fitted graphs, one row for "
                f"each new graph, but got shape {similarities.shape}."
            )
        _refuse_negative(similarities)
        return self._clustering.assign(similarities)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags


class GraphClustering(_Spectral):
    """The whole pipeline in memory: a stack of kernels, UMKL-G's weights, and spectral clusters.

    `kernels` holds kernel estimators or entries as in a config, and defaults to the pipeline's stack.
    After `fit`: `weights_` by name, and what `SpectralClustering` has.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        kernels: Sequence[GraphKernel | Mapping[str, Any] | str] | None = None,
        power: int = 2,
        calibrate: bool = True,
        max_clusters: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernels = kernels
        self.power = power
        self.calibrate = calibrate
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        graphs, (clustering, seed) = as_graphs(X), self._settings()
        combining = CombineSettings.parse({"power": self.power, "calibrate": self.calibrate})
        clustering.check_size(len(graphs))
        default = default_kernels(graphs.contents, graphs.node_counts.mean())
        entries = default if self.kernels is None else _as_entries(self.kernels)
        named = expand(entries)
        for _, kernel in named:
            if isinstance(kernel, Trainable) and kernel.uses_classes:
                raise InputError(
                    f"GraphClustering never uses classes, so give {kernel.kind} "
                    f"{kernel.unsupervised_settings}."
                )
        self._kernels = [
            (names, FittedKernel(kernel, graphs, "cpu", self.n_jobs)) for names, kernel in named
        ]
        stack = {
            name: Dense(values)
            for names, kernel in self._kernels
            for name, values in zip(names, kernel.gram(self.n_jobs), strict=True)
        }
        context = LearningInputs(shuffle_by_content(graphs.digests(), seed))
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(stack, combining, context, threads, threads)
        _warn(learned.warnings)
        self.weights_, self._scales = learned.weights, learned.scales
        self._diagonals = {name: matrix.diagonal() for name, matrix in stack.items()}

        everything = slice(0, len(graphs))
        combined = combined_matrix(stack, learned.weights, learned.scales).block(
            everything, everything
        )
        self._cluster(Dense(combined), clustering, seed, graphs.ids)
        return self

    def predict(self, X: Any) -> Ints:
        """The clusters of other graphs, with the kernels, the weights and the centroids as fitted."""
        check_is_fitted(self)
        graphs = as_graphs(X)
        combined = np.zeros((len(graphs), len(self.labels_)))
        for names, kernel in self._kernels:
            if not any(self.weights_[name] for name in names):
                continue
            features = kernel.encode(graphs, self.n_jobs)
            blocks, diagonals = kernel.compare(features, self.n_jobs), kernel.diagonal(features)
            for name, block, diagonal in zip(names, blocks, diagonals, strict=True):
                if self._scales:
                    block = calibrate(block, diagonal, self._diagonals[name], self._scales[name])
                combined += self.weights_[name] * block
        return self._clustering.assign(combined)


def _as_entries(kernels: Any) -> list[Any]:
    """Estimators become entries, numbered where several are of one kind."""
    if not isinstance(kernels, list | tuple) or not kernels:
        raise InputError(
            f"kernels: got {kernels!r:.80}, but it should be a list of one or more kernels."
        )
    entries = [{"kind": kernel} if isinstance(kernel, str) else kernel for kernel in kernels]
    entries = [
        {"kind": e._kind, **e._settings()} if isinstance(e, GraphKernel) else e for e in entries
    ]
    kinds = [entry.get("kind") if isinstance(entry, Mapping) else None for entry in entries]
    for position, kernel in enumerate(kernels):
        if isinstance(kernel, GraphKernel) and kinds.count(kernel._kind) > 1:
            entries[position]["name"] = f"{kernel._kind}-{position}"
    return entries


def _refuse_negative(similarities: Floats) -> None:
    if similarities.size and (least := similarities.min()) < -_ROUNDING:
        raise InputError(
            f"The kernel has negative entries (down to {least:.3g}), but an affinity cannot. "
            "Calibrate it with graphgram.UMKLG().fit_transform([K]), which makes it positive."
        )


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, GraphgramWarning, stacklevel=3)
