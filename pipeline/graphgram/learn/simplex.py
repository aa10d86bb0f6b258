"""Minimising over weights that are non-negative and sum to one."""

from collections.abc import Callable

import numpy as np

from graphgram.arrays import Floats
from graphgram.progress import track

Objective = Callable[[Floats], tuple[float, Floats]]

_RATE, _WEIGHT_DECAY, _BETA_1, _BETA_2, _EPSILON = 1e-3, 1e-4, 0.9, 0.999, 1e-8


def project(point: Floats) -> Floats:
    """The nearest point of the simplex."""
    shifts = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts.max(), 0)


def projected_adam(objective: Objective, weights: Floats, steps: int) -> tuple[Floats, list[float]]:
    """UMKL-G's published optimiser. Returns the weights, and the loss at the start and after each step.

    It stops at `steps` on purpose: the loss's true minimiser is merely the flattest kernel.
    """
    mean, variance = np.zeros_like(weights), np.zeros_like(weights)
    loss, gradient = objective(weights)
    curve = [loss]
    with track("combine: steps", steps) as advance:
        for step in range(1, steps + 1):
            gradient = gradient + _WEIGHT_DECAY * weights
            mean = _BETA_1 * mean + (1 - _BETA_1) * gradient
            variance = _BETA_2 * variance + (1 - _BETA_2) * gradient**2
            direction = mean / (1 - _BETA_1**step) / (np.sqrt(variance / (1 - _BETA_2**step)) + _EPSILON)
            weights = project(weights - _RATE * direction)
            loss, gradient = objective(weights)
            curve.append(loss)
            advance(1)
    return weights, curve
