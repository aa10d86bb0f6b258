"""The leading eigenpairs of a symmetric operator whose every product is a pass over stored tiles.

Passes cost far more than arithmetic, so this is block Lanczos with wide blocks, full
reorthogonalisation and thick restarts. LOBPCG forgets its basis, and ARPACK has one vector a pass.
A sparse operator is filtered first, and a small matrix is left to LAPACK.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, eigh

from graphgram.support.arrays import Floats

MOST_PASSES = 200
_SPARE_VECTORS = 14
_BLOCKS_HELD = 8
_FILTER_DEGREE = 7
_FILTER_CUTOFF = 0.5  # A neighbour graph's leading eigenvalues are usually well above this.


class Eigenpairs(NamedTuple):
    values: Floats  # The largest comes first.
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
    basis = np.empty((size, 0))
    images = np.empty((size, 0))  # The operator times the basis.
    start = np.column_stack([guess, rng.standard_normal((size, width - 1))])
    block = _new_directions(start, basis)
    passes = 0
    while True:
        images = np.hstack([images, multiply(block)])
        basis = np.hstack([basis, block])
        passes += 1

        values, rotation = np.linalg.eigh(basis.T @ images)
        values = values[::-1][:width]
        rotation = rotation[:, ::-1]
        vectors = basis @ rotation[:, :width]
        residuals = images @ rotation[:, :width] - vectors * values
        errors = np.linalg.norm(residuals[:, :count], axis=0)
        converged = bool(np.all(errors <= tolerances(values[:count])))

        block = _new_directions(residuals, basis)
        if converged or passes == MOST_PASSES or not block.size:
            return Eigenpairs(values[:count], vectors[:, :count], passes, converged)
        if basis.shape[1] >= _BLOCKS_HELD * width:  # Restart with the better half of the basis.
            kept = rotation[:, : _BLOCKS_HELD * width // 2]
            basis = basis @ kept
            images = images @ kept


def filtered_eigenpairs(
    multiply: Callable[[Floats], Floats],
    guess: Floats,
    count: int,
    tolerance: float,
    rng: np.random.Generator,
) -> Eigenpairs:
    """Return the leading eigenpairs of a cheap operator whose eigenvalues lie in [-1, 1].

    Here the arithmetic is what costs, so each pass applies a Chebyshev polynomial of the operator.
    That has the same eigenvectors, and spreads the eigenvalues above a cutoff far apart. If any
    that is wanted lies below the cutoff, the work is done again without the polynomial.
    """

    def stretched(block: Floats) -> Floats:  # It maps the eigenvalues up to the cutoff to [-1, 1].
        return (2 * multiply(block) + (1 - _FILTER_CUTOFF) * block) / (1 + _FILTER_CUTOFF)

    def polynomial(block: Floats) -> Floats:
        previous, current = block, stretched(block)
        for _ in range(_FILTER_DEGREE - 1):
            previous, current = current, 2 * stretched(current) - previous
        return current

    def tolerances(values: Floats) -> Floats:
        return np.where(values > 1, tolerance / 2 * values, np.inf)

    found = leading_eigenpairs(polynomial, guess, count, tolerances, rng)
    images = multiply(found.vectors)
    values = np.vecdot(images.T, found.vectors.T)
    errors = np.linalg.norm(images - found.vectors * values, axis=0)
    if values.min() > _FILTER_CUTOFF and errors.max() <= tolerance:
        order = np.argsort(-values, kind="stable")  # Rounding may have swapped equal ones.
        return found._replace(values=values[order], vectors=found.vectors[:, order])
    return leading_eigenpairs(multiply, guess, count, lambda _: np.full(count, tolerance), rng)


def dense_eigenpairs(matrix: Floats, count: int, driver: str = "evr") -> tuple[Floats, Floats]:
    """Return the `count` largest eigenvalues of a matrix, from the largest down, and their vectors.

    Asking LAPACK for a few is quicker. But if they are among many equal ones, as a star's or a
    clique's are, it may fail or silently return too few.
    """
    size = len(matrix)
    with suppress(LinAlgError):
        values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1), driver=driver)
        if len(values) == count:
            return values[::-1], vectors[:, ::-1]
    values, vectors = eigh(matrix, driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _new_directions(vectors: Floats, basis: Floats) -> Floats:
    """Return an orthonormal basis of what `vectors` add to `basis`."""
    norms = np.linalg.norm(vectors, axis=0)
    nonzero = norms > 1e-13
    vectors = vectors[:, nonzero] / norms[nonzero]
    # The second round removes the rounding errors that the first magnifies.
    for least_square in (1e-12, 0.25):
        vectors = vectors - basis @ (basis.T @ vectors)
        squares, directions = np.linalg.eigh(vectors.T @ vectors)
        kept = squares > least_square
        vectors = vectors @ (directions[:, kept] / np.sqrt(squares[kept]))
    return vectors
