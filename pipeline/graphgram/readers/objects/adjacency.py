"""Adjacency matrices, dense or sparse."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from graphgram.errors import GraphgramWarning, InputError
from graphgram.graphs import Graphs
from graphgram.readers.objects.common import pack_each, positional_id, to_numpy


def from_matrices(items: Sequence[Any]) -> Graphs:
    ids = [positional_id(position) for position in range(len(items))]
    matrices = [_as_matrix(item, name) for item, name in zip(items, ids, strict=True)]
    for name, matrix in zip(ids, matrices, strict=True):
        if (matrix.data != 1).any():
            message = (
                f"Graph '{name}' has weighted edges. "
                "Weights are not used: every entry other than 0 is an edge."
            )
            warnings.warn(message, GraphgramWarning, stacklevel=2)
            break
    node_counts = [matrix.shape[0] for matrix in matrices]
    edges = [np.column_stack(matrix.coords) for matrix in matrices]
    return pack_each(ids, node_counts, edges)


def _as_matrix(item: Any, name: str) -> coo_array:
    try:
        matrix = coo_array(item if issparse(item) else to_numpy(item).astype(float), copy=True)
    except (TypeError, ValueError):
        raise InputError(
            f"Graph '{name}' is a {type(item).__name__} that holds no adjacency matrix. "
            "Give square arrays of numbers, networkx graphs or PyG Data objects."
        ) from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix.data).all():
        raise InputError(
            f"Graph '{name}' has shape {matrix.shape}. "
            "An adjacency matrix must be square and finite."
        )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
