"""Other ways to the MMD Gram matrix. Each is handed its node vectors, and does each pair of graphs or blocks once."""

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
    """The node vectors, with a column for each label."""
    vectors = unpack(features, features)[0].vectors
    shares = csr_array(
        (vectors.shares, vectors.columns, vectors.starts), (len(vectors.dense), vectors.label_count)
    )
    return np.hstack([vectors.dense, shares.toarray()])


def pair_loop(points: Tensor, sizes: Tensor, bandwidths: Sequence[float]) -> Floats:
    """The paper's way: for each pair of graphs, the Gaussians among all their nodes, a bandwidth at a time."""
    clouds, d2 = points.split(sizes.tolist()), np.zeros((len(sizes), len(sizes)))
    for i, j in combinations(range(len(sizes)), 2):
        both, n, found = torch.cat([clouds[i], clouds[j]]), len(clouds[i]), []
        distances = torch.cdist(both, both).square_()
        for bandwidth in bandwidths:
            k = (distances / -bandwidth).clamp_(min=_UNDERFLOW).exp_()
            found.append(k[:n, :n].mean() + k[n:, n:].mean() - 2 * k[:n, n:].mean())
        d2[i, j] = d2[j, i] = max(found)
    return d2


def tuned_loop(points: Tensor, sizes: Tensor, bandwidths: Sequence[float]) -> Floats:
    """The same with all bandwidths at once, and each graph's own term computed only once."""
    clouds, rates = points.split(sizes.tolist()), -1 / points.new_tensor(bandwidths)[:, None, None]
    means = points.new_empty(len(bandwidths), len(sizes), len(sizes))
    for i, j in combinations_with_replacement(range(len(sizes)), 2):
        exponents = torch.cdist(clouds[i], clouds[j]).square_() * rates
        means[:, i, j] = exponents.clamp_(min=_UNDERFLOW).exp_().mean(dim=(1, 2))
    return _squared_distances(means)


def batched_torch(points: Tensor, sizes: Tensor, bandwidths: Sequence[float], block: int) -> Floats:
    """cdist and exp on blocks of graphs, with no padding."""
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
    """One reduction for each graph, from its nodes to those of all later ones."""
    from pykeops.torch import LazyTensor

    rates, owners = LazyTensor(-1 / points.new_tensor(bandwidths)), torch.repeat_interleave(sizes)
    means, start = points.new_zeros(len(sizes), len(sizes), len(bandwidths)), 0
    for graph, size in enumerate(sizes.tolist()):
        distances = LazyTensor(points[start:, None]).sqdist(
            LazyTensor(points[None, start : start + size])
        )
        means[graph].index_add_(
            0,
            owners[start:],
            (distances * rates).clamp(_UNDERFLOW, 0).exp().sum(dim=1, backend="CPU"),
        )
        start += size
    return _squared_distances(means.permute(2, 0, 1) / torch.outer(sizes, sizes))


def in_float64(points: Floats, sizes: Sequence[int], bandwidths: Sequence[float]) -> Floats:
    """The equations, with differences taken directly."""
    clouds, widths = np.split(points, np.cumsum(sizes)[:-1]), np.array(bandwidths)[:, None, None]
    means = [
        [np.exp(-np.square(a[:, None] - b).sum(axis=2) / widths).mean(axis=(1, 2)) for b in clouds]
        for a in clouds
    ]
    return _squared_distances(torch.tensor(np.array(means)).permute(2, 0, 1))


def _squared_distances(means: Tensor) -> Floats:
    """From the entries on and above the diagonal."""
    means, own = means.triu() + means.triu(1).mT, means.diagonal(dim1=1, dim2=2)
    return (own[:, :, None] + own[:, None] - 2 * means).amax(dim=0).cpu().numpy()
