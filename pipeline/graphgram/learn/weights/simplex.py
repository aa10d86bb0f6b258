"""Minimising over weights that are non-negative and sum to one."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from graphgram.support.arrays import Floats
from graphgram.support.progress import track

Objective = Callable[[Floats], tuple[float, Floats]]
"""An objective takes weights, and returns the loss and its gradient."""

# These are the settings of Adam in UMKL-G's published optimiser.
_LEARNING_RATE = 1e-3
_WEIGHT_DECAY = 1e-4
_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-8

_TOLERANCE = 1e-12
_QUADRATIC_STEPS = 1000


def project_onto_simplex(point: Floats) -> Floats:
    """Return the nearest point whose entries are non-negative and sum to one."""
    shifts = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts.max(), 0)


def projected_adam(objective: Objective, weights: Floats, steps: int) -> tuple[Floats, list[float]]:
    """Run UMKL-G's published optimiser.

    Return the weights, and the loss at the start and after each step. It stops at `steps` on
    purpose: the loss's true minimiser is merely the flattest kernel.
    """
    mean = np.zeros_like(weights)
    variance = np.zeros_like(weights)
    loss, gradient = objective(weights)
    curve = [loss]
    with track("combine: steps", steps) as advance:
        for step in range(1, steps + 1):
            gradient = gradient + _WEIGHT_DECAY * weights
            mean = _BETA_1 * mean + (1 - _BETA_1) * gradient
            variance = _BETA_2 * variance + (1 - _BETA_2) * gradient**2
            unbiased_mean = mean / (1 - _BETA_1**step)
            unbiased_variance = variance / (1 - _BETA_2**step)
            direction = unbiased_mean / (np.sqrt(unbiased_variance) + _EPSILON)
            weights = project_onto_simplex(weights - _LEARNING_RATE * direction)
            loss, gradient = objective(weights)
            curve.append(loss)
            advance(1)
    return weights, curve


def minimise(objective: Objective, weights: Floats, steps: int) -> tuple[Floats, list[float]]:
    """Run sequential quadratic programming, to a local minimum or for `steps`.

    Return the weights, and the loss at the start and after each step.
    """
    from scipy.optimize import minimize

    @lru_cache(maxsize=2)  # The solver and the curve ask for the same points.
    def evaluate(*point: float) -> tuple[float, Floats]:
        return objective(np.array(point))

    first_loss, first_gradient = evaluate(*weights)
    # The solver's tolerance is absolute, and its first step is as long as the gradient, so the
    # objective is scaled.
    scale = float(np.ptp(first_gradient))
    if not steps or not scale:
        return weights, [first_loss]

    def scaled_objective(point: Floats) -> tuple[float, Floats]:
        loss, gradient = evaluate(*point)
        return loss / scale, gradient / scale

    step_losses = []
    solution = minimize(
        scaled_objective,
        weights,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(weights),
        constraints={"type": "eq", "fun": lambda point: point.sum() - 1, "jac": np.ones_like},
        options={"maxiter": steps, "ftol": _TOLERANCE},
        callback=lambda point: step_losses.append(evaluate(*point)[0]),
    )
    # Tiny weights become zero, and the loss of the result replaces that of the last step.
    kept = np.where(solution.x > _TOLERANCE, solution.x, 0)
    weights = kept / kept.sum()
    last_loss, _ = evaluate(*weights)
    return weights, [first_loss, *step_losses[:-1], last_loss]


def minimise_quadratic(form: Floats, linear: Floats, start: Floats) -> tuple[Floats, list[float]]:
    """Minimise w' form w + linear' w, and return what `minimise` does."""

    def objective(weights: Floats) -> tuple[float, Floats]:
        loss = float(weights @ form @ weights + linear @ weights)
        return loss, (form + form.T) @ weights + linear

    return minimise(objective, start, _QUADRATIC_STEPS)
