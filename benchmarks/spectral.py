"""Spectral clustering of 10,000 molecules beside scikit-learn's default, on one thread. Fails on a miss."""

import sys

import numpy as np
from sklearn.cluster import SpectralClustering

import graphgram
from graphgram.support.arrays import Floats, Ints
from harness import Targets, race, zinc

GRAPHS, CLUSTERS = 10_000, 10


def normalised_cut(matrix: Floats, clusters: Ints) -> float:
    members = np.eye(CLUSTERS)[clusters]
    links = matrix @ members - matrix.diagonal()[:, None] * members
    return float(np.sum(1 - (links * members).sum(axis=0) / (links.sum(axis=1) @ members)))


if __name__ == "__main__":
    matrix, targets = graphgram.MinMaxKernel(iterations=1).fit_transform(zinc(GRAPHS)), Targets()
    ours, theirs = (
        graphgram.SpectralClustering(CLUSTERS),
        SpectralClustering(CLUSTERS, affinity="precomputed", random_state=0),
    )
    timings = race(
        {
            "graphgram": lambda: ours.fit_predict(matrix),
            "scikit-learn": lambda: theirs.fit_predict(matrix),
        },
        rounds=3,
        warm_up=lambda: [model.fit(matrix[:500, :500]) for model in (ours, theirs)],
    )
    cuts = [normalised_cut(matrix, timing.result) for timing in timings.values()]
    for (name, timing), cut in zip(timings.items(), cuts, strict=True):
        print(
            f"{name:<14}{timing.seconds:6.2f} s{timing.megabytes:7,.0f} MB, normalised cut {cut:.5f}"
        )
    targets.at_least(
        "Times scikit-learn",
        timings["scikit-learn"].seconds / timings["graphgram"].seconds,
        3,
        ".1f",
    )
    targets.at_most("Cut against scikit-learn's", cuts[0] / cuts[1], 1.001, ".5f")
    sys.exit(targets.missed)
