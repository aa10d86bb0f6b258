"""The figures that `fit` measures on a sample.

Each is rounded, so that the last bits of a sum cannot change a kernel's key.
"""

import numpy as np

from graphgram.kernels.mmd.sampling import sample_nodes
from graphgram.kernels.mmd.vectors import FactoredVectors
from graphgram.support.arrays import Floats

# A variance under this share of the mean square is rounding error. That of the labels is found as
# a difference of squares, which is less exact.
_DENSE_NOISE = 1e-24
_LABEL_NOISE = 1e-10


def mean_squared_distance(vectors: FactoredVectors) -> float:
    """Return the mean of |x - y|^2 over all pairs of nodes, or 1 if all the vectors are equal."""
    sample = sample_nodes(vectors)
    counts = np.diff(sample.offsets)
    weights = np.repeat(np.diff(vectors.offsets) / counts, counts)
    weights /= weights.sum()

    gaps = sample.dense - sample.dense[0]
    dense_variances = weights @ np.square(gaps - weights @ gaps)
    is_real = dense_variances > _DENSE_NOISE * (weights @ np.square(sample.dense))
    variance = dense_variances[is_real].sum()

    label_square = (weights @ sample.shares.power(2)).sum()
    label_variance = label_square - np.square(weights @ sample.shares).sum()
    if label_variance > _LABEL_NOISE * label_square:
        variance += label_variance
    return _rounded(2 * variance, digits=6) or 1.0


def median_positive(distances: Floats) -> float:
    """Return the median of the positive distances, or 1 if there are none."""
    positive = distances[distances > 0]
    return _rounded(np.median(positive), digits=6) if len(positive) else 1.0


def relative_error(found: Floats, exact: Floats) -> float:
    """Return the mean absolute error over the mean exact value, or 0 if that is 0."""
    if not exact.any():
        return 0.0
    return _rounded(np.abs(found - exact).sum() / exact.sum(), digits=3)


def _rounded(value: float | np.floating, digits: int) -> float:
    return float(f"{value:.{digits}g}")
