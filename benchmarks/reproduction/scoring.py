"""Kernels from config entries, and their scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import graphgram
from graphgram.estimators.fitted import FittedKernel
from graphgram.kernels.registry import expand
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.learn.evaluation.svm import nested_accuracy
from graphgram.support.arrays import Floats, Ints

PAPER_PENALTIES = (1.0, 10.0, 100.0)


def stack_of(graphs: "graphgram.Graphs", entries: Sequence[Any]) -> dict[str, Floats]:
    return {
        name: values
        for names, kernel in expand(entries)
        for name, values in zip(names, FittedKernel(kernel, graphs, "cpu", 1).gram(1), strict=True)
    }


def classes_of(graphs: "graphgram.Graphs") -> Ints:
    return np.unique(graphs.classes, return_inverse=True)[1]


def clustered(kernel: Floats, graphs: "graphgram.Graphs") -> dict[str, float]:
    classes = classes_of(graphs)
    return cluster_scores(
        classes, graphgram.SpectralClustering(classes.max() + 1).fit_predict(kernel)
    )


def classified(kernel: Floats, graphs: "graphgram.Graphs") -> dict[str, float]:
    return {
        "svm": nested_accuracy(
            kernel, classes_of(graphs), np.ones(len(graphs), bool), 0, PAPER_PENALTIES
        )
    }
