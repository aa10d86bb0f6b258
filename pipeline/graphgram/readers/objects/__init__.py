"""Converting other libraries' objects to graphs.

Those libraries are recognised by their objects' methods, and only RDKit is ever imported.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.graphs import Graphs, concatenate, edge_data, has_edge_data
from graphgram.readers.objects.adjacency import from_matrices
from graphgram.readers.objects.common import FeatureKeys, Key
from graphgram.readers.objects.molecules import from_rdkit
from graphgram.readers.objects.networkx import from_networkx
from graphgram.readers.objects.pyg import from_pyg, keys_of_dataset
from graphgram.support.arrays import Ints, owners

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
    edge_weights: Key | Literal[False] = None,
    directed: Literal[False] | None = None,
) -> Graphs:
    """Convert networkx graphs, PyG data, RDKit molecules or adjacency matrices to `Graphs`.

    Every estimator calls this on its input. Call it yourself to name the keys that hold labels and
    attributes, to give ids, or to convert a collection only once. Edges keep their weights and
    direction. Parallel edges are added up, and self loops are dropped.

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
        ``x`` if that holds whole numbers. For PyG, a slice picks columns of ``x``. For networkx,
        ``"node_id"`` takes the nodes' names, as is done by default if the graphs share named nodes
        that have no labels.
    node_attributes : str or slice, optional
        The key of the nodes' real vectors. By default it is ``"attributes"`` for networkx, and for
        PyG ``x`` if that holds floats other than 0 and 1. For PyG, a slice picks columns of ``x``.
    edge_labels : str or slice, optional
        The key of the edges' categories. By default it is ``"label"`` for networkx, and for PyG
        ``edge_attr`` if that holds whole numbers. For PyG, a slice picks columns of ``edge_attr``.
    edge_weights : str, slice or False, optional
        The key of the edges' weights. By default it is ``"weight"`` for networkx, and for PyG
        ``edge_weight``, or an ``edge_attr`` of one real column. A matrix's entries are its weights.
        False leaves them all out.
    directed : False, optional
        By default a ``DiGraph`` is directed, and so is an ``edge_index`` or a matrix that is not
        symmetric. False makes every edge undirected.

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
    keys = FeatureKeys(node_labels, node_attributes, edge_labels, edge_weights)
    graphs = _convert_any(items, keys, directed, known_labels=None)
    if ids is not None:
        if len(ids) != len(graphs):
            raise InputError(
                f"There are {len(ids):,} ids for {len(graphs):,} graphs. Give one for each."
            )
        graphs = replace(graphs, ids=np.array([str(name) for name in ids], object))
    return graphs


def as_graphs_like(items: Any, known_labels: Ints) -> Graphs:
    """Convert graphs to compare with fitted ones, whose labels show whether names are labels."""
    return _convert_any(items, FeatureKeys(None, None, None), None, known_labels)


def _convert_any(
    items: Any, asked: FeatureKeys, directed: bool | None, known_labels: Ints | None
) -> Graphs:
    if directed:
        raise InputError(
            "directed: graphs in memory say themselves whether they are. Leave the argument out."
        )
    known = keys_of_dataset(items)
    keys = asked._replace(
        node_labels=asked.node_labels or known.node_labels,
        node_attributes=asked.node_attributes or known.node_attributes,
        edge_labels=asked.edge_labels or known.edge_labels,
    )
    graphs = items
    if not isinstance(items, Graphs) or any(keys):
        graphs = _convert(_listed(items), keys, directed, known_labels)
    if not len(graphs):
        raise InputError("There are no graphs. Give at least one.")
    if has_edge_data(graphs) and (keys.edge_weights is False or directed is False):
        has_weights = keys.edge_weights is not False
        weights, directions = edge_data(graphs, has_weights, directed is None)
        graphs = replace(
            graphs,
            edge_weights=None if (weights == directions).all() else weights,
            edge_directions=None if directions.all() else directions,
        )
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


def _convert(
    items: list[Any], keys: FeatureKeys, directed: bool | None, known_labels: Ints | None
) -> Graphs:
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
        graphs = from_networkx(items, keys, directed, known_labels)
    elif libraries == ["PyG"]:
        graphs = from_pyg(items, keys, directed)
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
        graphs = from_matrices(items, keys.edge_weights is None, directed)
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
