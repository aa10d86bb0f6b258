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
    """Return log s_ij between the graphs whose nodes start at `offsets`."""
    backend_class = _CompiledBackend if on_host else _TorchBackend
    backend = backend_class(points.detach(), offsets, np.array(kernel.bandwidths))
    means: Tensor = _MeanGaussians.apply(points, backend, kernel.planes)  # type: ignore[no-untyped-call]
    own_means = means.diagonal(dim1=1, dim2=2)
    d2 = (own_means[:, :, None] + own_means[:, None] - 2 * means).max(dim=0).values

    distances = d2.clamp(min=ROUNDING_ERROR)  # The root has no gradient at zero.
    if kernel.distance == "root":
        distances = distances.sqrt()
    is_above_rounding = d2 >= ROUNDING_ERROR
    return -float(kernel.gamma[0]) * distances * is_above_rounding


class _CompiledBackend:
    """The sums over pairs of nodes, in the compiled code that the plain MMD kernel uses."""

    def __init__(self, points: Tensor, offsets: Ints, bandwidths: Floats) -> None:
        self.offsets = offsets
        self.bandwidths = bandwidths
        self._clouds = dense_clouds(offsets, points.numpy())

    def means(self, planes: int) -> Tensor:
        """Return the mean Gaussian between two graphs' nodes, as planes x graphs x graphs.

        There is a plane for each bandwidth, or one plane with the mean over the bandwidths.
        """
        return torch.tensor(cpu.cross_means(self._clouds, self.bandwidths, planes))

    def pull(self, strengths: Tensor) -> Tensor:
        """Return for each node x the sum, over nodes y, of strength * Gaussian * (y - x).

        `strengths` is bandwidths x graphs x graphs, and the sum also runs over the bandwidths.
        """
        pulled = gradients.node_gradients(
            self._clouds, self.bandwidths, strengths.contiguous().numpy()
        )
        return torch.from_numpy(pulled)


class _TorchBackend:
    """The same sums as `_CompiledBackend`, a block of nodes at a time, on any torch device."""

    def __init__(self, points: Tensor, offsets: Ints, bandwidths: Floats) -> None:
        self.offsets = offsets
        self.bandwidths = bandwidths
        # Centring makes the product form of the distance cancel less.
        self._points = points - points.mean(dim=0)
        self._graph_of_node = torch.tensor(owners(offsets), device=points.device)

    def means(self, planes: int) -> Tensor:
        # A product with this nodes x graphs matrix takes the mean over each graph's nodes.
        averaging = torch.nn.functional.one_hot(self._graph_of_node).to(self._points.dtype)
        averaging /= averaging.sum(dim=0)
        graph_count = averaging.shape[1]
        means = averaging.new_zeros(len(self.bandwidths), graph_count, graph_count)
        for rows, columns, index, gaussians in self._gaussian_blocks():
            means[index] += averaging[rows].T @ gaussians @ averaging[columns]
        return means if planes == len(means) else means.mean(dim=0, keepdim=True)

    def pull(self, strengths: Tensor) -> Tensor:
        points = self._points
        pulled = torch.zeros_like(points)
        for rows, columns, index, gaussians in self._gaussian_blocks():
            row_strengths = strengths[index][self._graph_of_node[rows]]
            weights = gaussians.mul_(row_strengths[:, self._graph_of_node[columns]])
            totals = weights.sum(dim=1, keepdim=True)
            pulled[rows] += weights @ points[columns] - totals * points[rows]
        return pulled

    def _gaussian_blocks(self) -> Iterator[tuple[slice, slice, int, Tensor]]:
        """Yield a block's rows and columns, a bandwidth's index, and the block's Gaussians."""
        blocks = list(spans(len(self._points), BLOCK_NODES))
        for rows in blocks:
            for columns in blocks:
                squares = torch.cdist(self._points[rows], self._points[columns]).square_()
                for index, bandwidth in enumerate(self.bandwidths.tolist()):
                    gaussians = (squares / -bandwidth).clamp_(min=_UNDERFLOW).exp_()
                    yield rows, columns, index, gaussians


class _MeanGaussians(torch.autograd.Function):
    """A backend's `means`, with the gradient that its `pull` gives."""

    @staticmethod
    def forward(
        ctx: Any, points: Tensor, backend: _CompiledBackend | _TorchBackend, planes: int
    ) -> Tensor:
        ctx.backend = backend
        return backend.means(planes)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        sizes = np.diff(ctx.backend.offsets)
        bandwidths = ctx.backend.bandwidths
        bandwidths_per_plane = len(bandwidths) // len(gradient)
        scales = 2 / (bandwidths[:, None, None] * np.outer(sizes, sizes) * bandwidths_per_plane)
        strengths = (gradient + gradient.mT) * gradient.new_tensor(scales)
        return ctx.backend.pull(strengths), None, None
