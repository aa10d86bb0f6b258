"""What the converters share."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import GraphgramWarning
from graphgram.graphs import Graphs, pack
from graphgram.support.arrays import Array

Key = str | slice | None


class Keys(NamedTuple):
    """Where the objects keep each thing. None is the usual place, and a slice is some of its columns."""

    node_labels: Key
    node_attributes: Key
    edge_labels: Key


def warn_unused(what: str, argument: str) -> None:
    message = f"{what} are not used as labels. If they should be, use graphgram.as_graphs(graphs, {argument})."
    warnings.warn(message, GraphgramWarning, stacklevel=2)


def to_numpy(values: Any) -> Array:
    if not hasattr(values, "detach"):
        return np.asarray(values)
    tensor = values.detach().cpu().to_dense()
    return np.asarray(tensor.double() if tensor.is_floating_point() else tensor)


def positional_id(position: int) -> str:
    """Marked, so that it is never mistaken for a row of a user's matrix: positions change with every split."""
    return f"#{position}"


def pack_each(
    ids: Sequence[str], node_counts: Sequence[int], edges: Sequence[Array], **columns: Any
) -> Graphs:
    """From each graph's edges, as E x 2."""
    edge_graphs = np.repeat(np.arange(len(ids)), [len(ends) for ends in edges])
    return pack(ids, node_counts, edge_graphs, np.concatenate(edges), **columns)[0]
