"""The recipes and their variants, by the steps of `GraphClustering.fit` on one set of matrices."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity

import graphgram
from graphgram.matrix import Dense
from panel_parts.sets import FOR_AUTO_K, Row, Sample

AUTO = "auto"
CLASSIC = "classic"
AVERAGE = "Plain average"
CALIBRATED_AVERAGE = "Calibrated average"
TRUE_K = "True k"
ADDED = ("With a constant", "With noise", "With a duplicate")

_NOISE_WIDTH = 16


def with_auto_k(recipe: str) -> str:
    return f"{recipe}, k: auto"


def k_found(recipe: str) -> str:
    return f"{recipe}, k found"


class Trial:
    """One recipe on one sample. Its kernels are computed once, and then serve every variant."""

    def __init__(self, recipe: str, sample: Sample) -> None:
        self.recipe = recipe
        self.sample = sample
        self.model = graphgram.GraphClustering(sample.true_k, recipe=recipe)
        self.matrices = self.model._gram_matrices(self.model._fit_kernels(sample.graphs))
        self.weights, self.combined = self.combine(self.matrices)

    def combine(self, matrices: dict[str, Dense], **changes: Any) -> tuple[dict[str, float], Dense]:
        settings = self.model._combine_settings().model_copy(update=changes)
        learned, combined = self.model._combine(matrices, self.sample.graphs, settings, seed=0)
        return learned.weights, combined

    def cluster(self, combined: Dense, k: int | str) -> "graphgram.GraphClustering":
        model = clone(self.model).set_params(n_clusters=k)
        model._cluster(combined, model._cluster_settings(), 0, self.sample.graphs.ids)
        return model

    def nmi(self, combined: Dense) -> float:
        return self.sample.nmi(self.cluster(combined, self.sample.true_k).labels_)

    def score_auto_k(self) -> Row:
        model = self.cluster(self.combined, "auto")
        return {
            with_auto_k(self.recipe): self.sample.nmi(model.labels_),
            k_found(self.recipe): model.n_clusters_,
            TRUE_K: self.sample.true_k,
        }

    def useless_kernels(self) -> Iterator[Dense]:
        """Yield a constant, a noise kernel, and the member that has the most weight."""
        count = len(self.sample.graphs)
        yield Dense(np.ones((count, count), np.float32))
        vectors = np.random.default_rng(0).standard_normal((count, _NOISE_WIDTH))
        yield Dense(cosine_similarity(vectors).astype(np.float32))
        yield self.matrices[max(self.weights, key=self.weights.get)]


def classic(sample: Sample) -> Row:
    trial = Trial(CLASSIC, sample)
    row = {CLASSIC: trial.nmi(trial.combined)}
    if sample.name in FOR_AUTO_K:
        row |= trial.score_auto_k()
    return row


def auto(sample: Sample, parts: Collection[str]) -> Row:
    trial = Trial(AUTO, sample)
    row = {AUTO: trial.nmi(trial.combined)}
    if "k" in parts:
        row |= trial.score_auto_k()
    if "average" in parts:
        _, plain = trial.combine(trial.matrices, method="average", calibrate=False)
        row[AVERAGE] = trial.nmi(plain)
        _, calibrated = trial.combine(trial.matrices, method="average")
        row[CALIBRATED_AVERAGE] = trial.nmi(calibrated)
    if "added" in parts:
        for method, kernel in zip(ADDED, trial.useless_kernels(), strict=True):
            _, combined = trial.combine(trial.matrices | {"added": kernel})
            row[method] = trial.nmi(combined)
    return row
