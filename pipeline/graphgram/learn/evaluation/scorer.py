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
"""Scores hold the `mean` and `std` of each of `acc`, `nmi`, `ari` and `svm`."""


@dataclass(frozen=True)
class KernelScorer:
    """Scores kernels and baselines against the same classes, with the same seeds.

    Only the `scored` graphs count. The others are clustered too, and an SVM may train on them.
    """

    classes: Ints  # The classes are numbered from 0.
    scored: Array
    seeds: Sequence[int]  # A seed for each clustering.
    repeats: Sequence[int]  # A seed for each cross-validation.
    threads: Executor

    @property
    def k(self) -> int:
        """The number of classes, and so of clusters."""
        return int(self.classes.max()) + 1

    def kernel(self, values: Floats) -> Scores:
        """Score spectral clustering and an SVM on a Gram matrix."""
        affinity = values
        if values.min() < 0:  # An affinity cannot be negative, and calibration makes it positive.
            diagonal = values.diagonal()
            affinity = calibrate(values, diagonal, diagonal, distance_scale(values) or 1)
        settings = ClusterSettings(k=self.k)
        clusterings = (
            spectral.cluster(Dense(affinity), settings, seed).clusters for seed in self.seeds
        )
        return self._score_clusterings(clusterings) | self._score_svm(values)

    def majority(self) -> Scores:
        """Score one cluster for all, and a classifier that always names the largest class."""
        scores = self._score_clusterings([np.zeros(len(self.classes), int)])
        if self.repeats:
            scores["svm"] = scores["acc"]
        return scores

    def size_alone(self, node_counts: Ints) -> Scores:
        """Score k-means, and an SVM with a Gaussian kernel, on the logarithm of the node count."""
        from sklearn.cluster import KMeans

        sizes = np.log(node_counts)[:, None]
        k = min(self.k, len(np.unique(node_counts)))
        clusterings = (
            KMeans(k, n_init=10, random_state=seed).fit_predict(sizes) for seed in self.seeds
        )
        gaussian = np.exp(-np.square(sizes - sizes.T) / (sizes.var() or 1))
        return self._score_clusterings(clusterings) | self._score_svm(gaussian)

    def _score_clusterings(self, clusterings: Iterable[Ints]) -> Scores:
        classes = self.classes[self.scored]
        runs = [cluster_scores(classes, clusters[self.scored]) for clusters in clusterings]
        return {measure: _mean_and_std([run[measure] for run in runs]) for measure in runs[0]}

    def _score_svm(self, values: Floats) -> Scores:
        if not self.repeats:
            return {}
        # The grid of C suits a unit diagonal.
        values = values / (np.abs(values.diagonal()).mean() or 1)
        accuracies = [
            nested_accuracy(values, self.classes, self.scored, seed, executor=self.threads)
            for seed in self.repeats
        ]
        return {"svm": _mean_and_std(accuracies)}


def best_of(kernels: Mapping[str, Scores]) -> list[dict[str, Any]]:
    """Return the kernels that the classes would pick, for clustering and for the SVM."""
    rows = []
    for measure in ("nmi", "svm"):
        means = {
            name: scores[measure]["mean"] for name, scores in kernels.items() if measure in scores
        }
        if means:
            best = max(means, key=means.__getitem__)
            rows.append({"name": best, "chosen_by": measure, **kernels[best]})
    return rows


def _mean_and_std(values: Sequence[float]) -> dict[str, float]:
    return {"mean": float(np.mean(values)), "std": float(np.std(values))}
