"""Tables 2 and 3 of Sun and Fan (2024). As there, each figure is the best of a grid, chosen with the classes."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

import graphgram
from graphgram.kernels.mmd.kernel import MMD
from graphgram.learn.evaluation.svm import stratified_folds, tuned_hits
from reproduction.jobs import Job, Row
from reproduction.markdown import best, by_dataset, table
from reproduction.scoring import PAPER_PENALTIES, classes_of, classified, clustered, stack_of

DATASETS = ("BZR", "DHFR", "MUTAG", "PTC_FM", "PROTEINS_full")
WITH_ATTRIBUTES = ("BZR", "DHFR", "PROTEINS_full")
TARGET_DATASETS, TOLERANCE = ("MUTAG", "PTC_FM", "PROTEINS_full"), 0.02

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
LEVELS, BANDWIDTHS, GAMMAS = (1, 2, 3, 4, 6, 10), (0.01, 0.1, 1, 10, 100), (0.1, 1, 10)
STATED, AS_CODED, WIDENED = (
    "MMD-GK, as stated",
    "MMD-GK, as the authors' code",
    "MMD-GK, widened grid",
)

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
UNSUPERVISED, IN_FOLD, LEAKING = (
    "Deep, unsupervised",
    "Deep, `scl` trained in each fold",
    "Deep, `scl` shown all classes",
)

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
        yield from (
            Job(baseline, dataset, {"method": method, "entry": entry})
            for method, entry in BASELINES.items()
        )
        choices = ("labels", "attributes", "both") if dataset in WITH_ATTRIBUTES else ("labels",)
        yield from (
            Job(vanilla, dataset, {"features": f, "levels": n}) for f, n in product(choices, LEVELS)
        )
        common = {"features": choices[-1], "epochs": EPOCHS[dataset]}
        for (reading, loss), point in product(READINGS.items(), UNSUPERVISED_GRID):
            yield Job(unsupervised, dataset, {"reading": reading} | common | loss | point)
        yield from (Job(supervised, dataset, common | point) for point in SUPERVISED_GRID)


def baseline(graphs: "graphgram.Graphs", method: str, entry: dict[str, Any]) -> Iterator[Row]:
    for name, kernel in stack_of(graphs, [entry]).items():
        yield (
            {"method": method, "setting": name}
            | clustered(kernel, graphs)
            | classified(kernel, graphs)
        )


def vanilla(graphs: "graphgram.Graphs", features: str, levels: int) -> Iterator[Row]:
    by_bandwidth = {}
    for bandwidth in BANDWIDTHS:
        kernel = MMD(features=features, levels=levels, bandwidths=bandwidth).fit([graphs])
        encoded = kernel.encode(graphs)
        by_bandwidth[bandwidth] = kernel.squared_distances(encoded, encoded)
    by_bandwidth["max"] = np.max(list(by_bandwidth.values()), axis=0)

    for (bandwidth, d2), distance, gamma in product(
        by_bandwidth.items(), ("squared", "root"), GAMMAS
    ):
        values = np.exp(-gamma * (np.sqrt(d2) if distance == "root" else d2)).astype(np.float32)
        row = {
            "setting": f"{features}, L {levels}, h {bandwidth}, {distance}, gamma {gamma}"
        } | clustered(values, graphs)
        yield {"method": WIDENED} | row
        if method := {("max", "squared"): STATED, (BANDWIDTHS[-1], "root"): AS_CODED}.get(
            (bandwidth, distance)
        ):
            yield {"method": method} | row | classified(values, graphs)


def unsupervised(graphs: "graphgram.Graphs", reading: str, **settings: Any) -> Iterator[Row]:
    kernel = graphgram.DeepMMDKernel(**settings).fit_transform(graphs)
    row = {"setting": settings} | clustered(kernel, graphs) | classified(kernel, graphs)
    yield {"method": reading} | row
    if settings["epochs"]:
        yield {"method": UNSUPERVISED} | row


def supervised(graphs: "graphgram.Graphs", **settings: Any) -> Iterator[Row]:
    model, classes = graphgram.DeepMMDKernel(loss="scl", **settings), classes_of(graphs)
    everyone, hits = np.ones(len(graphs), bool), 0
    folds = stratified_folds(classes, everyone, SUPERVISED_FOLDS, 0)
    for test in (folds == fold for fold in range(SUPERVISED_FOLDS)):
        kernel = model.fit_transform(graphs, np.where(test, None, classes))
        hits += tuned_hits(kernel, classes, everyone, 0, PAPER_PENALTIES, test)
    yield {"method": IN_FOLD, "setting": settings, "svm": hits / len(graphs)}
    kernel = model.fit_transform(graphs, classes)
    yield (
        {"method": LEAKING, "setting": settings}
        | clustered(kernel, graphs)
        | classified(kernel, graphs)
    )


def tables(rows: Sequence[Row]) -> Iterator[str]:
    published = {measure: by_dataset(DATASETS, values) for measure, values in PUBLISHED.items()}
    classifiers = [*BASELINES, STATED, AS_CODED, UNSUPERVISED, IN_FOLD, LEAKING]
    yield table("SVM accuracy", rows, "svm", classifiers, published["svm"])
    yield table(
        "NMI",
        rows,
        "nmi",
        [*list(BASELINES)[:3], STATED, AS_CODED, WIDENED, UNSUPERVISED, LEAKING],
        published["nmi"],
    )
    for measure in ("ari", "acc"):
        yield table(measure.upper(), rows, measure, list(published[measure]), published[measure])
    yield table("NMI by reading", rows, "nmi", list(READINGS))
    yield table("SVM accuracy by reading", rows, "svm", list(READINGS))


def missed_targets(rows: Sequence[Row]) -> Iterator[str]:
    for dataset in TARGET_DATASETS:
        ours, theirs = (
            best(rows, WIDENED, dataset, "nmi"),
            PUBLISHED["nmi"][WIDENED][DATASETS.index(dataset)],
        )
        if ours is not None and ours < theirs - TOLERANCE:
            yield f"MMD-GK's NMI on {dataset} is {ours:.3f}, more than {TOLERANCE} below the published {theirs}."
