"""Other ways to the matrix of squared MMDs, for comparison.

Each is handed its node vectors, and does each pair of graphs or of blocks once.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphgram.kernels.mmd.vectors import unpack
from graphgram.support.arrays import Floats, spans

BANDWIDTHS = (0.01, 0.1, 1.0, 10.0, 100.0)
_UNDERFLOW = -40  # Spares the peers the slowness of denormals.


def points_of(features: pa.Table) -> Floats:
    """Return the node vectors, with a column for each label."""
    vectors = unpack(features, features)[0].vectors
    shares = csr_array(
        (vectors.shares, vectors.columns, vectors.starts), (len(vectors.dense), vectors.label_count)
    )
    return np.hstack([vectors.dense, shares.toarray()])


def pair_loop(points: Tensor, sizes: Tensor, bandwidths: Sequence[float]) -> Floats:
    """Follow the paper: for each pair of graphs, take the Gaussians among all their nodes."""
    clouds = points.split(sizes.tolist())
    squared_mmd = np.zeros((len(sizes), len(sizes)))
    for i, j in combinations(range(len(sizes)), 2):
        both = torch.cat([clouds[i], clouds[j]])
        distances = torch.cdist(both, both).square_()
        n = len(clouds[i])
        by_bandwidth = []
        for bandwidth in bandwidths:
            k = (distances / -bandwidth).clamp_(min=_UNDERFLOW).exp_()
            by_bandwidth.append(k[:n, :n].mean() + k[n:, n:].mean() - 2 * k[:n, n:].mean())
        squared_mmd[i, j] = squared_mmd[j, i] = max(by_bandwidth)
    return squared_mmd


def tuned_loop(points: Tensor, sizes: Tensor, bandwidths: Sequence[float]) -> Floats:
    """Loop over pairs with all bandwidths at once, and compute each graph's own term only once."""
    clouds = points.split(sizes.tolist())
    rates = -1 / points.new_tensor(bandwidths)[:, None, None]
    means = points.new_empty(len(bandwidths), len(sizes), len(sizes))
    for i, j in combinations_with_replacement(range(len(sizes)), 2):
        exponents = torch.cdist(clouds[i], clouds[j]).square_() * rates
        means[:, i, j] = exponents.clamp_(min=_UNDERFLOW).exp_().mean(dim=(1, 2))
    return _squared_distances(means)


def batched_torch(points: Tensor, sizes: Tensor, bandwidths: Sequence[float], block: int) -> Floats:
    """Run cdist and exp on blocks of graphs, with no padding."""
    groups = list(spans(len(sizes), block))
    clouds = points.split([int(sizes[group].sum()) for group in groups])
    counts = [sizes[group].to(points.device) for group in groups]
    averages = [torch.diag(1 / some).to(points).repeat_interleave(some, dim=1) for some in counts]
    means = points.new_empty(len(bandwidths), len(sizes), len(sizes))
    for i, j in combinations_with_replacement(range(len(groups)), 2):
        distances = torch.cdist(clouds[i], clouds[j]).square_()
        for plane, bandwidth in zip(means, bandwidths, strict=True):
            gaussians = (distances * (-1 / bandwidth)).clamp_(min=_UNDERFLOW).exp_()
            plane[groups[i], groups[j]] = averages[i] @ gaussians @ averages[j].T
    return _squared_distances(means)


def keops(points: Tensor, sizes: Tensor, bandwidths: Sequence[float]) -> Floats:
    """Make one reduction for each graph, from its nodes to its own and those of all later ones."""
    from pykeops.torch import LazyTensor

    rates = LazyTensor(-1 / points.new_tensor(bandwidths))
    graph_of_node = torch.repeat_interleave(sizes)
    means = points.new_zeros(len(sizes), len(sizes), len(bandwidths))
    start = 0
    for graph, size in enumerate(sizes.tolist()):
        own_nodes = LazyTensor(points[None, start : start + size])
        distances = LazyTensor(points[start:, None]).sqdist(own_nodes)
        sums = (distances * rates).clamp(_UNDERFLOW, 0).exp().sum(dim=1, backend="CPU")
        means[graph].index_add_(0, graph_of_node[start:], sums)
        start += size
    return _squared_distances(means.permute(2, 0, 1) / torch.outer(sizes, sizes))


def in_float64(points: Floats, sizes: Sequence[int], bandwidths: Sequence[float]) -> Floats:
    """Follow the equations, with differences taken directly."""
    clouds = np.split(points, np.cumsum(sizes)[:-1])
    widths = np.array(bandwidths)[:, None, None]

    def mean_gaussians(a: Floats, b: Floats) -> Floats:
        distances = np.square(a[:, None] - b).sum(axis=2)
        return np.exp(-distances / widths).mean(axis=(1, 2))

    means = np.array([[mean_gaussians(a, b) for b in clouds] for a in clouds])
    return _squared_distances(torch.tensor(means).permute(2, 0, 1))


def _squared_distances(means: Tensor) -> Floats:
    """Return the largest squared MMD over the bandwidths, from the means' upper triangles."""
    own = means.diagonal(dim1=1, dim2=2)
    cross = means.triu() + means.triu(1).mT
    return (own[:, :, None] + own[:, None] - 2 * cross).amax(dim=0).cpu().numpy()
