import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from builders import blobs
from graphgram.learn.evaluation.svm import PENALTIES, nested_accuracy, stratified_folds


def test_it_is_scikit_learns_nested_search_on_the_same_folds():
    kernel, classes = blobs([30, 40, 20], spread=0.9)
    everyone = np.ones(90, bool)
    hits = 0
    outer = stratified_folds(classes, everyone, 10, seed=4)
    for fold in range(10):
        train, test = outer != fold, outer == fold
        assert np.bincount(classes[test]).tolist() == [3, 4, 2]
        inner = PredefinedSplit(stratified_folds(classes, train, 3, seed=4)[train])
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": PENALTIES}, cv=inner)
        search.fit(kernel[train][:, train], classes[train])
        hits += np.sum(search.predict(kernel[test][:, train]) == classes[test])
    assert 0.5 < hits / 90 < 1
    assert nested_accuracy(kernel, classes, everyone, seed=4) == hits / 90


def test_a_kernel_that_memorised_some_classes_gains_nothing_on_the_others():
    classes = np.arange(80) % 2
    seen = np.arange(80) < 40
    memory = np.maximum(np.eye(80), np.equal.outer(classes, classes) & np.outer(seen, seen))
    assert nested_accuracy(memory, classes, ~seen, seed=0) == pytest.approx(0.5)
    assert nested_accuracy(memory, classes, np.ones(80, bool), seed=0) > 0.65


def test_a_class_of_one_graph_is_simply_missed():
    kernel, classes = blobs([19, 1])
    assert nested_accuracy(kernel, classes, np.ones(20, bool), seed=0) == 0.95
