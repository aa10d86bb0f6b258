"""A batch's MMD similarities as a differentiable function of its node vectors.

The backward pass computes the Gaussians again, so that no node-by-node matrix outlives a block.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgram.kernels.mmd import cpu, gradients
from graphgram.kernels.mmd.kernel import MMD, ROUNDING_ERROR
from graphgram.kernels.mmd.vectors import dense_clouds
from graphgram.support.arrays import Floats, Ints, owners, spans

BLOCK_NODES = 2048
_UNDERFLOW = -40.0


def log_similarities(kernel: MMD, points: Tensor, offsets: Ints, on_host: bool) -> Tensor:
    """log s_ij between the graphs whose nodes start at `offsets`."""
    backend = (_Compiled if on_host else _Blocks)(
        points.detach(), offsets, np.array(kernel.bandwidths)
    )
    means: Tensor = _MeanGaussians.apply(points, backend, kernel.planes)  # type: ignore[no-untyped-call]
    own = means.diagonal(dim1=1, dim2=2)
    d2 = (own[:, :, None] + own[:, None] - 2 * means).max(dim=0).values
    distances = d2.clamp(min=ROUNDING_ERROR)  # The root has no gradient at zero.
    distances = distances.sqrt() if kernel.distance == "root" else distances
    return -kernel.gamma[0] * distances * (d2 >= ROUNDING_ERROR)


class _Compiled:
    def __init__(self, points: Tensor, offsets: Ints, bandwidths: Floats) -> None:
        self.offsets, self.bandwidths = offsets, bandwidths
        self._clouds = dense_clouds(offsets, points.numpy())

    def means(self, planes: int) -> Tensor:
        return torch.tensor(cpu.cross_means(self._clouds, self._clouds, self.bandwidths, planes))

    def pull(self, strengths: Tensor) -> Tensor:
        return torch.from_numpy(
            gradients.pull(self._clouds, self.bandwidths, strengths.contiguous().numpy())
        )


class _Blocks:
    """The same on any torch device."""

    def __init__(self, points: Tensor, offsets: Ints, bandwidths: Floats) -> None:
        self.offsets, self.bandwidths = offsets, bandwidths
        self._points = points - points.mean(
            dim=0
        )  # Centred, the product form of the distance cancels less.
        self._graph_of = torch.tensor(owners(offsets), device=points.device)

    def means(self, planes: int) -> Tensor:
        members = torch.nn.functional.one_hot(self._graph_of).to(self._points.dtype)
        members /= members.sum(dim=0)
        means = members.new_zeros(len(self.bandwidths), members.shape[1], members.shape[1])
        for rows, columns, index, gaussians in self._gaussians():
            means[index] += members[rows].T @ gaussians @ members[columns]
        return means if planes == len(means) else means.mean(dim=0, keepdim=True)

    def pull(self, strengths: Tensor) -> Tensor:
        pulled = torch.zeros_like(self._points)
        for rows, columns, index, gaussians in self._gaussians():
            springs = gaussians.mul_(
                strengths[index][self._graph_of[rows]][:, self._graph_of[columns]]
            )
            pulled[rows] += (
                springs @ self._points[columns]
                - springs.sum(dim=1, keepdim=True) * self._points[rows]
            )
        return pulled

    def _gaussians(self) -> Iterator[tuple[slice, slice, int, Tensor]]:
        blocks = list(spans(len(self._points), BLOCK_NODES))
        for rows in blocks:
            for columns in blocks:
                distances = torch.cdist(self._points[rows], self._points[columns]).square_()
                for index, bandwidth in enumerate(self.bandwidths.tolist()):
                    yield (
                        rows,
                        columns,
                        index,
                        (distances / -bandwidth).clamp_(min=_UNDERFLOW).exp_(),
                    )


class _MeanGaussians(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, backend: _Compiled | _Blocks, planes: int) -> Tensor:
        ctx.backend = backend
        return backend.means(planes)

    @staticmethod
    def backward(ctx: Any, by_mean: Tensor) -> tuple[Tensor, None, None]:
        sizes, bandwidths = np.diff(ctx.backend.offsets), ctx.backend.bandwidths
        bandwidths_per_plane = len(bandwidths) // len(by_mean)
        scales = 2 / (bandwidths[:, None, None] * np.outer(sizes, sizes) * bandwidths_per_plane)
        return ctx.backend.pull((by_mean + by_mean.mT) * by_mean.new_tensor(scales)), None, None
