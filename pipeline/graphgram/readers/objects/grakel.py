"""GraKeL's input as networkx graphs: its `Graph`, or a list of edges and two kinds of labels."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from graphgram.errors import InputError
from graphgram.readers.objects.common import warn_unused


def is_grakel(item: Any) -> bool:
    """A nested list of numbers is an adjacency matrix, and one that starts with a graph is this."""
    if hasattr(item, "get_graph_object"):
        return True
    is_row = isinstance(item, np.ndarray) and item.dtype == object and item.ndim == 1
    if not (is_row or isinstance(item, list | tuple)) or not 1 <= len(item) <= 3:
        return False
    first = item[0]
    if isinstance(first, list | tuple):
        return not first or isinstance(first[0], list | tuple)
    return isinstance(first, Mapping | Set) or issparse(first) or getattr(first, "ndim", 0) == 2


def as_networkx(items: Sequence[Any], ids: Sequence[str]) -> list[Any]:
    """GraKeL keeps labels and attributes in one place. Those that are vectors are attributes."""
    parts = list(map(_parts, items))
    tuples = (
        value
        for _, labels, _ in parts
        if isinstance(labels, Mapping)
        for value in labels.values()
        if isinstance(value, tuple)
    )
    has_real_tuples = any(map(_has_reals, tuples))
    return [_graph(part, name, has_real_tuples) for part, name in zip(parts, ids, strict=True)]


def _parts(item: Any) -> list[Any]:
    """Return the structure, the nodes' labels and the edges' labels."""
    if not hasattr(item, "get_graph_object"):
        return [*item, None, None][:3]
    labels = [item.get_labels(kind, purpose="any", return_none=True) for kind in ("vertex", "edge")]
    return [item.get_graph_object(), *labels]


def _graph(parts: list[Any], name: str, tuples_are_vectors: bool) -> Any:
    """As in GraKeL, an edge that is listed one way only is directed."""
    import networkx as nx

    structure, node_labels, edge_labels = parts
    edge_labels = {} if edge_labels is None else edge_labels
    graph = nx.DiGraph()
    try:
        graph.add_nodes_from(_nodes(structure))
        for node, value in (node_labels or {}).items():
            graph.add_node(node, **_data(value, tuples_are_vectors))
        graph.add_weighted_edges_from(_arcs(structure))
        for (u, v), value in edge_labels.items():
            data = _data(value, isinstance(value, tuple) and _has_reals(value))
            if "attributes" in data:
                warn_unused("The edges' vectors", "edge_labels=KEY, on networkx graphs")
                break
            if graph.has_edge(u, v):
                graph[u][v].update(data)
            if graph.has_edge(v, u) and (v, u) not in edge_labels:
                graph[v][u].update(data)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"Graph '{name}' is not as GraKeL takes it ({error}). Give its edges or its adjacency "
            "matrix, and then mappings from its nodes and its edges to their labels."
        ) from None
    return graph


def _is_matrix(structure: Any) -> bool:
    has_rows = isinstance(structure, list) and structure and isinstance(structure[0], list)
    return bool(has_rows or issparse(structure) or isinstance(structure, np.ndarray))


def _nodes(structure: Any) -> Any:
    """Return the nodes that the structure has even if they have no edges."""
    if _is_matrix(structure):
        height, width = np.shape(structure)
        if height != width:
            raise ValueError(f"its matrix is {height} x {width}")
        return range(height)
    if isinstance(structure, Mapping):
        return [node for node, near in structure.items() if isinstance(near, list | Mapping)]
    return []


def _arcs(structure: Any) -> Iterator[tuple[Any, Any, float]]:
    if _is_matrix(structure):
        matrix = coo_array(structure, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        yield from zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True)
    elif not isinstance(structure, Mapping):
        for u, v, *weight in structure:
            yield u, v, float(weight[0]) if weight else 1.0
    else:
        for key, value in structure.items():
            if isinstance(value, Mapping):
                yield from ((key, other, float(weight)) for other, weight in value.items())
            elif isinstance(value, list):
                yield from ((key, other, 1.0) for other in value)
            else:
                u, v = key
                yield u, v, float(value)


def _has_reals(values: tuple[Any, ...]) -> bool:
    return any(isinstance(value, float | np.floating) for value in values)


def _data(value: Any, tuples_are_vectors: bool) -> dict[str, Any]:
    is_vector = (
        tuples_are_vectors if isinstance(value, tuple) else isinstance(value, list | np.ndarray)
    )
    return {"attributes" if is_vector else "label": value}
