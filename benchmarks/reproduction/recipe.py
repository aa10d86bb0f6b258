"""The default recipe, given only the number of clusters."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

import graphgram
from graphgram.kernels.recipe import default_kernels
from graphgram.learn.evaluation.judge import Judge
from graphgram.support.executors import IN_PROCESS
from reproduction.jobs import Job, Row
from reproduction.markdown import best, table
from reproduction.scoring import classes_of, clustered, stack_of
from reproduction.slides import DATASETS

OTHER_DATASETS = ("PROTEINS_full", "NCI1", "Cuneiform", "Fingerprint", "DBLP_v1")
MOST_GRAPHS, SUBSAMPLES, SUBSAMPLE_SHARE, NOISE_WIDTH = 2048, 3, 0.85, 16
LEAST_MEAN, MOST_CHANGE = 0.08, 0.02

DEFAULT, AVERAGE, CALIBRATED = "The default", "Plain average of its kernels", "Average, calibrated"
SUBSAMPLED, SIZE = "The default on 85% of the graphs", "Graph size alone"
CONSTANT, NOISE = "The default with a constant kernel", "The default with a noise kernel"


def jobs() -> list[Job]:
    return [Job(default, dataset, {}) for dataset in (*DATASETS, *OTHER_DATASETS)]


def default(graphs: "graphgram.Graphs") -> Iterator[Row]:
    rng = np.random.default_rng(0)
    graphs = graphs[np.sort(rng.permutation(len(graphs))[:MOST_GRAPHS])]
    stack = list(
        stack_of(graphs, default_kernels(graphs.contents, graphs.node_counts.mean())).values()
    )
    noise = cosine_similarity(rng.standard_normal((len(graphs), NOISE_WIDTH))).astype(np.float32)
    for method, model, kernels in [
        (DEFAULT, graphgram.UMKLG(), stack),
        (AVERAGE, graphgram.AverageMKL(calibrate=False), stack),
        (CALIBRATED, graphgram.AverageMKL(), stack),
        (CONSTANT, graphgram.UMKLG(), [*stack, np.ones_like(noise)]),
        (NOISE, graphgram.UMKLG(), [*stack, noise]),
    ]:
        yield {"method": method} | clustered(model.fit_transform(kernels), graphs)

    runs = []
    for _ in range(SUBSAMPLES):
        kept = rng.permutation(len(graphs))[: round(SUBSAMPLE_SHARE * len(graphs))]
        combined = graphgram.UMKLG().fit_transform([kernel[np.ix_(kept, kept)] for kernel in stack])
        runs.append(clustered(combined, graphs[kept])["nmi"])
    yield {"method": SUBSAMPLED, "nmi": fmean(runs)}
    judge = Judge(
        classes_of(graphs), np.ones(len(graphs), bool), seeds=[0], repeats=[], threads=IN_PROCESS
    )
    yield {"method": SIZE, "nmi": judge.size_alone(graphs.node_counts)["nmi"]["mean"]}


def tables(rows: Sequence[Row]) -> Iterator[str]:
    methods = [DEFAULT, AVERAGE, CALIBRATED, SIZE, SUBSAMPLED, CONSTANT, NOISE]
    for datasets in (DATASETS, OTHER_DATASETS):
        yield table(
            "NMI",
            [row for row in rows if row["dataset"] in datasets],
            "nmi",
            methods,
            with_mean=True,
        )


def missed_targets(rows: Sequence[Row]) -> Iterator[str]:
    nmi = {
        m: {name: best(rows, m, name, "nmi") for name in DATASETS}
        for m in (DEFAULT, AVERAGE, CONSTANT, NOISE)
    }
    if None not in nmi[DEFAULT].values():
        mean, average = fmean(nmi[DEFAULT].values()), fmean(nmi[AVERAGE].values())
        if mean < LEAST_MEAN or mean <= average:
            yield f"The default's mean NMI, {mean:.4f}, should reach {LEAST_MEAN} and beat the average's {average:.4f}."
    for method in (CONSTANT, NOISE):
        for dataset in ("MUTAG", "DD"):
            if (
                nmi[method][dataset] is not None
                and abs(nmi[method][dataset] - nmi[DEFAULT][dataset]) >= MOST_CHANGE
            ):
                yield f"{method} differs from the default by {MOST_CHANGE} or more in NMI on {dataset}."
