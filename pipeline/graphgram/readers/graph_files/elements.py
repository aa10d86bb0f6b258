"""The values that a graph's file is parsed into, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.node_names import NODE_ID
from graphgram.readers.records import Record
from graphgram.readers.surveyed import ListedGraph

IDENTIFYING_KEYS = {"node": ("id",), "edge": ("source", "target")}


class Element(NamedTuple):
    """A node, with its id, or an edge, with its two ends."""

    line: int
    names: tuple[str, ...]
    data: dict[str, Any]
    directed: bool | None = None  # None is as the graph says.


@dataclass
class FileGraph:
    """A graph as its file gives it."""

    line: int
    id: str | None
    data: dict[str, Any] = field(default_factory=dict)
    nodes: list[Element] = field(default_factory=list)
    edges: list[Element] = field(default_factory=list)
    directed: bool = False
    flaw: str | None = None  # A reason to reject it.

    def check_size(self, file: str, line: int) -> None:
        problem = limits.size_problem(len(self.nodes), len(self.edges))
        if problem:
            raise InputError(f"{file}, line {line}: {problem}")

    def add_nodes_of_edges(self) -> None:
        """Add the ends that are not listed as nodes, for a format that need not list them."""
        listed = {node.names[0] for node in self.nodes}
        lines = {
            name: edge.line for edge in self.edges for name in edge.names if name not in listed
        }
        self.nodes += [Element(line, (name,), {}) for name, line in lines.items()]

    def listed(self, record: Record) -> ListedGraph:
        """Number the nodes, and make columns of the data. A flaw moves the record to its line."""
        if self.flaw:
            return ListedGraph(data=self.data, flaw=self.flaw)
        numbers: dict[str, int] = {}
        for node in self.nodes:
            if node.names[0] in numbers:
                record.line = node.line
                return ListedGraph(
                    data=self.data, flaw=f"the node '{node.names[0]}' is listed twice"
                )
            numbers[node.names[0]] = len(numbers)
        ends = []
        for edge in self.edges:
            for name in edge.names:
                if name not in numbers:
                    record.line = edge.line
                    raise record.damaged(
                        f"the edge has the node '{name}', which its graph does not. "
                        "Add it, or correct the edge."
                    )
                ends.append(numbers[name])
        arcs = [self.directed if edge.directed is None else edge.directed for edge in self.edges]
        return ListedGraph(
            nodes=len(numbers),
            edges=np.array(ends, np.int64).reshape(-1, 2),
            node_columns={NODE_ID: list(numbers)} | _columns_of(self.nodes),
            edge_columns=_columns_of(self.edges),
            data=self.data,
            directed=np.array(arcs) if any(arcs) else False,
        )


def check_depth(depth: int, file: str, line: int) -> None:
    if depth > limits.DEEPEST_NESTING:
        raise InputError(
            f"{file}, line {line}: it nests deeper than the limit of {limits.DEEPEST_NESTING}. "
            "Check it."
        )


def _columns_of(elements: list[Element]) -> dict[str, list[Any]]:
    names = {name for element in elements for name in element.data}
    return {str(name): [element.data.get(name) for element in elements] for name in names}
