"""Finding the graphs' similarities to themselves, which calibration needs.

A Gram matrix has them on its diagonal. A test x train block does not, and it can be square and
symmetric all the same, as one that is all zeros is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.estimators.matrices import is_symmetric
from graphgram.support.arrays import Floats

_ROUNDING = 1e-5  # Relative to the value.


def infer_diagonals(
    blocks: Mapping[str, Floats], fitted_diagonals: Mapping[str, Floats]
) -> dict[str, Floats]:
    """Return, for each kernel in `fitted_diagonals`, the diagonal of both rows and columns.

    A diagonal with one entry holds for every graph. An `InputError` is raised where the blocks
    do not show which graphs they are between.
    """
    # All the blocks are between the same graphs, so any of them can rule out a Gram matrix.
    symmetric = all(is_symmetric(block) for block in blocks.values())
    constant = all(np.ptp(block) == 0 for block in blocks.values())
    return {
        name: _infer_diagonal(name, blocks[name], fitted, symmetric, constant)
        for name, fitted in fitted_diagonals.items()
    }


def as_diagonal(given: Any, count: int, what: str) -> Floats:
    """Return a user's diagonal for `count` graphs, given as a value for each or one for all."""
    try:
        diagonal = np.broadcast_to(np.asarray(given, float), count)
    except (TypeError, ValueError):
        raise InputError(
            f"{what} should be one number, or one for each of the {count:,} graphs."
        ) from None
    if not np.isfinite(diagonal).all():
        raise InputError(f"{what} holds a NaN or an infinity. Every entry must be finite.")
    return diagonal


def _infer_diagonal(
    name: str, block: Floats, fitted: Floats, symmetric: bool, constant: bool
) -> Floats:
    is_normalised = _all_close(fitted, fitted[0])
    if not symmetric:
        if is_normalised:
            return fitted[:1]
        raise InputError(
            f"Kernel '{name}' has an uneven diagonal, so only its symmetric matrices can be "
            "calibrated. Normalise it, or transform the matrix of all the graphs together and "
            "slice the result."
        )

    own = block.diagonal()
    if _includes(own, fitted):
        return own  # The Gram matrix of the fitted graphs, perhaps together with others.
    if is_normalised and _mostly_equals(own, fitted[0]):
        return own

    # A block as wide as the training set may be test x train, and a constant one, such as any
    # of 1 x 1, is symmetric whichever graphs it is between.
    may_be_test_by_train = constant or len(block) == len(fitted)
    if is_normalised and may_be_test_by_train and block.max() <= fitted[0] * (1 + _ROUNDING):
        return fitted[:1]
    if not (is_normalised or may_be_test_by_train):
        return own
    if not constant and _suggests_gram_matrix(own, fitted):
        return own
    raise InputError(
        f"Kernel '{name}': this symmetric block could be a Gram matrix or lie between two sets of "
        "graphs, and its diagonal is not that of the fitted graphs. Give each graph's similarity "
        "to itself as row_diagonals and column_diagonals, or transform the matrix of all the "
        "graphs together and slice the result."
    )


def _mostly_equals(own: Floats, value: float) -> bool:
    """Return whether a diagonal has `value` but for a few zeros, of graphs with no features."""
    nonzero = own[own != 0]
    return 2 * len(nonzero) > len(own) and _all_close(nonzero, value)


def _suggests_gram_matrix(own: Floats, fitted: Floats) -> bool:
    """Return whether a symmetric block with this diagonal is of other graphs with themselves.

    A block between two sets of graphs is hardly ever symmetric, unless it is almost empty or each
    row's graph is a scaled copy of the fitted one in its place.
    """
    if 2 * np.count_nonzero(own) <= len(own):
        return False
    if len(own) != len(fitted):
        return True
    return not _all_close(own * fitted.max(), fitted * own.max())


def _all_close(values: Floats, targets: Floats | float) -> bool:
    return np.allclose(values, targets, rtol=_ROUNDING, atol=0)


def _includes(values: Floats, wanted: Floats) -> bool:
    """Return whether each entry of `wanted` has its own match in `values`, in any order."""
    values = np.sort(values)
    wanted = np.sort(wanted)
    first_match = np.searchsorted(values, wanted - _ROUNDING * np.abs(wanted))
    # No value can match twice, so each match must come after the one before.
    steps = np.arange(len(wanted))
    matches = np.maximum.accumulate(first_match - steps) + steps
    return matches[-1] < len(values) and _all_close(values[matches], wanted)
