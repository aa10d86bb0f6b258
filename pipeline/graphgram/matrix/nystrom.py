"""Nystrom's approximation, K = C W^+ C^T.

C compares each graph with some landmarks, and W compares the landmarks with each other.
"""

from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Floats, with_fixed_signs

LARGE_ERROR = 0.05
_SLIGHT_ERROR = 0.01
_LARGE_NEGATIVE_SHARE = 0.002
_ROUNDING = 1e-7


class Projection(NamedTuple):
    matrix: Floats  # C times this is the factor, with its weightiest columns first.
    negative: float  # The share of W, by Frobenius norm, that no factor can give.


def landmark_projection(among_landmarks: Floats) -> Projection:
    """Return the projection from similarities to the landmarks onto the factor, given W."""
    values, vectors = np.linalg.eigh(among_landmarks.astype(np.float64))
    values = values[::-1]
    vectors = vectors[:, ::-1]
    largest, smallest = values[0], values[-1]
    if largest <= 0:
        return Projection(np.zeros((len(values), 1), np.float32), float(smallest < 0))
    # Positive eigenvalues as small as the negative ones are just as much an artefact, and
    # dividing by them would magnify it.
    noise_level = max(_ROUNDING * largest, -smallest)
    kept = values >= min(largest, noise_level)
    matrix = with_fixed_signs(vectors[:, kept] / np.sqrt(values[kept]))
    negative = np.linalg.norm(np.minimum(values, 0)) / np.linalg.norm(values)
    return Projection(np.ascontiguousarray(matrix, np.float32), float(negative))


def relative_error(exact: Floats, factor: Floats, size: int) -> float:
    """Estimate the relative error, in Frobenius norm, over a matrix of `size` graphs.

    `exact` is the Gram matrix of a sample of the graphs, and `factor` holds their rows.
    """
    # The diagonal, where the error is largest, is a greater share of the sample than of the whole.
    weights = np.full(exact.shape, (size - 1) / max(1, len(exact) - 1))
    np.fill_diagonal(weights, 1)
    errors = exact - factor.astype(np.float64) @ factor.T
    squared_norm = np.sum(weights * np.square(exact, dtype=np.float64))
    if not squared_norm:
        return 0.0
    return float(np.sqrt(np.sum(weights * errors**2) / squared_norm))


def warnings_of(
    error: float, negative: float, error_since_fit: float | None, is_clustered: bool
) -> list[str]:
    """Return a warning, with its remedy, for each way in which the approximation is poor.

    Unless the factor `is_clustered`, it only guides the search, whose recall is measured apart.
    """
    warnings = []
    if negative > _LARGE_NEGATIVE_SHARE and error > _SLIGHT_ERROR:
        warnings.append(
            f"The low-rank approximation has an error of {error:.1%} that more landmarks will "
            f"hardly lower: the combined kernel is not semidefinite, with {negative:.1%} of its "
            "norm in negative eigenvalues. Use semidefinite kernels, as mmd is with "
            "'reduce: mean', or set gram.mode to exact."
        )
    elif error > LARGE_ERROR and is_clustered:
        warnings.append(
            f"The low-rank approximation has a large error, {error:.1%} on held-out entries. "
            "Raise gram.landmarks, or use broader kernels."
        )
    if error_since_fit is not None and error_since_fit > max(LARGE_ERROR, 2 * error):
        warnings.append(
            f"The low-rank error is {error_since_fit:.1%} among the appended graphs, against "
            f"{error:.1%} among the others, so the landmarks do not cover them. Choose new ones "
            "with 'graphgram append --refit'."
        )
    return warnings
