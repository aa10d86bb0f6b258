"""networkx graphs."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from graphgram.errors import GraphgramWarning, InputError, name_some, suggest
from graphgram.graphs import Graphs
from graphgram.readers.node_names import NODE_ID, are_shared, is_numbering
from graphgram.readers.objects.common import FeatureKeys, Key, pack_each, warn_unused
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import label_code

_Element = tuple[str, Any, Mapping[str, Any]]
"""A graph's id, one of its nodes or edges, and that one's data."""


def from_networkx(
    items: Sequence[Any],
    ids: Sequence[str],
    keys: FeatureKeys,
    directed: bool | None,
    known_labels: Ints | None,
) -> Graphs:
    """`known_labels` are those of any graphs that these will be compared with."""
    named = list(zip(ids, items, strict=True))
    nodes = [(name, node, data) for name, graph in named for node, data in graph.nodes(data=True)]
    edges = [(name, (u, v), data) for name, graph in named for u, v, data in graph.edges(data=True)]

    labels = _labels(nodes, len(items), keys.node_labels, known_labels)
    attributes = _column(nodes, "node", keys.node_attributes, usual="attributes")
    edge_labels = _column(edges, "edge", keys.edge_labels, usual="label")
    weights = None if keys.edge_weights is False else _weights(edges, keys.edge_weights)
    others = [key for key in _keys(nodes) if key not in ("label", "attributes")]
    if others and keys.node_labels is None and keys.node_attributes is None:
        arguments = "node_labels=KEY, node_attributes=KEY"
        warn_unused(f"The nodes' data ({name_some(others)})", arguments)
    if keys.edge_weights is None:
        _warn_of_amounts(edges, keys.edge_labels, has_weights=weights is not None)
    is_directed = np.repeat([g.is_directed() for g in items], [g.number_of_edges() for g in items])
    return pack_each(
        ids,
        [len(graph) for graph in items],
        [_numbered_edges(graph) for graph in items],
        node_labels=_codes(labels),
        node_attributes=None if attributes is None else _vectors(attributes, nodes),
        edge_labels=_codes(edge_labels),
        edge_weights=weights,
        directed=is_directed & (directed is not False),
    )


def _warn_of_amounts(edges: list[_Element], labels: Key, has_weights: bool) -> None:
    """Name the data that is not used. Naming the labels leaves only the numbers in doubt."""
    label_keys = labels if isinstance(labels, tuple) else [labels or "label"]
    used = [*label_keys, "weight" if has_weights else None]
    unused = {
        str(key)
        for _, _, data in edges
        for key, value in data.items()
        if key not in used and (labels is None or key == "weight" or isinstance(value, Real))
    }
    if unused:
        arguments = "edge_labels=KEY, edge_weights=KEY"
        warn_unused(f"The edges' data ({name_some(sorted(unused))})", arguments)
    values = () if labels is not None else (data.get("label") for _, _, data in edges)
    if any(isinstance(v, float | np.floating) and v % 1 > 0 and v != 1.5 for v in values):
        warnings.warn(
            "The real numbers in the edges' 'label' are taken as categories. Use "
            "graphgram.as_graphs(graphs, edge_labels='label') if they are, and otherwise move them "
            "to 'weight', or to a key that edge_weights names.",
            GraphgramWarning,
            stacklevel=2,
        )


def _labels(nodes: list[_Element], graphs: int, asked: Key, known: Ints | None) -> list[Any] | None:
    """Return the nodes' labels or, if they have none and the graphs share them, their names."""
    names = [node for _, node, _ in nodes]
    if asked == NODE_ID and NODE_ID not in _keys(nodes):
        return names
    labels = _column(nodes, "node", asked, usual="label")
    if labels is not None or asked == () or not all(isinstance(name, str) for name in names):
        return labels
    distinct = set(names)
    if known is not None:
        are_labels = 2 * np.isin(_codes(list(distinct)) or [], known).sum() > len(distinct)
    else:
        are_names = 2 * sum(map(is_numbering, distinct)) < len(distinct)
        are_labels = are_names and are_shared(len(distinct), len(names), graphs)
    return names if are_labels else None


def _weights(edges: list[_Element], asked: Key) -> Floats | None:
    """Return the edges' weights. As in networkx, an edge that has none weighs 1."""
    key = asked or "weight"
    if not isinstance(key, str) or not any(key in data for _, _, data in edges):
        _column(edges, "edge", asked, usual="weight")  # This refuses a key that was asked for.
        return None
    values = [data.get(key) for _, _, data in edges]
    try:
        weights = np.array([1.0 if value is None else float(value) for value in values])
    except (TypeError, ValueError, OverflowError) as error:
        if asked:
            raise InputError(
                f"The edges' '{key}' is not always a number ({error}). Correct it."
            ) from None
        return None
    if gaps := sum(value is None for value in values):
        message = f"{gaps:,} of the edges have no '{key}', and so weigh 1. Give every edge one."
        warnings.warn(message, GraphgramWarning, stacklevel=2)
    return weights


def _numbered_edges(graph: Any) -> Any:
    number = {node: position for position, node in enumerate(graph)}
    return np.array([(number[u], number[v]) for u, v in graph.edges()], np.int64).reshape(-1, 2)


def _keys(elements: Iterable[_Element]) -> list[str]:
    return sorted({str(key) for _, _, data in elements for key in data})


def _column(elements: Sequence[_Element], what: str, asked: Key, usual: str) -> list[Any] | None:
    """Return each element's value under the key asked for or the usual one, if they have it."""
    if isinstance(asked, slice):
        raise InputError("Only PyG graphs have columns to slice. Give the name of a key.")
    if isinstance(asked, list | tuple):
        columns = list(filter(None, (_column(elements, what, key, usual) for key in asked)))
        return [_side_by_side(row) for row in zip(*columns, strict=True)] or None
    key = asked or usual
    if not any(key in data for _, _, data in elements):
        if asked and elements:
            present = _keys(elements)
            advice = suggest(key, present) if present else f"The {what}s carry no data at all."
            raise InputError(f"No {what} has the key '{key}'. {advice}")
        return None
    for name, item, data in elements:
        if key not in data:
            raise InputError(
                f"Graph '{name}': {what} {item!r} has no '{key}', though others do. "
                f"Give every {what} one."
            )
    return [data[key] for _, _, data in elements]


def _side_by_side(values: Iterable[Any]) -> list[Any]:
    """Return several keys' values, each of them a number, a text or a vector, as one list."""
    return [entry for value in values for entry in np.ravel(value).tolist()]


def _codes(labels: list[Any] | None) -> list[int] | None:
    return None if labels is None else [label_code(label) for label in labels]


def _vectors(values: list[Any], nodes: Sequence[_Element]) -> Floats:
    vectors: list[Floats] = []
    for value, (name, node, _) in zip(values, nodes, strict=True):
        width = len(vectors[0]) if vectors else -1
        try:
            vectors.append(np.asarray(value, float).reshape(width))
        except (TypeError, ValueError):
            raise InputError(
                f"Graph '{name}': node {node!r} has the attributes {value!r:.80}. "
                "Give every node the same count of numbers."
            ) from None
    return np.array(vectors)
