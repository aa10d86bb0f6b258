"""Time spectral clustering of 10,000 molecules beside scikit-learn's default, on one thread.

Fails if a target is missed.
"""

import sys

import numpy as np
from sklearn.cluster import SpectralClustering

import graphgram
from graphgram.support.arrays import Floats, Ints
from harness import Targets, race, read_zinc

GRAPHS = 10_000
CLUSTERS = 10


def normalised_cut(matrix: Floats, clusters: Ints) -> float:
    membership = np.eye(CLUSTERS)[clusters]
    links = matrix @ membership - matrix.diagonal()[:, None] * membership
    within = (links * membership).sum(axis=0)
    volumes = links.sum(axis=1) @ membership
    return float(np.sum(1 - within / volumes))


def main() -> bool:
    matrix = graphgram.MinMaxKernel(iterations=1).fit_transform(read_zinc(GRAPHS))
    ours = graphgram.SpectralClustering(CLUSTERS)
    peer = SpectralClustering(CLUSTERS, affinity="precomputed", random_state=0)

    def warm_up() -> None:
        ours.fit(matrix[:500, :500])
        peer.fit(matrix[:500, :500])

    contenders = {
        "graphgram": lambda: ours.fit_predict(matrix),
        "scikit-learn": lambda: peer.fit_predict(matrix),
    }
    timings = race(contenders, rounds=3, warm_up=warm_up)
    cuts = {}
    for name, (seconds, megabytes, clusters) in timings.items():
        cuts[name] = normalised_cut(matrix, clusters)
        print(f"{name:<14}{seconds:6.2f} s{megabytes:7,.0f} MB, normalised cut {cuts[name]:.5f}")

    targets = Targets()
    speedup = timings["scikit-learn"].seconds / timings["graphgram"].seconds
    targets.at_least("Times scikit-learn", speedup, 3, ".1f")
    cut_ratio = cuts["graphgram"] / cuts["scikit-learn"]
    targets.at_most("Cut against scikit-learn's", cut_ratio, 1.001, ".5f")
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
