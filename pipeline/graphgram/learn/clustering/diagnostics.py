"""Whether clusters deserve trust: how much of them is size, and how much is the seed."""

import warnings

import numpy as np

from graphgram.support.arrays import Floats, Ints

_MOSTLY_SIZE = 0.8
_LEAST_STABILITY = 0.6
_ROUNDING = 1e-10


def size_moments(clusters: Ints, node_counts: Ints, count: int = 0) -> Floats:
    """Return each cluster's sums of its log node counts to the powers 0, 1 and 2.

    With one `count` of the clusters, the moments of several batches of graphs can be added up.
    """
    sizes = np.log(np.maximum(node_counts, 1), dtype=np.float64)
    return np.array([np.bincount(clusters, sizes**power, count) for power in range(3)])


def size_explained(moments: Floats) -> float:
    """Return the share of the variance in log node count that lies between the clusters.

    It is adjusted as R squared is, so random clusters get about 0, however many they are.
    """
    members, sums, squares = moments[:, moments[0] > 0]
    graphs = members.sum()
    total = squares.sum() - sums.sum() ** 2 / graphs
    if len(members) == graphs or total <= _ROUNDING * squares.sum():
        return 0.0
    within = np.maximum(squares - sums**2 / members, 0).sum() / (graphs - len(members))
    return round(max(0.0, float(1 - within / (total / (graphs - 1)))), 6)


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
        f"The clusters mostly follow size: they explain {explained:.0%} of the variance in the "
        "logarithm of the node count. Check in the report whether a cluster's graphs share more "
        "than their size. If not, ask for more clusters, or try other kernels."
    ]


def stability_warnings(stability: float | None) -> list[str]:
    """Return a warning if another seed gives very different clusters."""
    if stability is None or stability >= _LEAST_STABILITY:
        return []
    return [
        "The clusters are unstable: those of another random seed agree with them at an adjusted "
        f"Rand index of only {stability:.2f}, where 1 is identical. So their borders mean little. "
        "Try another number of clusters."
    ]
