"""A user's array as a kernel matrix."""

from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.matrix import Dense

_ASYMMETRY = 1e-4


def as_kernel_matrix(given: Any, what: str) -> Dense:
    values = np.asarray(given)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(f"{what} has shape {values.shape}, but should be N x N for two or more graphs.")
    if values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    matrix = Dense(values)
    if not np.isfinite(largest := max(values.max(), -values.min())):
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"{what} holds {values[row, column]} at [{row}, {column}]. Every entry must be finite.")
    if any(np.abs(values[rows] - values[:, rows].T).max() > _ASYMMETRY * largest for rows in matrix.strips()):
        raise InputError(f"{what} is not symmetric. If that is expected, pass (K + K.T) / 2.")
    return matrix
