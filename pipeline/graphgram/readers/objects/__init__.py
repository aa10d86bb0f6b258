"""Converting other libraries' objects to graphs.

Those libraries are recognised by their objects' methods, and only RDKit is ever imported.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.graphs import Graphs, concatenate
from graphgram.readers.objects.adjacency import from_matrices
from graphgram.readers.objects.common import FeatureKeys, Key
from graphgram.readers.objects.molecules import from_rdkit
from graphgram.readers.objects.networkx import from_networkx
from graphgram.readers.objects.pyg import from_pyg, keys_of_dataset
from graphgram.support.arrays import owners

_ACCEPTED = (
    "networkx graphs, PyG Data objects, RDKit molecules, adjacency matrices, or what "
    "graphgram.read_graphs returns"
)


def as_graphs(
    items: Any,
    *,
    ids: Sequence[object] | None = None,
    node_labels: Key = None,
    node_attributes: Key = None,
    edge_labels: Key = None,
) -> Graphs:
    """Convert networkx graphs, PyG data, RDKit molecules or adjacency matrices to `Graphs`.

    Every estimator calls this on its input. Call it yourself to name the keys that hold labels and
    attributes, to give ids, or to convert a collection only once. Edges become undirected, their
    weights are not used, and self loops and repeated edges are dropped.

    Parameters
    ----------
    items : sequence
        Graphs that are all of one type: networkx graphs, PyG ``Data`` objects (or a dataset or
        batch of them), RDKit molecules, square adjacency matrices (dense or sparse), or `Graphs`.
    ids : sequence, optional
        One id for each graph, which is turned into text. By default a graph keeps its own ``id``
        if it has one, and is otherwise named after its position, as in ``"#0"``.
    node_labels : str or slice, optional
        The key of the nodes' categories. By default it is ``"label"`` for networkx, and for PyG
        ``x`` if that holds whole numbers. For PyG, a slice picks columns of ``x``.
    node_attributes : str or slice, optional
        The key of the nodes' real vectors. By default it is ``"attributes"`` for networkx, and for
        PyG ``x`` if that holds floats other than 0 and 1. For PyG, a slice picks columns of ``x``.
    edge_labels : str or slice, optional
        The key of the edges' categories. By default it is ``"label"`` for networkx, and for PyG
        ``edge_attr`` if that holds whole numbers. For PyG, a slice picks columns of ``edge_attr``.

    Returns
    -------
    Graphs
        The collection, in the order given.

    Raises
    ------
    InputError
        If there are no graphs, their types are mixed, a graph has no nodes, a key is missing, or
        an attribute is not finite.

    See Also
    --------
    read_graphs : Read graphs from files.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> items = [nx.path_graph(3), nx.cycle_graph(4)]
    >>> for graph in items:
    ...     nx.set_node_attributes(graph, dict(graph.degree), "degree")
    >>> graphs = graphgram.as_graphs(items, ids=["path", "ring"], node_labels="degree")
    >>> graphs.ids.tolist()
    ['path', 'ring']
    >>> graphs.node_labels.tolist()
    [1, 2, 1, 2, 2, 2, 2]

    Adjacency matrices give graphs with no labels.

    >>> import numpy as np
    >>> graphgram.as_graphs([np.ones((3, 3)) - np.eye(3)]).edges.tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    known = keys_of_dataset(items)
    keys = FeatureKeys(
        node_labels or known.node_labels,
        node_attributes or known.node_attributes,
        edge_labels or known.edge_labels,
    )
    is_ready = isinstance(items, Graphs) and not any(keys)
    graphs: Graphs = items if is_ready else _convert(_listed(items), keys)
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
    is_matrix = issparse(items) or getattr(items, "ndim", 0) == 2
    if is_matrix or _library_of(items) in ("networkx", "PyG"):
        raise InputError(
            f"Expected a sequence of graphs, but got one {type(items).__name__}. Put it in a list."
        )
    is_sequence = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    if not is_sequence or isinstance(items, str | bytes | PathLike | Mapping):
        raise InputError(f"Expected a sequence of graphs, but got {items!r:.80}. Give {_ACCEPTED}.")
    return list(items)


def _library_of(item: Any) -> str:
    if isinstance(item, Graphs):
        return "graphgram"
    if hasattr(item, "is_multigraph"):
        return "networkx"
    if hasattr(item, "GetAtomWithIdx"):
        return "RDKit"
    return "PyG" if hasattr(item, "edge_stores") else "matrix"


def _convert(items: list[Any], keys: FeatureKeys) -> Graphs:
    missing = [position for position, item in enumerate(items) if item is None]
    if missing and any(_library_of(item) == "RDKit" for item in items):
        raise InputError(
            f"Molecule '#{missing[0]}' is None, as RDKit could not read it. Leave it out."
        )
    libraries = sorted({_library_of(item) for item in items})
    if len(libraries) != 1:
        found = "There are no graphs"
        if items:
            found = f"The graphs are of mixed types ({', '.join(libraries)})"
        raise InputError(f"{found}. Give one or more, all of one type: {_ACCEPTED}.")
    if libraries == ["networkx"]:
        graphs = from_networkx(items, keys)
    elif libraries == ["PyG"]:
        graphs = from_pyg(items, keys)
    elif any(keys):
        raise InputError(
            "Only networkx and PyG graphs have keys for labels and attributes. "
            "Leave those arguments out."
        )
    elif libraries == ["RDKit"]:
        graphs = from_rdkit(items)
    elif libraries == ["graphgram"]:
        graphs = concatenate(items)
    else:
        graphs = from_matrices(items)
    _check_usable(graphs)
    return graphs


def _check_usable(graphs: Graphs) -> None:
    if not graphs.node_counts.all():
        name = graphs.ids[graphs.node_counts.argmin()]
        raise InputError(f"Graph '{name}' has no nodes. Leave it out.")
    if graphs.node_attributes is None:
        return
    finite = np.isfinite(graphs.node_attributes).all(axis=1)
    if not finite.all():
        name = graphs.ids[owners(graphs.node_offsets)[finite.argmin()]]
        raise InputError(
            f"Graph '{name}' has a NaN or infinite node attribute. "
            "Replace it, or leave the graph out."
        )
