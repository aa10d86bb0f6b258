"""PyTorch Geometric `Data` objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.readers.columns import MOST_CATEGORIES
from graphgram.readers.objects.common import (
    FeatureKeys,
    Key,
    pack_each,
    to_numpy,
    warn_unused,
)
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import label_code


def keys_of_dataset(dataset: Any) -> FeatureKeys:
    """Return the columns that a dataset says are its labels and attributes.

    A TUDataset ends `x` and `edge_attr` with one-hot columns, and knows how many there are, unless
    it transforms them.
    """
    if getattr(dataset, "transform", None) or getattr(dataset, "pre_transform", None):
        return FeatureKeys(None, None, None)
    node_columns = getattr(dataset, "num_node_labels", 0)
    edge_columns = getattr(dataset, "num_edge_labels", 0)
    return FeatureKeys(
        node_labels=slice(-node_columns, None) if node_columns else None,
        node_attributes=slice(-node_columns) if node_columns else None,
        edge_labels=slice(-edge_columns, None) if edge_columns else None,
    )


def settled_keys(keys: FeatureKeys, first: Graphs) -> FeatureKeys:
    """Return keys by which `x` stays real after a first batch, even where it looks like labels."""
    if keys.node_attributes is not None or first.node_attributes is None:
        return keys
    has_no_labels = first.node_labels is None
    return keys._replace(node_attributes="x", node_labels=() if has_no_labels else keys.node_labels)


def from_pyg(
    items: Sequence[Any], ids: Sequence[str], keys: FeatureKeys, directed: bool | None
) -> Graphs:
    """`edge_index` lists arcs, so an edge that it has one way only is directed."""
    counts = [data.num_nodes or 0 for data in items]
    edges = [
        _edges(data, name, count) for data, name, count in zip(items, ids, counts, strict=True)
    ]
    edge_counts = [len(ends) for ends in edges]

    def read(key: Key, usual: str, sizes: Sequence[int]) -> Array | None:
        if key is None and not any(usual in data for data in items):
            return None
        if isinstance(key, tuple):
            parts = [part for name in key if (part := read(name, usual, sizes)) is not None]
            return np.hstack(parts) if parts else None
        rows = _column(items, ids, key if isinstance(key, str) else usual, sizes)
        if rows is None:
            return None
        if isinstance(key, slice):
            rows = rows[:, key]
        return rows if rows.size else None

    labels = read(keys.node_labels, "x", counts)
    attributes = read(keys.node_attributes, "x", counts)
    # Where no key was given, the values decide: whole numbers are labels, and reals attributes.
    if keys.node_attributes is None and attributes is not None and not _is_real(attributes):
        attributes = None
    if keys.node_labels is None and labels is not None and not _is_whole(labels):
        if keys.node_attributes is None and _is_binary(labels[:, -1]):
            warn_unused(
                "The categories that seem to fill the last columns of 'x'",
                "node_labels=slice(FIRST, None)",
            )
        labels = None
    edge_labels = read(keys.edge_labels, "edge_attr", edge_counts)
    usual = "edge_attr" if isinstance(keys.edge_weights, slice) else "edge_weight"
    weights = None if keys.edge_weights is False else read(keys.edge_weights, usual, edge_counts)
    if keys.edge_labels is None and edge_labels is not None and _are_amounts(edge_labels):
        if keys.edge_weights is None and weights is None and edge_labels.shape[1] == 1:
            weights = edge_labels
        elif keys.edge_weights is None:
            warn_unused("The real numbers in 'edge_attr'", "edge_weights=KEY_OR_SLICE")
        edge_labels = None
    if weights is not None and weights.shape[1] > 1:
        raise InputError(
            f"The edges' weights have {weights.shape[1]} columns. Pick one, as in "
            "graphgram.as_graphs(graphs, edge_weights=slice(0, 1))."
        )
    return pack_each(
        ids,
        counts,
        edges,
        node_labels=_codes(labels),
        node_attributes=attributes,
        edge_labels=_codes(edge_labels),
        edge_weights=None if weights is None else weights[:, 0].astype(float),
        directed=directed is not False,
    )


def _edges(data: Any, name: str, nodes: int) -> Ints:
    is_heterogeneous = len(data.node_stores) != 1 or hasattr(data, "edge_types")
    if is_heterogeneous or "adj_t" in data or "adj" in data:
        raise InputError(
            f"Graph '{name}' is heterogeneous, or has 'adj' or 'adj_t'. "
            "Give a Data with an edge_index."
        )
    index = to_numpy(data.edge_index) if "edge_index" in data else np.empty(0)
    if not index.size:
        return np.empty((0, 2), np.int64)
    is_well_formed = index.ndim == 2 and len(index) == 2 and index.dtype.kind in "iu"
    if not is_well_formed or index.min() < 0 or index.max() >= nodes:
        raise InputError(
            f"Graph '{name}': edge_index must be 2 x E, with node numbers from 0 to {nodes - 1}."
        )
    return index.T.astype(np.int64)


def _column(
    items: Sequence[Any], ids: Sequence[str], key: str, sizes: Sequence[int]
) -> Array | None:
    """Return the rows that all the graphs keep under `key`. Each has the count in `sizes`."""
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


def _is_real(values: Array) -> bool:
    return values.dtype.kind == "f" and not _is_binary(values)


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.floor(values))


def _are_amounts(values: Array) -> bool:
    is_varied = values.shape[1] == 1 and len(np.unique(values)) > MOST_CATEGORIES
    return not _is_whole(values) or (values.dtype.kind == "f" and is_varied)


def _codes(rows: Array | None) -> Ints | None:
    if rows is None:
        return None
    distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
    return np.array([_code(row) for row in distinct])[inverse]


def _code(row: Array) -> int:
    """Return a label code from the row alone.

    Training and test graphs then agree, even if they were one-hot encoded at different widths.
    """
    if len(row) == 1 or not _is_binary(row):
        return label_code(row)
    hot = np.flatnonzero(row).tolist()
    return label_code(hot[0] if len(hot) == 1 else ("hot", *hot))
