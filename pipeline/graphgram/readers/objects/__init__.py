"""Graphs from other libraries' objects. Those libraries are recognised by their methods, and never imported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.graphs import Graphs, concatenate
from graphgram.readers.objects.adjacency import from_matrices
from graphgram.readers.objects.common import Key, Keys
from graphgram.readers.objects.networkx import from_networkx
from graphgram.readers.objects.pyg import from_pyg, keys_of_dataset
from graphgram.support.arrays import owners

_ACCEPTED = (
    "networkx graphs, PyG Data objects, adjacency matrices, or what graphgram.read_graphs returns"
)


def as_graphs(
    items: Any,
    *,
    ids: Sequence[object] | None = None,
    node_labels: Key = None,
    node_attributes: Key = None,
    edge_labels: Key = None,
) -> Graphs:
    """`Graphs` from a sequence of networkx graphs, PyG `Data` objects or adjacency matrices.

    The last three arguments name the keys that hold those things, where they are not the usual ones.
    For PyG, a slice picks columns of `x` or `edge_attr`.
    """
    asked = (node_labels, node_attributes, edge_labels)
    keys = Keys(*(mine or known for mine, known in zip(asked, keys_of_dataset(items), strict=True)))
    graphs = (
        items if isinstance(items, Graphs) and not any(keys) else _convert(_listed(items), keys)
    )
    if not len(graphs):
        raise InputError("There are no graphs. Give at least one.")
    if ids is not None:
        if len(ids) != len(graphs):
            raise InputError(
                f"There are {len(ids):,} ids for {len(graphs):,} graphs. Give one for each."
            )
        graphs = replace(graphs, ids=np.array([str(name) for name in ids], object))
    return graphs


def _listed(items: Any) -> list[Any]:
    if hasattr(items, "to_data_list"):
        return list(items.to_data_list())
    if (
        _library_of(items) in ("networkx", "PyG")
        or issparse(items)
        or getattr(items, "ndim", 0) == 2
    ):
        raise InputError(
            f"Expected a sequence of graphs, but got one {type(items).__name__}. Put it in a list."
        )
    sequence = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    if not sequence or isinstance(items, str | bytes | PathLike | Mapping):
        raise InputError(f"Expected a sequence of graphs, but got {items!r:.80}. Give {_ACCEPTED}.")
    return list(items)


def _library_of(item: Any) -> str:
    if isinstance(item, Graphs):
        return "graphgram"
    if hasattr(item, "is_multigraph"):
        return "networkx"
    return "PyG" if hasattr(item, "edge_stores") else "matrix"


def _convert(items: list[Any], keys: Keys) -> Graphs:
    libraries = sorted({_library_of(item) for item in items})
    if len(libraries) != 1:
        found = (
            f"The graphs are of mixed types ({', '.join(libraries)})"
            if items
            else "There are no graphs"
        )
        raise InputError(f"{found}. Give one or more, all of one type: {_ACCEPTED}.")
    if libraries == ["networkx"]:
        graphs = from_networkx(items, keys)
    elif libraries == ["PyG"]:
        graphs = from_pyg(items, keys)
    elif any(keys):
        raise InputError(
            "Only networkx and PyG graphs have keys for labels and attributes. Leave those arguments out."
        )
    else:
        graphs = concatenate(items) if libraries == ["graphgram"] else from_matrices(items)

    if not graphs.node_counts.all():
        raise InputError(
            f"Graph '{graphs.ids[graphs.node_counts.argmin()]}' has no nodes. Leave it out."
        )
    if (
        graphs.node_attributes is not None
        and not (finite := np.isfinite(graphs.node_attributes).all(axis=1)).all()
    ):
        name = graphs.ids[owners(graphs.node_offsets)[finite.argmin()]]
        raise InputError(
            f"Graph '{name}' has a NaN or infinite node attribute. Replace it, or leave the graph out."
        )
    return graphs
