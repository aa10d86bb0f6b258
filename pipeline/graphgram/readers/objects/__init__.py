"""Converting other libraries' objects to graphs.

Those libraries are recognised by their objects' methods, so that none need be installed.
"""

from collections.abc import Iterable
from typing import Any, Literal

from graphgram.graphs import Graphs
from graphgram.readers.objects.common import FeatureKeys, Key
from graphgram.readers.objects.converter import Converter
from graphgram.support.arrays import Ints


def as_graphs(
    items: Any,
    *,
    ids: Iterable[object] | str | None = None,
    classes: Iterable[object] | str | None = None,
    node_labels: Key = None,
    node_attributes: Key = None,
    edge_labels: Key = None,
    edge_weights: Key | Literal[False] = None,
    directed: Literal[False] | None = None,
) -> Graphs:
    """Convert networkx graphs, PyG data, RDKit molecules, matrices or GraKeL lists to `Graphs`.

    Every estimator calls this on its input. Call it yourself to name the keys that hold labels and
    attributes, to give ids, or to convert a collection only once. Edges keep their weights and
    direction. Parallel edges are added up, and self loops are dropped.

    Parameters
    ----------
    items : sequence
        Graphs that are all of one type: networkx graphs, PyG ``Data`` objects (or a dataset or
        batch of them), RDKit molecules, square adjacency matrices (dense or sparse), GraKeL's
        ``[edges, node_labels, edge_labels]`` lists or its ``Graph`` objects, or `Graphs`.
    ids : sequence or str, optional
        One id for each graph, which is turned into text, or the key under which each graph keeps
        it, such as ``"_Name"`` for molecules. By default a graph keeps its own ``id`` if it has
        one, and is otherwise named after its position, as in ``"#0"``.
    classes : sequence or str, optional
        Each graph's class or target, or their key. By default that is ``"class"`` for networkx,
        and ``y`` for PyG unless it describes the nodes.
    node_labels : str, list of str or slice, optional
        The key of the nodes' categories. Several keys make one label, and ``[]`` is none.
        By default it is ``"label"`` for networkx, and for PyG
        ``x`` if that holds whole numbers. For PyG, a slice picks columns of ``x``. For networkx,
        ``"node_id"`` takes the nodes' names, as is done by default if the graphs share named nodes
        that have no labels.
    node_attributes : str, list of str or slice, optional
        The key of the nodes' real vectors, or several keys, whose values are laid side by side.
        By default it is ``"attributes"`` for networkx, and for
        PyG ``x`` if that holds floats other than 0 and 1. For PyG, a slice picks columns of ``x``.
    edge_labels : str, list of str or slice, optional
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
    keys = FeatureKeys.of(node_labels, node_attributes, edge_labels, edge_weights)
    return Converter(keys, directed, ids, classes).convert_all(items)


def as_graphs_like(items: Any, known_labels: Ints) -> Graphs:
    """Convert graphs to compare with fitted ones, whose labels show whether names are labels."""
    return Converter(known_labels=known_labels).convert_all(items)
