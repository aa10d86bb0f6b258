"""A user's array as a kernel matrix."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.matrix import Dense
from graphgram.support.arrays import Floats

_ASYMMETRY = 1e-4


def as_similarities(given: Any, what: str) -> Floats:
    """A finite, two-dimensional array of float32 or float64."""
    try:
        values = np.asarray(given.toarray() if issparse(given) else given)
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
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
    values = as_similarities(given, what)
    if values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(
            f"{what} has shape {values.shape}, but should be N x N for two or more graphs."
        )
    matrix, tolerance = Dense(values), _ASYMMETRY * max(values.max(), -values.min())
    if any(np.abs(values[rows] - values[:, rows].T).max() > tolerance for rows in matrix.strips()):
        raise InputError(f"{what} is not symmetric. If that is expected, pass (K + K.T) / 2.")
    return matrix
