"""How well an SVM classifies with a kernel, by nested, stratified cross-validation."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor

FOLDS = 10
INNER_FOLDS = 3
PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_ALWAYS_TRAINED_ON = -1


def stratified_folds(classes: Ints, testable: Array, count: int, seed: int) -> Ints:
    """Return each graph's fold, dealt out class by class. One that is not testable is in none."""
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(testable))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    folds = np.full(len(classes), _ALWAYS_TRAINED_ON)
    folds[by_class] = np.arange(len(by_class)) % count
    return folds


def nested_accuracy(
    kernel: Floats,
    classes: Ints,
    testable: Array,
    seed: int,
    penalties: Sequence[float] = PENALTIES,
    executor: Executor = IN_PROCESS,
) -> float:
    """Return the share of the testable graphs that an SVM which never saw them classifies right."""
    folds = stratified_folds(classes, testable, FOLDS, seed)
    test_sets = [folds == fold for fold in range(folds.max() + 1)]
    hits_in = partial(tuned_hits, kernel, classes, testable, seed, penalties)
    return float(sum(executor.gather(hits_in, test_sets)) / testable.sum())


def tuned_hits(
    kernel: Floats,
    classes: Ints,
    testable: Array,
    seed: int,
    penalties: Sequence[float],
    test: Array,
) -> int:
    """Count the graphs in `test` that are classified right, with C chosen on the others alone."""
    inner_folds = stratified_folds(classes, testable & ~test, INNER_FOLDS, seed)
    inner_hits = np.zeros(len(penalties))
    for fold in range(inner_folds.max() + 1):
        held_out = inner_folds == fold
        inner_hits += _count_hits(kernel, classes, ~test & ~held_out, held_out, penalties)
    best_penalty = penalties[int(inner_hits.argmax())]
    (hits,) = _count_hits(kernel, classes, ~test, test, [best_penalty])
    return hits


def _count_hits(
    kernel: Floats, classes: Ints, train: Array, test: Array, penalties: Sequence[float]
) -> list[int]:
    """Return, for each value of C, how many of the test graphs are classified right."""
    from sklearn.svm import SVC

    trained_classes = np.unique(classes[train])
    if len(trained_classes) < 2:  # No SVM can be fitted, and the one class is the prediction.
        return [int(np.isin(classes[test], trained_classes).sum())] * len(penalties)
    train_block = kernel[train][:, train].astype(np.float64, order="C")
    test_block = kernel[test][:, train].astype(np.float64, order="C")
    hits = []
    for penalty in penalties:
        model = SVC(kernel="precomputed", C=penalty).fit(train_block, classes[train])
        hits.append(int(np.sum(model.predict(test_block) == classes[test])))
    return hits
