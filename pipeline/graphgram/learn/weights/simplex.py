"""Minimising over weights that are non-negative and sum to one."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from graphgram.support.arrays import Floats
from graphgram.support.progress import track

Objective = Callable[[Floats], tuple[float, Floats]]

_RATE, _WEIGHT_DECAY, _BETA_1, _BETA_2, _EPSILON = 1e-3, 1e-4, 0.9, 0.999, 1e-8
_TOLERANCE, _QUADRATIC_STEPS = 1e-12, 1000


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
            direction = (
                mean / (1 - _BETA_1**step) / (np.sqrt(variance / (1 - _BETA_2**step)) + _EPSILON)
            )
            weights = project(weights - _RATE * direction)
            loss, gradient = objective(weights)
            curve.append(loss)
            advance(1)
    return weights, curve


def minimise(objective: Objective, weights: Floats, steps: int) -> tuple[Floats, list[float]]:
    """Sequential quadratic programming, to a local minimum or for `steps`. Returns what `projected_adam` does."""
    from scipy.optimize import minimize

    evaluate = lru_cache(maxsize=2)(lambda point: objective(np.array(point)))
    loss, gradient = evaluate(tuple(weights))
    # The solver's tolerance is absolute, and its first step as long as the gradient.
    scale, curve = np.ptp(gradient), [loss]
    if not steps or not scale:
        return weights, curve
    found = minimize(
        lambda point: tuple(part / scale for part in evaluate(tuple(point))),
        weights,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(weights),
        constraints={"type": "eq", "fun": lambda point: point.sum() - 1, "jac": np.ones_like},
        options={"maxiter": steps, "ftol": _TOLERANCE},
        callback=lambda point: curve.append(evaluate(tuple(point))[0]),
    )
    kept = np.where(found.x > _TOLERANCE, found.x, 0)
    weights = kept / kept.sum()
    return weights, [*(curve[:-1] or curve), evaluate(tuple(weights))[0]]


def minimise_quadratic(form: Floats, linear: Floats, start: Floats) -> tuple[Floats, list[float]]:
    """Of w' form w + linear' w."""
    return minimise(
        lambda w: (float(w @ form @ w + linear @ w), (form + form.T) @ w + linear),
        start,
        _QUADRATIC_STEPS,
    )
