"""Node-link JSON, as networkx and D3 write it, and that of graph2vec (Narayanan et al. 2017)."""

import json
import re
from typing import Any

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.graph_files.elements import Element, FileGraph
from graphgram.readers.values import as_text, nests_too_deeply

_NOT_SPACE = re.compile(r"\S")


def parse_json(text: str, file: str) -> list[FileGraph]:
    """Return the graphs in one object, in a list of them, or in an object on each line."""
    if nests_too_deeply(text):
        raise InputError(
            f"{file}: the JSON nests deeper than the limit of {limits.DEEPEST_NESTING}. Check it."
        )
    graphs = []
    line, counted, end = 1, 0, 0
    while start := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = json.JSONDecoder().raw_decode(text, counted)
        except ValueError as error:
            raise InputError(
                f"{file}, line {getattr(error, 'lineno', line)}: the JSON is damaged or cut off "
                f"({getattr(error, 'msg', error)}). Repair it."
            ) from None
        graphs += [_graph(item, line) for item in (value if isinstance(value, list) else [value])]
    return graphs


def _graph(value: Any, line: int) -> FileGraph:
    try:
        own = {k: v for k, v in value.items() if k not in ("nodes", "links", "edges", "features")}
        edges = value["links"] if "links" in value else value["edges"]
        graph = FileGraph(line, None, directed=own.pop("directed", False) is True)
        own.pop("multigraph", None)
        graph.data = dict(own.pop("graph", None) or {}) | own
        graph.id = as_text(graph.data.get("id")) or None
        graph.edges = [_edge(edge, line) for edge in edges]
        if "nodes" in value:
            graph.nodes = [_node(node, number, line) for number, node in enumerate(value["nodes"])]
        else:
            features = value.get("features", {})
            labels = features.items() if isinstance(features, dict) else enumerate(features)
            graph.nodes = [Element(line, (as_text(n),), {"label": label}) for n, label in labels]
            graph.add_nodes_of_edges()
    except (AttributeError, KeyError, TypeError, ValueError):
        flaw = "it needs a list of 'edges' or 'links', each a pair or with a source and a target"
        return FileGraph(line, None, flaw=flaw)
    return graph


def _node(node: Any, number: int, line: int) -> Element:
    """A node with no id goes by its place in the list."""
    data = dict(node) if isinstance(node, dict) else {"id": node}
    return Element(line, (as_text(data.pop("id", number)),), data)


def _edge(edge: Any, line: int) -> Element:
    if isinstance(edge, list):
        source, target, *weight = edge
        edge = {"source": source, "target": target, "weight": weight}
    data = dict(edge)
    return Element(line, (as_text(data.pop("source")), as_text(data.pop("target"))), data)
