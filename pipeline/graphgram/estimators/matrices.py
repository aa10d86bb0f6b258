"""Checking a user's arrays and stacks of arrays."""

from collections.abc import Iterable, Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.matrix import Dense
from graphgram.support.arrays import Floats, spans

_BLOCK_SIDE = 128
_ASYMMETRY = 1e-4


def as_similarities(given: Any, what: str) -> Floats:
    """Return a finite matrix of float32 or float64. Errors call it `what`."""
    try:
        values = np.asarray(given.toarray() if issparse(given) else given)
        if values.dtype != np.float32:
            values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(
            f"{what} is no matrix of numbers. If these are graphs, apply a kernel to them first."
        ) from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"{what} has shape {values.shape}, but should be a matrix.")
    if not np.isfinite([values.min(), values.max()]).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{what} holds {values[row, column]} at [{row}, {column}]. Every entry must be finite."
        )
    return values


def as_kernel_matrix(given: Any, what: str) -> Dense:
    """Return a finite, symmetric matrix of two or more graphs. Errors call it `what`."""
    values = as_similarities(given, what)
    if values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(
            f"{what} has shape {values.shape}, but should be N x N for two or more graphs."
        )
    if not is_symmetric(values):
        raise InputError(f"{what} is not symmetric. If that is expected, pass (K + K.T) / 2.")
    return Dense(values)


def is_symmetric(values: Floats) -> bool:
    """Return whether a matrix is square and, but for rounding, equal to its transpose."""
    if values.shape[0] != values.shape[1]:
        return False
    tolerance = _ASYMMETRY * max(values.max(), -values.min())
    # Small blocks are transposed within the cache, and no second matrix of this size is made.
    return all(
        np.abs(values[rows, columns] - values[columns, rows].T).max() <= tolerance
        for rows, columns in combinations_with_replacement(spans(len(values), _BLOCK_SIDE), 2)
    )


def as_named_stack(stack: Any) -> dict[str, Any]:
    """Return a stack's entries by name. Those of a sequence are named by their positions."""
    if not isinstance(stack, Iterable):
        raise InputError(
            f"A stack is a sequence or mapping of matrices, but this is {stack!r:.80}."
        )
    entries = stack.items() if isinstance(stack, Mapping) else enumerate(stack)
    return {str(name): values for name, values in entries}


def common_shape(matrices: Iterable[Any]) -> tuple[int, int]:
    shapes = {matrix.shape for matrix in matrices}
    if len(shapes) != 1:
        raise InputError(
            f"A stack is one or more matrices of one size, but this has shapes {sorted(shapes)}."
        )
    return shapes.pop()
