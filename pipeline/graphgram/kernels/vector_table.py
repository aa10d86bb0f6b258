"""Features that are one vector for each graph."""

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Floats, from_lists, to_lists


def to_vector_table(vectors: Floats) -> pa.Table:
    offsets = np.arange(len(vectors) + 1) * vectors.shape[1]
    return pa.table({"vector": to_lists(offsets, vectors.ravel())})


def vectors_of(table: pa.Table) -> Floats:
    return from_lists(table["vector"])[1].reshape(len(table), -1)


def dot_products(a: pa.Table, b: pa.Table) -> Floats:
    left = vectors_of(a)
    # NumPy computes only half of an array's product with itself, which keeps it symmetric.
    return left @ (left if a is b else vectors_of(b)).T


def gaussians(a: pa.Table, b: pa.Table, gamma: float) -> Floats:
    """Return exp(-gamma |x - y|^2) as one member's block. The vectors should be centred."""
    squares = np.square(vectors_of(a)).sum(axis=1)[:, None] + np.square(vectors_of(b)).sum(axis=1)
    distances = squares - 2 * dot_products(a, b)
    distances[distances < 1e-14 * squares] = 0  # Anything so small is rounding error.
    return np.exp(-gamma * distances).astype(np.float32)[None]
