"""PyTorch Geometric `Data` objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgram.arrays import Array, Ints
from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.hashing import label_code
from graphgram.readers.objects.common import pack_each, positional_id


def from_pyg(
    items: Sequence[Any], node_labels: str | None, node_attributes: str | None, edge_labels: str | None
) -> Graphs:
    """Unless told otherwise, `x` and `edge_attr` are labels if they hold integers or one-hot rows."""
    ids = [str(data["id"]) if "id" in data else positional_id(position) for position, data in enumerate(items)]
    counts = [data.num_nodes or 0 for data in items]
    edges = [_edges(data, name, count) for data, name, count in zip(items, ids, counts, strict=True)]

    def column(key: str | None, sizes: Sequence[int], required: bool = True) -> Array | None:
        wanted = key and (required or any(key in data for data in items))
        return _column(items, ids, key, sizes) if key and wanted else None

    labels, attributes = column(node_labels, counts), column(node_attributes, counts)
    if not node_labels and not node_attributes and (x := column("x", counts, required=False)) is not None:
        labels, attributes = (x, None) if _is_categorical(x) else (None, x)
    bonds = column(edge_labels or "edge_attr", [len(ends) for ends in edges], required=bool(edge_labels))
    if bonds is not None and not edge_labels and not _is_categorical(bonds):
        bonds = None
    return pack_each(
        ids, counts, edges, node_labels=_codes(labels), node_attributes=attributes, edge_labels=_codes(bonds)
    )


def _numpy(values: Any) -> Array:
    return np.asarray(values.detach().cpu().to_dense() if hasattr(values, "detach") else values)


def _edges(data: Any, name: str, nodes: int) -> Ints:
    if len(data.node_stores) != 1 or hasattr(data, "edge_types") or "adj_t" in data:
        raise InputError(f"Graph '{name}' is heterogeneous, or has 'adj_t'. Give a plain Data with an edge_index.")
    index = _numpy(data.edge_index) if "edge_index" in data else np.empty(0)
    if not index.size:
        return np.empty((0, 2), np.int64)
    if index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or index.min() < 0 or index.max() >= nodes:
        raise InputError(f"Graph '{name}': edge_index must be 2 x E, with node numbers from 0 to {nodes - 1}.")
    return index.T.astype(np.int64)


def _column(items: Sequence[Any], ids: Sequence[str], key: str, sizes: Sequence[int]) -> Array | None:
    parts: list[Array] = []
    for data, name, size in zip(items, ids, sizes, strict=True):
        if not size:
            continue
        values = np.atleast_1d(_numpy(data[key])) if key in data else np.empty(0)
        if len(values) != size or (parts and values.size != size * parts[0].shape[1]):
            raise InputError(
                f"Graph '{name}': '{key}' is missing or has the wrong shape, {values.shape}. "
                f"It needs {size:,} rows, as wide as the other graphs'."
            )
        parts.append(values.reshape(size, -1))
    return np.concatenate(parts) if parts and parts[0].size else None


def _is_one_hot(rows: Array) -> bool:
    return bool(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())


def _is_categorical(rows: Array) -> bool:
    return rows.dtype.kind in "iub" or (rows.shape[1] > 1 and _is_one_hot(rows))


def _codes(rows: Array | None) -> Ints | None:
    """A code depends on its row alone, so that training and test graphs agree."""
    if rows is None:
        return None
    distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
    return np.array([label_code(row) for row in distinct])[inverse]
