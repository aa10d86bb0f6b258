"""What the converters share."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from graphgram.errors import GraphgramWarning, InputError
from graphgram.graphs import Graphs, pack
from graphgram.support.arrays import Array
from graphgram.support.edges import LARGEST_WEIGHT

Key = str | slice | None


class FeatureKeys(NamedTuple):
    """Where the objects keep their labels and attributes.

    None is the usual place, and a slice is some of the usual place's columns.
    """

    node_labels: Key
    node_attributes: Key
    edge_labels: Key
    edge_weights: Key | Literal[False] = None  # False is none.


def warn_unused(what: str, argument: str) -> None:
    message = (
        f"{what} are not used. If they should be, use graphgram.as_graphs(graphs, {argument})."
    )
    warnings.warn(message, GraphgramWarning, stacklevel=2)


def to_numpy(values: Any) -> Array:
    """Return an array from a torch tensor, or from anything that NumPy accepts."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    tensor = values.detach().cpu().to_dense()
    return np.asarray(tensor.double() if tensor.is_floating_point() else tensor)


def positional_id(position: int) -> str:
    """Return the id of a graph that has none.

    It is marked, so that it is never mistaken for a row of a user's matrix: positions change with
    every split.
    """
    return f"#{position}"


def pack_each(
    ids: Sequence[str], node_counts: Sequence[int], edges: Sequence[Array], **columns: Any
) -> Graphs:
    """Pack graphs whose edges come as one E x 2 array for each."""
    edge_graphs = np.repeat(np.arange(len(ids)), [len(ends) for ends in edges])
    if columns.get("edge_weights") is not None:
        is_usable = np.abs(columns["edge_weights"]) <= LARGEST_WEIGHT
        if not is_usable.all():
            raise InputError(
                f"Graph '{ids[edge_graphs[is_usable.argmin()]]}' has an edge whose weight is NaN "
                f"or beyond {LARGEST_WEIGHT:g}. Correct it, or use graphgram.as_graphs(graphs, "
                "edge_weights=False)."
            )
    graphs, _ = pack(ids, node_counts, edge_graphs, np.concatenate(edges), **columns)
    return graphs
