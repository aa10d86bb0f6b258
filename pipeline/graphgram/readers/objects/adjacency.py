"""Adjacency matrices, dense or sparse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.readers.objects.common import pack_each, to_numpy
from graphgram.support.edges import are_equal_but_for_rounding


def from_matrices(
    items: Sequence[Any], ids: Sequence[str], has_weights: bool, directed: bool | None
) -> Graphs:
    """A matrix that is not symmetric is directed, unless `directed` says otherwise."""
    matrices = [_as_matrix(item, name) for item, name in zip(items, ids, strict=True)]
    edges, weights, arcs = [], [], []
    for matrix in matrices:
        rows, columns = matrix.coords
        mirrored = matrix.tocsr()[columns, rows] if matrix.nnz else matrix.data
        is_symmetric = are_equal_but_for_rounding(matrix.data, mirrored)
        kept = rows < columns if is_symmetric else rows != columns
        edges.append(np.column_stack([rows[kept], columns[kept]]))
        weights.append(matrix.data[kept])
        arcs.append(np.full(kept.sum(), not is_symmetric and directed is not False))
    return pack_each(
        ids,
        [matrix.shape[0] for matrix in matrices],
        edges,
        edge_weights=np.concatenate(weights) if has_weights else None,
        directed=np.concatenate(arcs),
    )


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
    return matrix.astype(float)
