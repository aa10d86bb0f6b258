"""Mean Gaussians between the nodes of two graphs in torch, a block of nodes at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from graphgram.arrays import Floats, Ints, owners, spans
from graphgram.kernels.mmd.vectors import Clouds

BLOCK_NODES = 4096
# |x|^2 + |y|^2 - 2xy in float64 is off by about 1e-16 |x|^2, which must stay small beside h.
_PRODUCT_REACH = 1e8
_UNDERFLOW = -40.0


class _Block(NamedTuple):
    graphs: slice
    membership: torch.Tensor  # graphs x nodes, each row summing to the block's share of that graph
    dense: torch.Tensor
    labels: Ints
    shares: torch.Tensor


def cross_means(a: Clouds, b: Clouds, bandwidths: Floats, planes: int, device: str) -> Floats:
    """The same values as `cpu.cross_means`, on any torch device."""
    shape = (len(bandwidths), len(a.offsets) - 1, len(b.offsets) - 1)
    means = torch.zeros(shape, dtype=torch.float64, device=device)
    largest = max(np.square(side.vectors.dense).sum(axis=1).max() for side in (a, b))
    by_product = bool(largest < _PRODUCT_REACH * bandwidths.min())
    columns = list(_blocks(b, device))
    for left in _blocks(a, device):
        for right in columns:
            distances = _squared_distances(left, right, by_product)
            for plane, bandwidth in zip(means, bandwidths.tolist(), strict=True):
                gaussians = (distances / -bandwidth).clamp_(min=_UNDERFLOW).exp_()
                plane[left.graphs, right.graphs] += left.membership @ gaussians @ right.membership.T
    return (means if planes == len(means) else means.mean(dim=0, keepdim=True)).cpu().numpy()


def _blocks(clouds: Clouds, device: str) -> Iterator[_Block]:
    vectors, graph_of, sizes = clouds.vectors, owners(clouds.offsets), np.diff(clouds.offsets)
    sparse = csr_array((vectors.shares, vectors.columns, vectors.starts), (len(graph_of), vectors.width))

    def tensor(values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float64, device=device)

    for nodes in spans(len(graph_of), BLOCK_NODES):
        graphs = np.unique(graph_of[nodes])
        labels = np.unique(sparse[nodes].indices)
        yield _Block(
            graphs=slice(graphs[0], graphs[-1] + 1),
            membership=tensor((graphs[:, None] == graph_of[nodes]) / sizes[graphs, None]),
            dense=tensor(vectors.dense[nodes]),
            labels=labels,
            shares=tensor(sparse[nodes][:, labels].toarray()),
        )


def _squared_distances(left: _Block, right: _Block, by_product: bool) -> torch.Tensor:
    _, in_left, in_right = np.intersect1d(left.labels, right.labels, return_indices=True)
    dots = left.shares[:, in_left] @ right.shares[:, in_right].T
    distances = left.shares.square().sum(dim=1)[:, None] + right.shares.square().sum(dim=1) - 2 * dots
    if left.dense.shape[1]:
        mode = "use_mm_for_euclid_dist" if by_product else "donot_use_mm_for_euclid_dist"
        distances += torch.cdist(left.dense, right.dense, compute_mode=mode).square_()
    return distances.clamp_(min=0)
