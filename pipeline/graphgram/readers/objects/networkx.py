"""networkx graphs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphgram.errors import InputError, name_some, suggest
from graphgram.graphs import Graphs
from graphgram.readers.objects.common import FeatureKeys, Key, pack_each, positional_id, warn_unused
from graphgram.support.arrays import Floats
from graphgram.support.hashing import label_code

_Element = tuple[str, Any, Mapping[str, Any]]
"""A graph's id, one of its nodes or edges, and that one's data."""


def from_networkx(items: Sequence[Any], keys: FeatureKeys) -> Graphs:
    ids = [str(graph.graph.get("id", positional_id(n))) for n, graph in enumerate(items)]
    named = list(zip(ids, items, strict=True))
    nodes = [(name, node, data) for name, graph in named for node, data in graph.nodes(data=True)]
    edges = [(name, (u, v), data) for name, graph in named for u, v, data in graph.edges(data=True)]

    labels = _column(nodes, "node", keys.node_labels, usual="label")
    attributes = _column(nodes, "node", keys.node_attributes, usual="attributes")
    edge_labels = _column(edges, "edge", keys.edge_labels, usual="label")
    unused_of_nodes = _keys(nodes) if labels is None and attributes is None else []
    if unused_of_nodes:
        arguments = "node_labels=KEY, node_attributes=KEY"
        warn_unused(f"The nodes' data ({name_some(unused_of_nodes)})", arguments)
    unused_of_edges = _keys(edges) if edge_labels is None else []
    if unused_of_edges:
        warn_unused(f"The edges' data ({name_some(unused_of_edges)})", "edge_labels=KEY")
    return pack_each(
        ids,
        [len(graph) for graph in items],
        [_numbered_edges(graph) for graph in items],
        node_labels=_codes(labels),
        node_attributes=None if attributes is None else _vectors(attributes, nodes),
        edge_labels=_codes(edge_labels),
    )


def _numbered_edges(graph: Any) -> Any:
    number = {node: position for position, node in enumerate(graph)}
    return np.array([(number[u], number[v]) for u, v in graph.edges()], np.int64).reshape(-1, 2)


def _keys(elements: Iterable[_Element]) -> list[str]:
    return sorted({str(key) for _, _, data in elements for key in data})


def _column(elements: Sequence[_Element], what: str, asked: Key, usual: str) -> list[Any] | None:
    """Return each element's value under the key asked for or the usual one, if they have it."""
    if isinstance(asked, slice):
        raise InputError("Only PyG graphs have columns to slice. Give the name of a key.")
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
