"""What the converters share."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from graphgram.errors import GraphgramWarning, InputError
from graphgram.graphs import Graphs
from graphgram.packing import pack
from graphgram.support.arrays import Array
from graphgram.support.edges import LARGEST_WEIGHT

Key = str | list[str] | tuple[str, ...] | slice | None


class FeatureKeys(NamedTuple):
    """Where the objects keep their labels and attributes.

    None is the usual place, and a slice is some of the usual place's columns. Several keys make
    one label or one vector, and an empty list is none.
    """

    node_labels: Key
    node_attributes: Key
    edge_labels: Key
    edge_weights: Key | Literal[False] = None  # False is none.

    @classmethod
    def of(cls, node_labels: Any, node_attributes: Any, edge_labels: Any, weights: Any) -> Self:
        """Return a user's keys, with a list of one as that key, and longer lists as tuples."""
        # As in a file, the order of a label's parts does not matter.
        node_labels, edge_labels = (_plain_key(key, sorted) for key in (node_labels, edge_labels))
        keys = cls(node_labels, _plain_key(node_attributes), edge_labels, _plain_key(weights))
        if keys.edge_weights == ():
            return keys._replace(edge_weights=False)
        if isinstance(keys.edge_weights, tuple):
            raise InputError(
                f"edge_weights: got {weights!r}, but an edge has one weight. Pick one."
            )
        return keys


def _plain_key(key: Any, order: Callable[[Any], Iterable[str]] = list) -> Any:
    if isinstance(key, str) or not isinstance(key, Iterable):
        return key
    keys = tuple(order(key))
    return keys[0] if len(keys) == 1 else keys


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
