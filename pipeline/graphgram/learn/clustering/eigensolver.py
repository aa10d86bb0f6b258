"""The leading eigenpairs of a symmetric operator whose every product is a pass over stored tiles.

Passes cost far more than arithmetic, so this is block Lanczos with wide blocks, full
reorthogonalisation and thick restarts. LOBPCG forgets its basis, and ARPACK has one vector a pass.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Floats

MOST_PASSES = 200
_SPARE_VECTORS = 14
_BLOCKS_HELD = 8


class Eigenpairs(NamedTuple):
    values: Floats  # Descending.
    vectors: Floats
    passes: int
    converged: bool


def leading_eigenpairs(
    multiply: Callable[[Floats], Floats],
    guess: Floats,
    count: int,
    tolerances: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> Eigenpairs:
    """Iterate from `guess`, one vector, until each residual is within `tolerances(values)`."""
    size = len(guess)
    width = min(size, count + _SPARE_VECTORS)
    basis, images = np.empty((size, 0)), np.empty((size, 0))
    block = _orthonormal(np.column_stack([guess, rng.standard_normal((size, width - 1))]), basis)
    passes = 0
    while True:
        basis, images = np.hstack([basis, block]), np.hstack([images, multiply(block)])
        passes += 1
        values, rotation = np.linalg.eigh(basis.T @ images)
        values, rotation = values[::-1][:width], rotation[:, ::-1]
        vectors = basis @ rotation[:, :width]
        residuals = images @ rotation[:, :width] - vectors * values

        converged = bool(
            np.all(np.linalg.norm(residuals[:, :count], axis=0) <= tolerances(values[:count]))
        )
        block = _orthonormal(residuals, basis)
        if converged or passes == MOST_PASSES or not block.size:
            return Eigenpairs(values[:count], vectors[:, :count], passes, converged)
        if basis.shape[1] >= _BLOCKS_HELD * width:
            kept = rotation[:, : _BLOCKS_HELD * width // 2]
            basis, images = basis @ kept, images @ kept


def _orthonormal(vectors: Floats, basis: Floats) -> Floats:
    """An orthonormal basis of what `vectors` add to `basis`."""
    norms = np.linalg.norm(vectors, axis=0)
    vectors = vectors[:, norms > 1e-13] / norms[norms > 1e-13]
    for least in (
        1e-12,
        0.25,
    ):  # The second round removes the rounding errors that the first magnifies.
        vectors = vectors - basis @ (basis.T @ vectors)
        squares, directions = np.linalg.eigh(vectors.T @ vectors)
        vectors = vectors @ (directions[:, squares > least] / np.sqrt(squares[squares > least]))
    return vectors
