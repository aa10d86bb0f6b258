"""Whether clusters deserve trust: how much of them is size, and how much is the seed."""

import warnings

import numpy as np

from graphgram.support.arrays import Ints

_MOSTLY_SIZE = 0.8
_LEAST_STABILITY = 0.6


def size_explained(clusters: Ints, node_counts: Ints) -> float:
    """Return the share of the variance in log node count that lies between the clusters.

    It is adjusted as R squared is, so random clusters get about 0, however many they are.
    """
    _, clusters, members = np.unique(clusters, return_inverse=True, return_counts=True)
    sizes = np.log(np.maximum(node_counts, 1), dtype=np.float64)
    if len(members) == len(sizes) or sizes.min() == sizes.max():
        return 0.0
    means = np.bincount(clusters, sizes) / members
    within = np.square(sizes - means[clusters]).sum() / (len(sizes) - len(members))
    return round(max(0.0, float(1 - within / sizes.var(ddof=1))), 6)


def another_seed(seed: int) -> int:
    return (seed + 1) % 2**32


def agreement(clusters: Ints, others: Ints) -> float:
    """Return the adjusted Rand index of two clusterings: 1 if they are equal, and 0 by chance."""
    from sklearn.metrics import adjusted_rand_score

    # scikit-learn takes many small clusters for a mistaken regression target.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return float(adjusted_rand_score(clusters, others))


def size_warnings(explained: float | None) -> list[str]:
    """Return a warning if the clusters explain most of the variance in size."""
    if explained is None or explained < _MOSTLY_SIZE:
        return []
    return [
        f"The clusters mostly follow size: they explain {explained:.0%} of the variance in log "
        "node count. Look in the report whether their members share more than that. If not, ask "
        "for more clusters, or try other kernels."
    ]


def stability_warnings(stability: float | None) -> list[str]:
    """Return a warning if another seed gives very different clusters."""
    if stability is None or stability >= _LEAST_STABILITY:
        return []
    return [
        f"The clusters are unstable: those of another seed agree with them at an ARI of only "
        f"{stability:.2f}, so their borders mean little. Try another number of clusters."
    ]
