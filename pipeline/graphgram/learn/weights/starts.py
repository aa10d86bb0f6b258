"""The weights that UMKL-G's optimiser starts from."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.linalg import eigvalsh

from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.support.arrays import Floats

Start = Literal["uniform", "dirichlet", "eigengap", "inverse-eigengap"]

_NO_GAP = 1e-9


def starting_weights(
    start: Start, kernels: Sequence[Floats], clusters: ClusterSettings, seed: int
) -> Floats:
    """Return weights that sum to one: equal, random, or after each kernel's eigengap."""
    shares = np.ones(len(kernels))
    if start == "dirichlet":
        shares = np.random.default_rng(seed).dirichlet(shares)
    elif start != "uniform" and len(kernels) > 1:
        gaps = np.array([eigengap(kernel, clusters) for kernel in kernels])
        if gaps.sum() > _NO_GAP:
            shares = gaps if start == "eigengap" else gaps.sum() - gaps
    return shares / shares.sum()


def eigengap(kernel: Floats, clusters: ClusterSettings) -> float:
    """Return the gap between the normalised Laplacian's eigenvalues k and k + 1.

    The kernel's diagonal is ignored, as it is in clustering.
    """
    affinity = kernel.astype(np.float64)
    np.fill_diagonal(affinity, 0)
    degrees = affinity.sum(axis=1)
    root_degrees = np.sqrt(np.where(degrees > 0, degrees, 1))
    values = eigvalsh(affinity / root_degrees / root_degrees[:, None])[::-1]
    k = clusters.choose_k(values[: clusters.most_clusters + 1])
    return float(values[k - 1] - values[k]) if k < len(values) else 0.0
