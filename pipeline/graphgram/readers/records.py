"""Parsing records one graph at a time, and packing the results into a part."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.packing import pack
from graphgram.readers import limits
from graphgram.readers.parts import Job, Part, Reject
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.atom_codes import Form
from graphgram.support.edges import LARGEST_WEIGHT

_MOST_CHARACTERS_IN_A_GROUP = 1 << 24


@dataclass(slots=True)
class Record:
    """A graph that is not yet parsed. Parsing may find its id, or move `line` to a fault."""

    file: str
    line: int
    id: str
    content: Any

    def __reduce__(self) -> tuple[Any, ...]:
        # This pickles several times quicker than the default.
        return Record, (self.file, self.line, self.id, self.content)

    def damaged(self, problem: str) -> InputError:
        """Return the error for a fault that casts doubt on the other records too."""
        return InputError(f"{self.file}, line {self.line}: {problem}")

    def check_size(self, nodes: int, edges: int) -> None:
        problem = limits.size_problem(nodes, edges)
        if problem:
            raise self.damaged(problem)


class BadRecord(ValueError):
    """One record gives no graph. The message is the reason for rejecting it."""


class ParsedGraph(NamedTuple):
    """One graph as its record gives it, before self loops and repeated edges are dropped."""

    nodes: int
    edges: Ints  # E x 2, numbered from 0.
    node_labels: Sequence[int] | Ints | None = None
    node_attributes: Floats | None = None
    edge_labels: Sequence[int] | Ints | None = None
    class_name: str | None = None
    smiles: str | None = None
    atom_codes: Ints | None = None
    edge_weights: Floats | None = None
    directed: bool | Array = False  # What the record declares, of all its edges or of each.


Parser = Callable[[Record], ParsedGraph]


def in_groups(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Yield groups of `size` records, or of fewer if they are long."""
    group = []
    characters = 0
    for record in records:
        group.append(record)
        if isinstance(record.content, str):
            characters += len(record.content)
        elif isinstance(record.content, np.ndarray):
            characters += record.content.size
        if len(group) == size or characters > _MOST_CHARACTERS_IN_A_GROUP:
            yield group
            group = []
            characters = 0
    if group:
        yield group


def in_jobs(
    records: Iterable[Record],
    parse: Parser,
    contents: Contents,
    size: int,
    directed: bool | None = None,
) -> Iterator[Job]:
    """Return jobs that each assemble a group of the records."""
    groups = in_groups(records, size)
    return (partial(assemble, group, parse, contents, directed) for group in groups)


def assemble(
    records: Iterable[Record], parse: Parser, contents: Contents, directed: bool | None = None
) -> Part:
    """Parse each record, and pack the graphs. A record that raises `BadRecord` becomes a reject.

    `directed`, unless it is None, overrides what the records declare.
    """
    kept = []
    parsed = []
    rejects = []
    for record in records:
        try:
            parsed.append(_checked(record, parse(record)))
            kept.append(record)
        except BadRecord as error:
            rejects.append(Reject(record.file, record.line, record.id, str(error)))

    def joined(field: str, *shape: int, dtype: type = np.int64) -> Any:
        """Return one field of all the graphs as an array, whose rows have the given shape."""
        parts: list[Array] = [
            np.asarray(getattr(graph, field), dtype).reshape(-1, *shape) for graph in parsed
        ]
        return np.concatenate([np.empty((0, *shape), dtype), *parts])

    def for_each_edge(values: list[Any], usual: float | bool) -> Any:
        """Return the edges' values as one array. A graph may give one for all, or None."""
        if all(value is None or value is usual for value in values):
            return None
        filled = (usual if value is None else value for value in values)
        return np.concatenate(
            [np.broadcast_to(v, len(graph.edges)) for v, graph in zip(filled, parsed, strict=True)]
        )

    arcs = (
        for_each_edge([graph.directed for graph in parsed], False) if directed is None else directed
    )
    node_counts = np.array([graph.nodes for graph in parsed], np.int64)
    edges = joined("edges", 2)
    edge_graphs = np.repeat(np.arange(len(parsed)), [len(graph.edges) for graph in parsed])
    _check_edges(kept, node_counts, edges, edge_graphs)
    classes = [graph.class_name for graph in parsed]
    width = contents.node_attributes
    # A part with no graphs counts as having them, so that joining it to molecules loses nothing.
    has_structures = all(graph.smiles is not None for graph in parsed)
    graphs, dropped = pack(
        [record.id for record in kept],
        node_counts,
        edge_graphs,
        edges,
        node_labels=joined("node_labels") if contents.node_labels else None,
        node_attributes=joined("node_attributes", width, dtype=float) if width else None,
        edge_labels=joined("edge_labels") if contents.edge_labels else None,
        classes=classes if any(classes) else None,
        smiles=[graph.smiles for graph in parsed] if has_structures else None,
        atom_codes=joined("atom_codes", len(Form)) if has_structures else None,
        edge_weights=for_each_edge([graph.edge_weights for graph in parsed], 1.0),
        directed=False if arcs is None else arcs,
    )
    return Part(graphs, rejects, dropped, [(record.file, record.line) for record in kept])


def _check_edges(records: list[Record], node_counts: Ints, edges: Ints, edge_graphs: Ints) -> None:
    """Raise for the first edge with a node that its graph does not have."""
    outside = ((edges < 0) | (edges >= node_counts[edge_graphs, None])).any(axis=1)
    if outside.any():
        source, target = edges[outside.argmax()]
        graph = edge_graphs[outside.argmax()]
        raise records[graph].damaged(
            f"the edge {source}, {target} has a node out of range, as its graph has "
            f"{node_counts[graph]:,} nodes. Number the nodes from 0 within each graph."
        )


def _checked(record: Record, graph: ParsedGraph) -> ParsedGraph:
    """Return the graph if it passes the checks that all formats share."""
    record.check_size(graph.nodes, len(graph.edges))
    if not graph.nodes:
        raise BadRecord("the graph has no nodes")
    if graph.node_attributes is not None and not np.isfinite(graph.node_attributes).all():
        raise BadRecord("a node attribute is missing, NaN or infinite")
    if graph.edge_weights is not None and not (np.abs(graph.edge_weights) <= LARGEST_WEIGHT).all():
        raise BadRecord(f"an edge's weight is missing, no number, or beyond {LARGEST_WEIGHT:g}")
    if not record.id:
        raise BadRecord("the id is empty")
    if not record.id.isascii():
        repaired = record.id.encode(errors="replace").decode()
        if repaired != record.id:
            record.id = repaired  # The reject must be fit to store.
            raise BadRecord("the id is not valid Unicode")
    return graph
