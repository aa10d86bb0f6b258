"""The rows of Sun and Fan (2024) that come from graph networks, and the authors' own training.

As there, each figure is the best of a grid, chosen with the classes.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

import graphgram
from reproduction import authors_training
from reproduction.jobs import Job, Row
from reproduction.markdown import by_dataset, table
from reproduction.mmd_paper import DATASETS, WITH_ATTRIBUTES
from reproduction.mmd_paper import PUBLISHED as OTHER_PUBLISHED
from reproduction.mmd_paper import UNSUPERVISED as DEEP
from reproduction.scoring import all_scores, clustering_scores

GNTK_GRID = {"blocks": (1, 2, 4), "aggregation": ("sum", "mean")}
CONTRASTIVE = {"InfoGraph": graphgram.InfoGraphKernel, "GraphCL": graphgram.GraphCLKernel}
LEARNING_RATES = (0.01, 0.001)
GAMMAS = (0.1, 1, 10)
AUTHORS_GRID = {"levels": (1, 2, 4), "gamma": (1, 10), "bandwidth": (1, 100)}
# A full batch of BZR has twenty times MUTAG's pairs of nodes, so it gets only their default.
AUTHORS_GRIDS = {
    "BZR": {"levels": (2,), "gamma": (10,), "bandwidth": (1,)},
    "MUTAG": AUTHORS_GRID,
    "PTC_FM": AUTHORS_GRID,
}
BEST_EPOCH = "The best epoch of the best setting, chosen with the classes"
LAST_EPOCH = "The last epoch of the best setting, chosen with the classes"
MEAN_OF_LAST = "The last epoch, as a mean over the settings"

PUBLISHED = {
    "svm": {"GNTK": (0.836, 0.735, 0.890, 0.639, 0.756)},
    "acc": {
        "InfoGraph": (0.735, 0.658, 0.726, 0.620, 0.732),
        "GraphCL": (0.729, 0.652, 0.732, 0.621, 0.728),
    },
    "nmi": {
        "InfoGraph": (0.036, 0.032, 0.287, 0.021, 0.132),
        "GraphCL": (0.019, 0.040, 0.322, 0.021, 0.140),
        BEST_EPOCH: OTHER_PUBLISHED["nmi"][DEEP],
    },
    "ari": {
        "InfoGraph": (0.050, 0.005, 0.199, 0.046, 0.124),
        "GraphCL": (0.035, 0.003, 0.234, 0.034, 0.115),
    },
}


def jobs() -> Iterator[Job]:
    for dataset in DATASETS:
        for point in _points(GNTK_GRID):
            yield Job(gntk, dataset, point)
        choices = ("labels", "both") if dataset in WITH_ATTRIBUTES else ("labels",)
        grid = {"method": tuple(CONTRASTIVE), "features": choices, "learning_rate": LEARNING_RATES}
        for point in _points(grid):
            yield Job(contrastive, dataset, point)
        if dataset in AUTHORS_GRIDS:
            yield Job(as_the_authors_train, dataset, {"grid": AUTHORS_GRIDS[dataset]})


def gntk(graphs: "graphgram.Graphs", **settings: Any) -> Iterator[Row]:
    kernel = graphgram.GNTKKernel(features="labels", **settings).fit_transform(graphs)
    yield {"method": "GNTK", "setting": settings} | all_scores(kernel, graphs)


def contrastive(graphs: "graphgram.Graphs", method: str, **settings: Any) -> Iterator[Row]:
    kernel = CONTRASTIVE[method](standardize=True, **settings).fit_transform(graphs)
    for gamma in GAMMAS:
        scores = all_scores(kernel**gamma, graphs)
        yield {"method": method, "setting": settings | {"gamma": gamma}} | scores


def as_the_authors_train(graphs: "graphgram.Graphs", grid: dict[str, Any]) -> Iterator[Row]:
    """Cluster the training graphs after every epoch, as the authors' code does."""
    training = authors_training.training_graphs(graphs)
    last_scores = []
    for settings in _points(grid):
        kernels = authors_training.kernels_by_epoch(training, **settings)
        scores = [clustering_scores(kernel, training)["nmi"] for kernel in kernels]
        last_scores.append(scores[-1])
        yield {"method": BEST_EPOCH, "setting": settings, "nmi": max(scores)}
        yield {"method": LAST_EPOCH, "setting": settings, "nmi": scores[-1]}
    yield {"method": MEAN_OF_LAST, "nmi": float(np.mean(last_scores))}


def tables(rows: Sequence[Row]) -> Iterator[str]:
    titles = {"svm": "SVM accuracy", "nmi": "NMI", "ari": "ARI", "acc": "ACC"}
    published = {measure: by_dataset(DATASETS, values) for measure, values in PUBLISHED.items()}
    for measure, title in titles.items():
        yield table(title, rows, measure, ["GNTK", *CONTRASTIVE], published[measure])
    methods = [BEST_EPOCH, LAST_EPOCH, MEAN_OF_LAST]
    yield table("NMI of the authors' training", rows, "nmi", methods, published["nmi"])


def missed_targets(rows: Sequence[Row]) -> list[str]:
    """These rows are for comparison, and have no targets."""
    return []


def _points(grid: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
