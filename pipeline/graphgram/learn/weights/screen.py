"""Finding, without labels, the kernels that have no structure to offer.

UMKL-G favours flat kernels, and calibration makes noise flat, so noise would take the weight.
"""

from collections.abc import Mapping

import numpy as np

from graphgram.matrix.views import squared_distances
from graphgram.support.arrays import Floats

CONSTANT = "is constant, wholly flat: it tells no two of the sampled graphs apart"
EQUIDISTANT = "is flat: it puts all graphs equally far apart"
NOISE = "looks like noise: it has no leading pattern, and agrees with no other kernel"

SCREEN_SAMPLE = 512
_FEWEST_GRAPHS = 32  # With fewer, agreement cannot be told from chance.
_ROUNDING = 2.5e-7
_LEAST_SPREAD = 1e-3
_LEADING_SHARE = 0.3
_STANDARD_ERRORS = 6


def distance_scale(sample: Floats) -> float | None:
    """Return the median squared distance between graphs that differ, or None if none do."""
    diagonal = sample.diagonal()
    distances = squared_distances(sample, diagonal, diagonal)[np.tri(len(sample), dtype=bool)]
    positive = distances[distances > _ROUNDING * np.abs(diagonal).max()]
    return float(np.median(positive)) if positive.size else None


def values_of(sample: Floats) -> dict[str, float]:
    """Return statistics of a kernel's values between different graphs, and its mean diagonal."""
    between = sample[np.tri(len(sample), k=-1, dtype=bool)] if len(sample) > 1 else sample
    return {
        "least": float(between.min()),
        "greatest": float(between.max()),
        "diagonal": float(sample.diagonal().mean(dtype=np.float64)),
        "mean": float(between.mean(dtype=np.float64)),
        "deviation": float(between.std(dtype=np.float64)),
        "graphs": len(sample),
    }


def structureless(calibrated: Mapping[str, Floats]) -> dict[str, str]:
    """Return the faults of those calibrated kernels that are flat or noise, by name."""
    size = min((len(sample) for sample in calibrated.values()), default=0)
    if size < _FEWEST_GRAPHS:
        return {}
    faults = {}
    patterns = {}
    for name, sample in calibrated.items():
        if sample[np.triu_indices(size, 1)].std() < _LEAST_SPREAD:
            faults[name] = EQUIDISTANT
        else:
            patterns[name] = pattern_of(sample)

    if len(patterns) < 2:  # A lone kernel has no other to agree with.
        return faults

    flattened = np.array([pattern.ravel() for pattern in patterns.values()])
    agreement = flattened @ flattened.T - np.eye(len(patterns))
    # This is the correlation's standard error for independent kernels (Szekely and Rizzo 2013).
    standard_error = np.sqrt(2 / (size * (size - 3)))
    for (name, pattern), correlations in zip(patterns.items(), agreement, strict=True):
        agrees_with_none = pattern.any() and correlations.max() < _STANDARD_ERRORS * standard_error
        if agrees_with_none and np.linalg.eigvalsh(pattern)[-1] ** 2 < _LEADING_SHARE:
            faults[name] = NOISE
    return faults


def pattern_of(sample: Floats) -> Floats:
    """Return the off-diagonal entries less their row and column effects, scaled to unit norm.

    The result is zero if those effects explain everything.
    """
    size = len(sample)
    pattern = sample.astype(np.float64)
    np.fill_diagonal(pattern, 0)
    effects = pattern.sum(axis=1) / (size - 2) - pattern.sum() / (2 * (size - 1) * (size - 2))
    pattern -= effects[:, None] + effects
    np.fill_diagonal(pattern, 0)
    if pattern.std() > _ROUNDING:
        return pattern / np.linalg.norm(pattern)
    return np.zeros_like(pattern)
