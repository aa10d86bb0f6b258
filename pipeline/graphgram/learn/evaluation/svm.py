"""How well an SVM classifies with a kernel, by nested, stratified cross-validation."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor

FOLDS, INNER_FOLDS = 10, 3
PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_ALWAYS_TRAINED_ON = -1


def stratified_folds(classes: Ints, testable: Array, count: int, seed: int) -> Ints:
    """Each graph's fold, dealt out class by class. A graph that is not testable is in none."""
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(testable))
    folds = np.full(len(classes), _ALWAYS_TRAINED_ON)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(shuffled)) % count
    return folds


def nested_accuracy(
    kernel: Floats,
    classes: Ints,
    testable: Array,
    seed: int,
    penalties: Sequence[float] = PENALTIES,
    executor: Executor = IN_PROCESS,
) -> float:
    """The share of the testable graphs that are classified right, each by an SVM that never saw it."""
    folds = stratified_folds(classes, testable, FOLDS, seed)
    in_fold = partial(tuned_hits, kernel, classes, testable, seed, penalties)
    return float(
        sum(executor.gather(in_fold, [folds == fold for fold in range(folds.max() + 1)]))
        / testable.sum()
    )


def tuned_hits(
    kernel: Floats,
    classes: Ints,
    testable: Array,
    seed: int,
    penalties: Sequence[float],
    test: Array,
) -> int:
    """How many of the graphs in `test` are classified right, with C chosen on the others alone."""
    inner = stratified_folds(classes, testable & ~test, INNER_FOLDS, seed)
    hits = np.zeros(len(penalties))
    for fold in range(inner.max() + 1):
        hits += _hits(kernel, classes, ~test & (inner != fold), inner == fold, penalties)
    return _hits(kernel, classes, ~test, test, [penalties[int(hits.argmax())]])[0]


def _hits(
    kernel: Floats, classes: Ints, train: Array, test: Array, penalties: Sequence[float]
) -> list[int]:
    from sklearn.svm import SVC

    if len(present := np.unique(classes[train])) < 2:
        return [int(np.isin(classes[test], present).sum())] * len(penalties)
    within, across = (
        kernel[rows][:, train].astype(np.float64, order="C") for rows in (train, test)
    )
    models = (
        SVC(kernel="precomputed", C=penalty).fit(within, classes[train]) for penalty in penalties
    )
    return [int(np.sum(model.predict(across) == classes[test])) for model in models]
