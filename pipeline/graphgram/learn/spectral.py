"""Spectral clustering as scikit-learn does it, from products with the kernel matrix alone."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from graphgram.arrays import Array, Floats, Ints
from graphgram.errors import InputError
from graphgram.execute import IN_PROCESS, Executor
from graphgram.learn.eigensolver import Eigenpairs, leading_eigenpairs
from graphgram.matrix import KernelMatrix
from graphgram.progress import track
from graphgram.settings import Settings

_ISOLATED = 1e-6  # Of the mean degree. Dividing by a smaller degree magnifies rounding into the embedding.
_DISCONNECTED = 1 - 1e-6
_TELEPORT = 0.01
_WEIGHTLESS = 1e-9


class ClusterSettings(Settings):
    method: Literal["spectral"] = "spectral"
    k: PositiveInt | Literal["auto"] = "auto"
    max_k: int = Field(default=20, ge=2)

    def check_size(self, graphs: int) -> None:
        if self.k != "auto" and self.k > graphs:
            raise InputError(f"cluster.k: {graphs:,} graphs cannot make {self.k:,} clusters. Ask for fewer.")


@dataclass(frozen=True)
class Clustering:
    clusters: Ints  # Numbered from the largest down.
    embedding: Floats
    outliers: Array  # Whether each graph has no neighbours. Those sit at the origin, in cluster 0.
    eigenvalues: Floats
    passes: int
    warnings: list[str]


def cluster(matrix: KernelMatrix, settings: ClusterSettings, seed: int, executor: Executor = IN_PROCESS) -> Clustering:
    size = matrix.shape[0]
    settings.check_size(size)
    diagonal = matrix.diagonal(executor)
    degrees = matrix.matmat(np.ones((size, 1)), executor)[:, 0] - diagonal
    outliers = degrees <= max(_ISOLATED * degrees.mean(), 1e-12 * diagonal.max())
    # In order of degree, so that the seed's draws meet the same graphs however the input was ordered.
    members = np.flatnonzero(~outliers)[np.argsort(degrees[~outliers], kind="stable")]
    clusters = np.zeros(size, np.int32)
    if len(members) < 2:
        note = "No graph is similar to any other, so all are in one cluster. Try a broader kernel."
        return Clustering(clusters, np.zeros((size, 1)), outliers, np.empty(0), 1, [note])

    affinity = _Affinity(matrix, diagonal, members, degrees[members], executor)
    spectrum, points, notes = _embed(affinity, settings, seed)
    embedding = np.zeros((size, points.shape[1]))
    embedding[members] = points
    clusters[members] = _k_means(points, seed)
    if settings.k != "auto" and clusters.max() + 1 < settings.k:
        notes.append(f"The graphs fall into only {clusters.max() + 1} of the {settings.k} clusters asked for.")
    return Clustering(clusters, embedding, outliers, spectrum.values, 1 + spectrum.passes, notes)


@dataclass(frozen=True)
class _Affinity:
    """D^-1/2 K D^-1/2 over `members`, without the diagonal."""

    matrix: KernelMatrix
    diagonal: Floats
    members: Ints
    degrees: Floats
    executor: Executor

    def spectrum(self, settings: ClusterSettings, seed: int, teleport: float = 0) -> tuple[Eigenpairs, Floats]:
        """The eigenpairs and the roots of the degrees, with `teleport` added evenly to each degree."""
        roots = np.sqrt(self.degrees + teleport)[:, None]

        def multiply(block: Floats) -> Floats:
            scaled = np.zeros((len(self.diagonal), block.shape[1]))
            scaled[self.members] = block / roots
            product = self.matrix.matmat(scaled, self.executor) - self.diagonal[:, None] * scaled
            advance(1)
            return np.asarray((product[self.members] + teleport * scaled.sum(axis=0) / len(block)) / roots)

        def tolerances(values: Floats) -> Floats:
            # Pairs past the kth only have to place the gap.
            tight = np.arange(len(values)) < _choose_k(values, settings)
            return np.where(tight, 1e-6, 1e-3) * max(abs(values[1]), 1 / len(roots))

        count = min(len(roots), 1 + (settings.max_k if settings.k == "auto" else settings.k))
        with track("cluster: passes") as advance:
            return leading_eigenpairs(multiply, roots[:, 0], count, tolerances, np.random.default_rng(seed)), roots


def _embed(affinity: _Affinity, settings: ClusterSettings, seed: int) -> tuple[Eigenpairs, Floats, list[str]]:
    notes = []
    spectrum, roots = affinity.spectrum(settings, seed)
    k = _choose_k(spectrum.values, settings)
    groups = int(np.sum(spectrum.values > _DISCONNECTED))
    if groups == len(spectrum.values):
        # Any k of these eigenvectors would do. Weak links between all graphs single out the largest groups.
        k, passes = groups - 1, spectrum.passes
        spectrum, roots = affinity.spectrum(settings, seed, _TELEPORT * float(affinity.degrees.mean()))
        spectrum = spectrum._replace(passes=passes + spectrum.passes)
        notes.append(
            f"The affinity is disconnected into more than {k} groups with no similarity between them, so "
            "some clusters hold unrelated groups. Ask for more clusters, or use a broader kernel."
        )
    elif groups > 1:
        notes.append(
            f"The affinity is disconnected: {groups} groups have no similarity to each other, which "
            "decides the first clusters. If some are just a few odd graphs, ask for more clusters."
        )
    elif k < len(roots) and spectrum.values[1] < 1e-9 - 1 / (len(roots) - 1):
        # The trace is zero, so only equal similarities can bring the second eigenvalue this low.
        k = 1
        notes.append("All graphs are equally similar, so all are in one cluster. Try other kernels.")
    if not spectrum.converged:
        notes.append(
            f"The eigenvectors had not settled after {spectrum.passes} passes, so the clusters are "
            "approximate. There is no clear gap at this number of clusters: try another."
        )
    points, values = spectrum.vectors[:, :k] / roots, spectrum.values[:k]
    # With the diagonal put back, a vector that only tells equal graphs apart has no weight in the kernel.
    points = points[:, np.abs(values + affinity.diagonal[affinity.members] @ points**2) > _WEIGHTLESS]
    return spectrum, points * np.sign(np.take_along_axis(points, np.abs(points).argmax(axis=0)[None], 0)), notes


def _choose_k(eigenvalues: Floats, settings: ClusterSettings) -> int:
    if settings.k != "auto":
        return min(settings.k, len(eigenvalues))
    # The first gap is left out: it is nearly always the widest, and means one cluster.
    gaps = -np.diff(eigenvalues[1:])
    return 2 + int(gaps.argmax()) if gaps.size else 2


def _k_means(points: Floats, seed: int) -> Ints:
    if points.shape[1] == 1:
        return np.zeros(len(points), np.int32)
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The caller reports it.
        found = KMeans(points.shape[1], n_init=10, random_state=seed).fit_predict(points)
    by_size = np.argsort(-np.bincount(found), kind="stable")
    return np.asarray(np.argsort(by_size)[found])
