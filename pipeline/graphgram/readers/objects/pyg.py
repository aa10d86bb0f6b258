"""PyTorch Geometric `Data` objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.readers.objects.common import (
    Key,
    Keys,
    pack_each,
    positional_id,
    to_numpy,
    warn_unused,
)
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import label_code


def keys_of_dataset(dataset: Any) -> Keys:
    """A TUDataset ends `x` and `edge_attr` with one-hot columns, and knows how many, unless it transforms them."""
    if getattr(dataset, "transform", None) or getattr(dataset, "pre_transform", None):
        return Keys(None, None, None)
    hot, edge_hot = (getattr(dataset, f"num_{what}_labels", 0) for what in ("node", "edge"))
    return Keys(
        slice(-hot, None) if hot else None,
        slice(-hot) if hot else None,
        slice(-edge_hot, None) if edge_hot else None,
    )


def from_pyg(items: Sequence[Any], keys: Keys) -> Graphs:
    ids = [_id(data, position) for position, data in enumerate(items)]
    counts = [data.num_nodes or 0 for data in items]
    edges = [
        _edges(data, name, count) for data, name, count in zip(items, ids, counts, strict=True)
    ]
    edge_counts = [len(ends) for ends in edges]

    def read(key: Key, usual: str, sizes: Sequence[int]) -> Array | None:
        if key is None and not any(usual in data for data in items):
            return None
        rows = _column(items, ids, key if isinstance(key, str) else usual, sizes)
        rows = rows[:, key] if rows is not None and isinstance(key, slice) else rows
        return rows if rows is not None and rows.size else None

    labels, attributes = (
        read(keys.node_labels, "x", counts),
        read(keys.node_attributes, "x", counts),
    )
    if (
        keys.node_attributes is None
        and attributes is not None
        and (attributes.dtype.kind != "f" or _is_binary(attributes))
    ):
        attributes = None
    if keys.node_labels is None and labels is not None and not _is_whole(labels):
        if keys.node_attributes is None and _is_binary(labels[:, -1]):
            warn_unused(
                "The categories that seem to fill the last columns of 'x'",
                "node_labels=slice(FIRST, None)",
            )
        labels = None
    bonds = read(keys.edge_labels, "edge_attr", edge_counts)
    if keys.edge_labels is None and bonds is not None and not _is_whole(bonds):
        warn_unused("The real numbers in 'edge_attr'", "edge_labels=KEY_OR_SLICE")
        bonds = None
    return pack_each(
        ids,
        counts,
        edges,
        node_labels=_codes(labels),
        node_attributes=attributes,
        edge_labels=_codes(bonds),
    )


def _id(data: Any, position: int) -> str:
    if "id" not in data:
        return positional_id(position)
    return str(data["id"].item() if hasattr(data["id"], "item") else data["id"])


def _edges(data: Any, name: str, nodes: int) -> Ints:
    if (
        len(data.node_stores) != 1
        or hasattr(data, "edge_types")
        or "adj_t" in data
        or "adj" in data
    ):
        raise InputError(
            f"Graph '{name}' is heterogeneous, or has 'adj' or 'adj_t'. Give a Data with an edge_index."
        )
    index = to_numpy(data.edge_index) if "edge_index" in data else np.empty(0)
    if not index.size:
        return np.empty((0, 2), np.int64)
    if (
        index.ndim != 2
        or len(index) != 2
        or index.dtype.kind not in "iu"
        or index.min() < 0
        or index.max() >= nodes
    ):
        raise InputError(
            f"Graph '{name}': edge_index must be 2 x E, with node numbers from 0 to {nodes - 1}."
        )
    return index.T.astype(np.int64)


def _column(
    items: Sequence[Any], ids: Sequence[str], key: str, sizes: Sequence[int]
) -> Array | None:
    parts: list[Array] = []
    for data, name, size in zip(items, ids, sizes, strict=True):
        if not size:
            continue
        values = np.atleast_1d(to_numpy(data[key])) if key in data else np.empty(0)
        if len(values) != size or (parts and values.size != size * parts[0].shape[1]):
            raise InputError(
                f"Graph '{name}': '{key}' is missing or has the wrong shape, {values.shape}. "
                f"It needs {size:,} rows, as wide as the other graphs'."
            )
        parts.append(values.reshape(size, -1))
    return np.concatenate(parts) if parts else None


def _is_binary(values: Array) -> bool:
    return values.dtype.kind in "fiub" and bool(((values == 0) | (values == 1)).all())


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.floor(values))


def _codes(rows: Array | None) -> Ints | None:
    if rows is None:
        return None
    distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
    return np.array([_code(row) for row in distinct])[inverse]


def _code(row: Array) -> int:
    """From the row alone, so that training and test graphs agree, even if one-hot encoded at different widths."""
    if len(row) == 1 or not _is_binary(row):
        return label_code(row)
    hot = np.flatnonzero(row).tolist()
    return label_code(hot[0] if len(hot) == 1 else ("hot", *hot))
