"""Nystrom's approximation K = C W^+ C^T, where C compares each graph with some landmarks, and W only those."""

from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Floats

LARGE_ERROR, _SLIGHT_ERROR = 0.05, 0.01
_LARGE_NEGATIVE_SHARE = 0.002
_ROUNDING = 1e-7


class Projection(NamedTuple):
    matrix: Floats  # C times this is the factor, with its weightiest columns first.
    negative: float  # The share of W, by Frobenius norm, that no factor can give.


def project(among_landmarks: Floats) -> Projection:
    values, vectors = (
        part[..., ::-1] for part in np.linalg.eigh(among_landmarks.astype(np.float64))
    )
    if values[0] <= 0:
        return Projection(np.zeros((len(values), 1), np.float32), float(values[-1] < 0))
    # Positive eigenvalues as small as the negative ones are as much an artefact, and dividing by them magnifies it.
    kept = values >= min(values[0], max(_ROUNDING * values[0], -values[-1]))
    matrix = vectors[:, kept] / np.sqrt(values[kept])
    matrix *= np.sign(matrix[np.abs(matrix).argmax(axis=0), np.arange(matrix.shape[1])])
    negative = np.linalg.norm(np.minimum(values, 0)) / np.linalg.norm(values)
    return Projection(np.ascontiguousarray(matrix, np.float32), float(negative))


def relative_error(exact: Floats, factor: Floats, size: int) -> float:
    """In Frobenius norm over a matrix of `size` graphs, estimated from the block of a sample of them."""
    # The diagonal, where the error is largest, is a greater share of the sample than of the whole.
    weights = np.full(exact.shape, (size - 1) / max(1, len(exact) - 1))
    np.fill_diagonal(weights, 1)
    errors = exact - factor.astype(np.float64) @ factor.T
    norm = np.sum(weights * np.square(exact, dtype=np.float64))
    return float(np.sqrt(np.sum(weights * errors**2) / norm)) if norm else 0.0


def warnings_of(error: float, negative: float, error_since_fit: float | None) -> list[str]:
    found = []
    if negative > _LARGE_NEGATIVE_SHARE and error > _SLIGHT_ERROR:
        found.append(
            f"The low-rank approximation has an error of {error:.1%} that more landmarks will hardly lower: the "
            f"combined kernel is not semidefinite, with {negative:.1%} of its norm in negative eigenvalues. "
            "Use semidefinite kernels, as mmd is with 'reduce: mean', or exact matrices."
        )
    elif error > LARGE_ERROR:
        found.append(
            f"The low-rank approximation has a large error, {error:.1%} on held-out entries. "
            "Raise gram.landmarks, or use broader kernels."
        )
    if error_since_fit is not None and error_since_fit > max(LARGE_ERROR, 2 * error):
        found.append(
            f"The low-rank error is {error_since_fit:.1%} among the appended graphs, against {error:.1%} among the "
            "others, so the landmarks do not cover them. Choose new ones with 'graphgram append --refit'."
        )
    return found
