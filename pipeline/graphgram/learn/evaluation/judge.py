"""Scoring kernels against classes, beside the baselines that a score has to beat."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgram.learn.clustering import spectral
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.learn.evaluation.svm import nested_accuracy
from graphgram.learn.weights.screen import distance_scale
from graphgram.matrix import Dense
from graphgram.matrix.views import calibrate
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import Executor

Scores = dict[str, dict[str, float]]
"""The `mean` and `std` of `acc`, `nmi`, `ari` and `svm`."""


@dataclass(frozen=True)
class Judge:
    classes: Ints  # Numbered from 0.
    scored: (
        Array  # The graphs that count. The others are clustered too, and an SVM may train on them.
    )
    seeds: Sequence[int]
    repeats: Sequence[int]  # A seed for each cross-validation.
    threads: Executor

    @property
    def k(self) -> int:
        return int(self.classes.max()) + 1

    def kernel(self, values: Floats) -> Scores:
        affinity = values
        if values.min() < 0:
            affinity = calibrate(
                values, values.diagonal(), values.diagonal(), distance_scale(values) or 1
            )
        settings = ClusterSettings(k=self.k)
        clusterings = (
            spectral.cluster(Dense(affinity), settings, seed).clusters for seed in self.seeds
        )
        return self._clusterings(clusterings) | self._svm(values)

    def majority(self) -> Scores:
        """One cluster, and a classifier that always names the largest class."""
        scores = self._clusterings([np.zeros(len(self.classes), int)])
        return scores | ({"svm": scores["acc"]} if self.repeats else {})

    def size_alone(self, node_counts: Ints) -> Scores:
        """K-means, and an SVM with a Gaussian kernel, on the logarithm of the number of nodes."""
        from sklearn.cluster import KMeans

        sizes, k = np.log(node_counts)[:, None], min(self.k, len(np.unique(node_counts)))
        clusterings = (
            KMeans(k, n_init=10, random_state=seed).fit_predict(sizes) for seed in self.seeds
        )
        return self._clusterings(clusterings) | self._svm(
            np.exp(-np.square(sizes - sizes.T) / (sizes.var() or 1))
        )

    def _clusterings(self, clusterings: Iterable[Ints]) -> Scores:
        runs = [
            cluster_scores(self.classes[self.scored], clusters[self.scored])
            for clusters in clusterings
        ]
        return {name: _spread([run[name] for run in runs]) for name in runs[0]}

    def _svm(self, values: Floats) -> Scores:
        values = values / (
            np.abs(values.diagonal()).mean() or 1
        )  # The grid of C suits a unit diagonal.
        runs = [
            nested_accuracy(values, self.classes, self.scored, seed, executor=self.threads)
            for seed in self.repeats
        ]
        return {"svm": _spread(runs)} if runs else {}


def best_of(kernels: Mapping[str, Scores]) -> list[dict[str, Any]]:
    """The kernels that the classes would pick, for clustering and for the SVM."""
    rows = []
    for measure in ("nmi", "svm"):
        if means := {
            name: scores[measure]["mean"] for name, scores in kernels.items() if measure in scores
        }:
            best = max(means, key=means.__getitem__)
            rows.append({"name": best, "chosen_by": measure, **kernels[best]})
    return rows


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"mean": float(np.mean(values)), "std": float(np.std(values))}
