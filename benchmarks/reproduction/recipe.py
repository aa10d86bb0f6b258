"""The default recipe, given only the number of clusters."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

import graphgram
from graphgram.kernels.recipe import default_kernels
from graphgram.learn.evaluation.scorer import KernelScorer
from graphgram.support.executors import IN_PROCESS
from reproduction.jobs import Job, Row
from reproduction.markdown import best, table
from reproduction.scoring import classes_of, clustering_scores, stack_of
from reproduction.slides import DATASETS

OTHER_DATASETS = ("PROTEINS_full", "NCI1", "Cuneiform", "Fingerprint", "DBLP_v1")
MOST_GRAPHS = 2048
SUBSAMPLES = 3
SUBSAMPLE_SHARE = 0.85
NOISE_WIDTH = 16
LEAST_MEAN_NMI = 0.08
MOST_CHANGE = 0.02

DEFAULT = "The default"
AVERAGE = "Plain average of its kernels"
CALIBRATED = "Average, calibrated"
SUBSAMPLED = "The default on 85% of the graphs"
SIZE = "Graph size alone"
CONSTANT = "The default with a constant kernel"
NOISE = "The default with a noise kernel"


def jobs() -> list[Job]:
    return [Job(default, dataset, {}) for dataset in (*DATASETS, *OTHER_DATASETS)]


def default(graphs: "graphgram.Graphs") -> Iterator[Row]:
    """Score the default recipe, its rivals, and its variants with useless kernels added."""
    rng = np.random.default_rng(0)
    graphs = graphs[np.sort(rng.permutation(len(graphs))[:MOST_GRAPHS])]
    entries = default_kernels(graphs.contents, graphs.node_counts.mean())
    stack = list(stack_of(graphs, entries).values())
    noise = cosine_similarity(rng.standard_normal((len(graphs), NOISE_WIDTH))).astype(np.float32)
    for method, model, kernels in [
        (DEFAULT, graphgram.UMKLG(), stack),
        (AVERAGE, graphgram.AverageMKL(calibrate=False), stack),
        (CALIBRATED, graphgram.AverageMKL(), stack),
        (CONSTANT, graphgram.UMKLG(), [*stack, np.ones_like(noise)]),
        (NOISE, graphgram.UMKLG(), [*stack, noise]),
    ]:
        yield {"method": method} | clustering_scores(model.fit_transform(kernels), graphs)

    subsample_nmis = []
    for _ in range(SUBSAMPLES):
        kept = rng.permutation(len(graphs))[: round(SUBSAMPLE_SHARE * len(graphs))]
        combined = graphgram.UMKLG().fit_transform([kernel[np.ix_(kept, kept)] for kernel in stack])
        subsample_nmis.append(clustering_scores(combined, graphs[kept])["nmi"])
    yield {"method": SUBSAMPLED, "nmi": fmean(subsample_nmis)}

    every_graph = np.ones(len(graphs), bool)
    scorer = KernelScorer(
        classes_of(graphs), every_graph, seeds=[0], repeats=[], threads=IN_PROCESS
    )
    yield {"method": SIZE, "nmi": scorer.size_alone(graphs.node_counts)["nmi"]["mean"]}


def tables(rows: Sequence[Row]) -> Iterator[str]:
    methods = [DEFAULT, AVERAGE, CALIBRATED, SIZE, SUBSAMPLED, CONSTANT, NOISE]
    for datasets in (DATASETS, OTHER_DATASETS):
        chosen = [row for row in rows if row["dataset"] in datasets]
        yield table("NMI", chosen, "nmi", methods, with_mean=True)


def missed_targets(rows: Sequence[Row]) -> Iterator[str]:
    default_nmis = {dataset: best(rows, DEFAULT, dataset, "nmi") for dataset in DATASETS}
    if None not in default_nmis.values():
        default_mean = fmean(default_nmis.values())
        average_mean = fmean(best(rows, AVERAGE, dataset, "nmi") for dataset in DATASETS)
        if default_mean < LEAST_MEAN_NMI or default_mean <= average_mean:
            yield (
                f"The default's mean NMI, {default_mean:.4f}, should reach {LEAST_MEAN_NMI} "
                f"and beat the average's {average_mean:.4f}."
            )
    for method in (CONSTANT, NOISE):
        for dataset in ("MUTAG", "DD"):
            nmi = best(rows, method, dataset, "nmi")
            if nmi is not None and abs(nmi - default_nmis[dataset]) >= MOST_CHANGE:
                yield (
                    f"{method} differs from the default by {MOST_CHANGE} or more "
                    f"in NMI on {dataset}."
                )
