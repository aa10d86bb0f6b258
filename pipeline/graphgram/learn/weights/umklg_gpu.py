"""UMKL-G's loss and gradient on a torch device, which keeps the sample if it has room."""

from collections.abc import Sequence

import numpy as np
import torch

from graphgram.kernels.tensors import pieces, shrinking
from graphgram.learn.weights.umklg_loss import FLOOR
from graphgram.support.arrays import Floats


class Objective:
    """As `umklg_loss.loss_and_gradient`, in float64."""

    def __init__(self, kernels: Sequence[Floats], power: int, device: str) -> None:
        self._kernels, self._power, self._device = kernels, power, device
        self._held: torch.Tensor | None = None
        self._fewest_pieces = 1

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        totals = shrinking(lambda count: self._totals(weights, count), self._release) / len(
            self._kernels[0]
        )
        return float(totals[0]), totals[1:]

    def _release(self) -> None:
        self._held = None

    def _totals(self, weights: Floats, count: int) -> Floats:
        self._fewest_pieces = count = max(count, self._fewest_pieces)
        size, on_device = len(self._kernels[0]), torch.tensor(weights, device=self._device)
        if count == 1 and self._held is None:
            self._held = self._strip(slice(0, size))
        strips = map(self._strip, pieces(size, count)) if self._held is None else [self._held]
        return (
            torch.stack([self._of_strip(strip, on_device) for strip in strips])
            .sum(dim=0)
            .cpu()
            .numpy()
        )

    def _strip(self, rows: slice) -> torch.Tensor:
        return (
            torch.from_numpy(np.stack([kernel[rows] for kernel in self._kernels]))
            .to(self._device)
            .double()
        )

    def _of_strip(self, stack: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        flat, power = stack.flatten(1), self._power
        combined = (weights @ flat).reshape(stack.shape[1:])
        live, combined = combined >= FLOOR, combined.clamp(min=FLOOR)
        logs, powers = combined.log(), combined ** (power - 1)
        s, t, a = (
            terms.sum(dim=1, keepdim=True)
            for terms in (combined, combined * powers, combined * logs)
        )
        slopes = ((1 - power) * (logs + 1 - a / s) - 1) / s + power * powers / t
        loss = ((1 - power) * a / s - s.log() + t.log()).sum()
        return torch.cat([loss[None], flat @ (slopes * live).ravel()])
