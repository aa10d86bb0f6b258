"""The recipes and their variants, by the steps of `GraphClustering.fit` on one set of matrices."""

from collections.abc import Collection, Iterator
from dataclasses import replace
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
        fitted = self.model._fit_kernels(sample.graphs)
        self.matrices = self.model._gram_matrices(fitted)
        self.inputs = self.model._learning_inputs(fitted, sample.graphs, seed=0)
        self.settings = self.model._combine_settings()
        learned, self.combined = self.model._combine(self.matrices, self.settings, self.inputs)
        self.heaviest = max(learned.weights, key=learned.weights.get)

    def with_settings(self, **changes: Any) -> Dense:
        """Return the combined kernel under other `combine` settings."""
        settings = self.settings.model_copy(update=changes)
        return self.model._combine(self.matrices, settings, self.inputs)[1]

    def with_kernel(self, matrix: Dense, is_structural: bool) -> Dense:
        """Return the combined kernel of the stack and one more matrix."""
        inputs = self.inputs
        if is_structural:
            inputs = replace(inputs, structural=inputs.structural | {"added"})
        return self.model._combine(self.matrices | {"added": matrix}, self.settings, inputs)[1]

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

    def with_useless_kernels(self) -> Iterator[Dense]:
        """Yield the combined kernel with a constant, with noise, and with the heaviest twice."""
        count = len(self.sample.graphs)
        yield self.with_kernel(Dense(np.ones((count, count), np.float32)), False)
        vectors = np.random.default_rng(0).standard_normal((count, _NOISE_WIDTH))
        yield self.with_kernel(Dense(cosine_similarity(vectors).astype(np.float32)), False)
        is_structural = self.heaviest in self.inputs.structural
        yield self.with_kernel(self.matrices[self.heaviest], is_structural)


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
        plain = trial.with_settings(method="average", calibrate=False, structure_weight=1)
        row[AVERAGE] = trial.nmi(plain)
        row[CALIBRATED_AVERAGE] = trial.nmi(trial.with_settings(method="average"))
    if "added" in parts:
        row.update(zip(ADDED, map(trial.nmi, trial.with_useless_kernels()), strict=True))
    return row
