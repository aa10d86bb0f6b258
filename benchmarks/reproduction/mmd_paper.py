"""Tables 2 and 3 of Sun and Fan (2024).

As there, each figure is the best of a grid, chosen with the classes.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

import graphgram
from graphgram.kernels.mmd.kernel import MMD
from graphgram.learn.evaluation.svm import stratified_folds, tuned_hits
from reproduction.jobs import Job, Row
from reproduction.markdown import best, by_dataset, table
from reproduction.scoring import (
    PAPER_PENALTIES,
    all_scores,
    classes_of,
    clustering_scores,
    stack_of,
    svm_score,
)

DATASETS = ("BZR", "DHFR", "MUTAG", "PTC_FM", "PROTEINS_full")
WITH_ATTRIBUTES = ("BZR", "DHFR", "PROTEINS_full")
TARGET_DATASETS = ("MUTAG", "PTC_FM", "PROTEINS_full")
TOLERANCE = 0.02

BASELINES = {
    "Graphlet": {"kind": "graphlet", "size": [3, 4, 5, 6]},
    "Shortest path": {"kind": "shortest-path"},
    "WL": {"kind": "wl", "iterations": [1, 2, 3, 4, 5]},
    "Wasserstein WL": {
        "kind": "wwl",
        "features": "labels",
        "iterations": [1, 3, 5],
        "lambda": [0.1, 1, 10],
    },
}
LEVELS = (1, 2, 3, 4, 6, 10)
BANDWIDTHS = (0.01, 0.1, 1, 10, 100)
DISTANCES = ("squared", "root")
GAMMAS = (0.1, 1, 10)
STATED = "MMD-GK, as stated"
AS_CODED = "MMD-GK, as the authors' code"
WIDENED = "MMD-GK, widened grid"
# The bandwidth and the distance that each of the two narrower methods keeps to.
NARROW_METHODS = {("max", "squared"): STATED, (BANDWIDTHS[-1], "root"): AS_CODED}

EPOCHS = {"BZR": 100, "DHFR": 30, "MUTAG": 300, "PTC_FM": 300, "PROTEINS_full": 15}
READINGS = {
    "`ucl`, a share of pairs": {"loss": "ucl"},
    "`ucl`, a share of graphs": {"loss": "ucl", "share_of": "graphs"},
    "`kl`": {"loss": "kl"},
    "`kl`, fixed target": {"loss": "kl", "fixed_target": True},
    "`kl`, reversed": {"loss": "kl", "reverse_kl": True},
    "`kl`, reversed, fixed target": {"loss": "kl", "reverse_kl": True, "fixed_target": True},
    "No training": {"epochs": 0},
}
UNSUPERVISED_GRID = (
    {"levels": 1, "gamma": 1},
    {"levels": 2, "gamma": 10},
    {"levels": 4, "gamma": 0.1},
)
SUPERVISED_GRID = ({"levels": 1, "gamma": 10, "alpha": 10}, {"levels": 2, "gamma": 10, "alpha": 1})
SUPERVISED_FOLDS = 5
UNSUPERVISED = "Deep, unsupervised"
IN_FOLD = "Deep, `scl` trained in each fold"
LEAKING = "Deep, `scl` shown all classes"

PUBLISHED = {
    "svm": {
        "Graphlet": (0.788, 0.609, 0.665, 0.610, 0.714),
        "Shortest path": (0.788, 0.603, 0.782, 0.639, 0.758),
        "WL": (0.785, 0.683, 0.788, 0.645, 0.755),
        "Wasserstein WL": (0.785, 0.793, 0.788, 0.663, 0.755),
        STATED: (0.788, 0.828, 0.819, 0.665, 0.750),
        UNSUPERVISED: (0.910, 0.836, 0.910, 0.667, 0.754),
        IN_FOLD: (0.910, 0.848, 0.915, 0.668, 0.776),
    },
    "acc": {
        "Graphlet": (0.753, 0.567, 0.771, 0.928, 0.622),
        "Shortest path": (0.654, 0.679, 0.676, 0.962, 0.604),
        "WL": (0.767, 0.666, 0.548, 0.928, 0.582),
        WIDENED: (0.807, 0.614, 0.707, 0.633, 0.730),
        UNSUPERVISED: (0.952, 0.689, 0.846, 0.647, 0.752),
    },
    "nmi": {
        "Graphlet": (0.020, 0.003, 0.143, 0.036, 0.053),
        "Shortest path": (0.005, 0.004, 0.211, 0.032, 0.027),
        "WL": (0.014, 0.007, 0.136, 0.036, 0.021),
        WIDENED: (0.095, 0.042, 0.141, 0.034, 0.144),
        UNSUPERVISED: (0.757, 0.182, 0.468, 0.076, 0.333),
    },
    "ari": {
        "Graphlet": (0.079, 0.006, 0.234, 0.039, 0.027),
        "Shortest path": (-0.019, -0.007, -0.318, 0.021, 0.041),
        "WL": (0.035, 0.000, 0.176, 0.039, 0.026),
        WIDENED: (0.232, 0.004, 0.168, 0.060, 0.207),
        UNSUPERVISED: (0.809, 0.137, 0.476, 0.066, 0.345),
    },
}


def jobs() -> Iterator[Job]:
    for dataset in DATASETS:
        for method, entry in BASELINES.items():
            yield Job(baseline, dataset, {"method": method, "entry": entry})
        choices = ("labels", "attributes", "both") if dataset in WITH_ATTRIBUTES else ("labels",)
        for features, levels in product(choices, LEVELS):
            yield Job(vanilla, dataset, {"features": features, "levels": levels})
        common = {"features": choices[-1], "epochs": EPOCHS[dataset]}
        for (reading, loss), point in product(READINGS.items(), UNSUPERVISED_GRID):
            yield Job(unsupervised, dataset, {"reading": reading} | common | loss | point)
        for point in SUPERVISED_GRID:
            yield Job(supervised, dataset, common | point)


def baseline(graphs: "graphgram.Graphs", method: str, entry: dict[str, Any]) -> Iterator[Row]:
    """Score a classical kernel under each of its settings."""
    for name, kernel in stack_of(graphs, [entry]).items():
        yield {"method": method, "setting": name} | all_scores(kernel, graphs)


def vanilla(graphs: "graphgram.Graphs", features: str, levels: int) -> Iterator[Row]:
    """Score MMD-GK without a network, over the grid of bandwidths, distances and gammas."""
    squared_mmds = {}
    for bandwidth in BANDWIDTHS:
        kernel = MMD(features=features, levels=levels, bandwidths=bandwidth).fit([graphs])
        encoded = kernel.encode(graphs)
        squared_mmds[bandwidth] = kernel.squared_distances(encoded, encoded)
    squared_mmds["max"] = np.max(list(squared_mmds.values()), axis=0)

    for bandwidth, distance, gamma in product(squared_mmds, DISTANCES, GAMMAS):
        distances = squared_mmds[bandwidth]
        if distance == "root":
            distances = np.sqrt(distances)
        matrix = np.exp(-gamma * distances).astype(np.float32)
        setting = f"{features}, L {levels}, h {bandwidth}, {distance}, gamma {gamma}"
        row = {"setting": setting} | clustering_scores(matrix, graphs)
        yield {"method": WIDENED} | row
        if (bandwidth, distance) in NARROW_METHODS:
            yield {"method": NARROW_METHODS[bandwidth, distance]} | row | svm_score(matrix, graphs)


def unsupervised(graphs: "graphgram.Graphs", reading: str, **settings: Any) -> Iterator[Row]:
    """Score Deep MMD-GK under one reading of the paper's unsupervised loss."""
    kernel = graphgram.DeepMMDKernel(**settings).fit_transform(graphs)
    row = {"setting": settings} | all_scores(kernel, graphs)
    yield {"method": reading} | row
    if settings["epochs"]:
        yield {"method": UNSUPERVISED} | row


def supervised(graphs: "graphgram.Graphs", **settings: Any) -> Iterator[Row]:
    """Score Deep MMD-GK trained without each test fold's classes, and then with all of them."""
    model = graphgram.DeepMMDKernel(loss="scl", **settings)
    classes = classes_of(graphs)
    every_graph = np.ones(len(graphs), bool)
    folds = stratified_folds(classes, every_graph, SUPERVISED_FOLDS, 0)
    hits = 0
    for fold in range(SUPERVISED_FOLDS):
        test = folds == fold
        kernel = model.fit_transform(graphs, np.where(test, None, classes))
        hits += tuned_hits(kernel, classes, every_graph, 0, PAPER_PENALTIES, test)
    yield {"method": IN_FOLD, "setting": settings, "svm": hits / len(graphs)}

    kernel = model.fit_transform(graphs, classes)
    yield {"method": LEAKING, "setting": settings} | all_scores(kernel, graphs)


def tables(rows: Sequence[Row]) -> Iterator[str]:
    published = {measure: by_dataset(DATASETS, values) for measure, values in PUBLISHED.items()}
    classifiers = [*BASELINES, STATED, AS_CODED, UNSUPERVISED, IN_FOLD, LEAKING]
    yield table("SVM accuracy", rows, "svm", classifiers, published["svm"])
    baselines = [method for method in BASELINES if method in PUBLISHED["nmi"]]
    clusterers = [*baselines, STATED, AS_CODED, WIDENED, UNSUPERVISED, LEAKING]
    yield table("NMI", rows, "nmi", clusterers, published["nmi"])
    for measure in ("ari", "acc"):
        yield table(measure.upper(), rows, measure, list(published[measure]), published[measure])
    yield table("NMI by reading", rows, "nmi", list(READINGS))
    yield table("SVM accuracy by reading", rows, "svm", list(READINGS))


def missed_targets(rows: Sequence[Row]) -> Iterator[str]:
    for dataset in TARGET_DATASETS:
        measured = best(rows, WIDENED, dataset, "nmi")
        published = PUBLISHED["nmi"][WIDENED][DATASETS.index(dataset)]
        if measured is not None and measured < published - TOLERANCE:
            yield (
                f"MMD-GK's NMI on {dataset} is {measured:.3f}, "
                f"more than {TOLERANCE} below the published {published}."
            )
