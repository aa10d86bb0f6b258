"""UMKL-G's loss and gradient on a torch device, which keeps the sample if it has room."""

from collections.abc import Sequence

import numpy as np
import torch

from graphgram.kernels.tensors import pieces, retry_in_smaller_pieces
from graphgram.learn.weights.umklg_loss import FLOOR
from graphgram.support.arrays import Floats


class DeviceLoss:
    """Computes what `umklg_loss.loss_and_gradient` does, in float64, on kernels held in memory."""

    def __init__(self, kernels: Sequence[Floats], power: int, device: str) -> None:
        self._kernels = kernels
        self._size = len(kernels[0])
        self._power = power
        self._device = device
        self._on_device: torch.Tensor | None = None  # The whole stack, while there is room for it.
        self._fewest_pieces = 1  # Fewer pieces have already run out of memory.

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        means = (
            retry_in_smaller_pieces(lambda count: self._totals(weights, count), self._release)
            / self._size
        )
        return float(means[0]), means[1:]

    def _release(self) -> None:
        self._on_device = None

    def _totals(self, weights: Floats, piece_count: int) -> Floats:
        """Return the loss and then its gradient, summed over all rows, a piece at a time."""
        piece_count = max(piece_count, self._fewest_pieces)
        self._fewest_pieces = piece_count
        device_weights = torch.tensor(weights, device=self._device)
        if piece_count == 1 and self._on_device is None:
            self._on_device = self._strip(slice(0, self._size))
        if self._on_device is None:
            totals = [
                self._strip_totals(self._strip(rows), device_weights)
                for rows in pieces(self._size, piece_count)
            ]
        else:
            totals = [self._strip_totals(self._on_device, device_weights)]
        return torch.stack(totals).sum(dim=0).cpu().numpy()

    def _strip(self, rows: slice) -> torch.Tensor:
        """Copy some rows of every kernel to the device."""
        stack = np.stack([kernel[rows] for kernel in self._kernels])
        return torch.from_numpy(stack).to(self._device).double()

    def _strip_totals(self, stack: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Return a strip's loss and then its gradient. `umklg_loss` defines S, T and A."""
        power = self._power
        flattened = stack.flatten(1)
        combined = (weights @ flattened).reshape(stack.shape[1:])
        above_floor = combined >= FLOOR
        combined = combined.clamp(min=FLOOR)
        logs = combined.log()
        powers = combined ** (power - 1)
        s = combined.sum(dim=1, keepdim=True)
        t = (combined * powers).sum(dim=1, keepdim=True)
        a = (combined * logs).sum(dim=1, keepdim=True)
        loss = ((1 - power) * a / s - s.log() + t.log()).sum()
        slopes = ((1 - power) * (logs + 1 - a / s) - 1) / s + power * powers / t
        gradient = flattened @ (slopes * above_floor).ravel()
        return torch.cat([loss[None], gradient])
