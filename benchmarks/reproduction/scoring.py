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
    """Return the Gram matrix of each member that the config's entries make, by its name."""
    stack = {}
    for names, kernel in expand(entries):
        matrices = FittedKernel(kernel, graphs, "cpu", 1).gram(1)
        stack.update(zip(names, matrices, strict=True))
    return stack


def classes_of(graphs: "graphgram.Graphs") -> Ints:
    """Return the graphs' classes, numbered from 0."""
    return np.unique(graphs.classes, return_inverse=True)[1]


def clustering_scores(kernel: Floats, graphs: "graphgram.Graphs") -> dict[str, float]:
    """Score spectral clustering into as many clusters as there are classes."""
    classes = classes_of(graphs)
    clusters = graphgram.SpectralClustering(classes.max() + 1).fit_predict(kernel)
    return cluster_scores(classes, clusters)


def svm_score(kernel: Floats, graphs: "graphgram.Graphs") -> dict[str, float]:
    """Score an SVM by nested cross-validation."""
    every_graph = np.ones(len(graphs), bool)
    return {"svm": nested_accuracy(kernel, classes_of(graphs), every_graph, 0, PAPER_PENALTIES)}


def all_scores(kernel: Floats, graphs: "graphgram.Graphs") -> dict[str, float]:
    return clustering_scores(kernel, graphs) | svm_score(kernel, graphs)
