"""Scoring kernels against a real-valued target, by kernel ridge regression."""

from collections.abc import Sequence

import numpy as np

from graphgram.learn.evaluation.svm import FOLDS
from graphgram.support.arrays import Floats

RIDGES = np.logspace(-4, 2, 13)


def regression_scores(
    kernel: Floats, targets: Floats, seeds: Sequence[int]
) -> dict[str, dict[str, float]]:
    """Return the mean and deviation of R squared and the RMSE, over cross-validations."""
    kernel = kernel.astype(np.float64) / (np.abs(kernel.diagonal()).mean() or 1)
    errors = np.array([np.mean((_predict(kernel, targets, s) - targets) ** 2) for s in seeds])
    measures = {"r2": 1 - errors / targets.var(), "rmse": np.sqrt(errors)}
    return {name: {"mean": float(v.mean()), "std": float(v.std())} for name, v in measures.items()}


def _predict(kernel: Floats, targets: Floats, seed: int) -> Floats:
    """Predict each fold from the others, with the ridge that leaving one out of those chooses."""
    folds = np.random.default_rng(seed).permutation(len(targets)) % FOLDS
    predictions = np.empty(len(targets))
    for test in (folds == fold for fold in range(FOLDS)):
        mean = targets[~test].mean()
        values, vectors = np.linalg.eigh(kernel[~test][:, ~test])
        inverses = 1 / (np.maximum(values, 0)[:, None] + RIDGES)
        duals = vectors @ (inverses * (vectors.T @ (targets[~test] - mean))[:, None])
        left_out_errors = duals / (vectors**2 @ inverses)
        best = np.square(left_out_errors).sum(axis=0).argmin()
        predictions[test] = mean + kernel[test][:, ~test] @ duals[:, best]
    return predictions
