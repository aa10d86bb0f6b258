"""Upper bounds on the discrepancy at a wide bandwidth, which cost nothing for each pair of nodes.

`reduce: max` keeps only the largest discrepancy, and a wide bandwidth's is seldom that. By Jensen's
inequality, m_h is at least the Gaussian of the mean squared distance between two graphs' nodes.
Where the bound that follows is below a narrower bandwidth's d2, the wide one need not be computed.
"""

import numpy as np
from scipy.sparse import csr_array

from graphgram.kernels.mmd.vectors import Clouds
from graphgram.support.arrays import Array, Floats
from graphgram.support.jit import jit

MOST_FEATURES = 512  # With more, the graphs' mean vectors are too costly to hold and multiply.
_MARGIN = 1e-5  # This exceeds the error of any computed d2.
_CANCELLATION = 1e-12  # This exceeds the relative rounding error of a float64 dot product.
_ERROR_PER_NODE = 1e-15  # The means add to that error, since equal terms all round the same way.


def mean_squared_distances(a: Clouds, b: Clouds) -> Floats:
    """Return for each pair of graphs the mean of |x - y|^2 over their nodes, rounded up."""
    (means_a, squares_a), (means_b, squares_b) = _moments(a), _moments(b)
    left = np.column_stack([-2 * means_a, squares_a, np.ones(len(means_a))])
    right = np.column_stack([means_b, np.ones(len(means_b)), squares_b])
    return left @ right.T


@jit()
def may_exceed(
    d2: Floats, distances: Floats, own_a: Floats, own_b: Floats, bandwidths: Floats
) -> Array:
    """Return for each pair of graphs whether any of these bandwidths could give more than `d2`."""
    doubtful = np.zeros(d2.shape, np.bool_)
    for row in range(len(d2)):
        for plane, bandwidth in enumerate(bandwidths):
            rate, own = 1 / bandwidth, own_a[plane, row] + _MARGIN
            for column in range(d2.shape[1]):
                x = distances[row, column] * rate
                least_mean = 1 - x * (1 - x * (0.5 - x * (1 / 6)))  # exp(-x) is never less.
                bound = own + own_b[plane, column] - 2 * least_mean
                doubtful[row, column] |= not bound <= d2[row, column]
    return doubtful


def _moments(clouds: Clouds) -> tuple[Floats, Floats]:
    """Return each graph's mean vector, and its vectors' mean squared length rounded up."""
    vectors, sizes = clouds.vectors, np.diff(clouds.offsets)
    nodes = len(vectors.dense)
    shares = csr_array(
        (vectors.shares, vectors.columns, vectors.starts), (nodes, vectors.label_count)
    )
    average = csr_array((np.repeat(1 / sizes, sizes), np.arange(nodes), clouds.offsets))
    means = np.hstack([average @ vectors.dense, (average @ shares).toarray()])
    squares = np.square(vectors.dense).sum(axis=1) + (shares * shares).sum(axis=1)
    return means, average @ squares * (1 + _CANCELLATION + _ERROR_PER_NODE * sizes)
