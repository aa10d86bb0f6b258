"""For formats that are read a graph at a time: records in, a packed part out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents, pack
from graphgram.readers import limits
from graphgram.readers.source import Job, Part, Reject
from graphgram.support.arrays import Array, Floats, Ints

_RUN_CHARACTERS = 1 << 24


@dataclass(slots=True)
class Record:
    """A graph that is not yet parsed. Parsing may find its id, or move `line` to a fault."""

    file: str
    line: int
    id: str
    content: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (
            self.file,
            self.line,
            self.id,
            self.content,
        )  # Several times quicker than the default.

    def damaged(self, problem: str) -> InputError:
        """For a fault that casts doubt on the other records too."""
        return InputError(f"{self.file}, line {self.line}: {problem}")

    def check_size(self, nodes: int, edges: int) -> None:
        if problem := limits.oversize(nodes, edges):
            raise self.damaged(problem)


class BadRecord(ValueError):
    """The message is the reason for rejecting the record."""


class Parsed(NamedTuple):
    nodes: int
    edges: Ints  # E x 2, numbered from 0
    node_labels: Sequence[int] | Ints | None = None
    node_attributes: Floats | None = None
    edge_labels: Sequence[int] | Ints | None = None
    class_name: str | None = None


Parser = Callable[[Record], Parsed]


def in_runs(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Of `size` records, or fewer if their texts are long."""
    run, characters = [], 0
    for record in records:
        run.append(record)
        characters += len(record.content) if isinstance(record.content, str) else 0
        if len(run) == size or characters > _RUN_CHARACTERS:
            yield run
            run, characters = [], 0
    if run:
        yield run


def in_jobs(
    records: Iterable[Record], parse: Parser, contents: Contents, size: int
) -> Iterator[Job]:
    return (partial(assemble, run, parse, contents) for run in in_runs(records, size))


def assemble(records: Iterable[Record], parse: Parser, contents: Contents) -> Part:
    kept, parsed, rejects = [], [], []
    for record in records:
        try:
            parsed.append(_checked(record, parse(record)))
            kept.append(record)
        except BadRecord as error:
            rejects.append(Reject(record.file, record.line, record.id, str(error)))

    def joined(field: str, *shape: int, dtype: type = np.int64) -> Any:
        parts: list[Array] = [
            np.asarray(getattr(graph, field), dtype).reshape(-1, *shape) for graph in parsed
        ]
        return np.concatenate([np.empty((0, *shape), dtype), *parts])

    counts, edges = np.array([graph.nodes for graph in parsed], np.int64), joined("edges", 2)
    edge_graphs = np.repeat(np.arange(len(parsed)), [len(graph.edges) for graph in parsed])
    if (outside := ((edges < 0) | (edges >= counts[edge_graphs, None])).any(axis=1)).any():
        (source, target), graph = edges[outside.argmax()], edge_graphs[outside.argmax()]
        raise kept[graph].damaged(
            f"the edge {source}, {target} has a node out of range, as its graph has {counts[graph]:,} nodes. "
            "Number the nodes from 0 within each graph."
        )
    classes = [graph.class_name for graph in parsed]
    graphs, dropped = pack(
        [record.id for record in kept],
        counts,
        edge_graphs,
        edges,
        node_labels=joined("node_labels") if contents.node_labels else None,
        node_attributes=joined("node_attributes", width, dtype=float)
        if (width := contents.node_attributes)
        else None,
        edge_labels=joined("edge_labels") if contents.edge_labels else None,
        classes=classes if any(classes) else None,
    )
    return Part(graphs, rejects, dropped, [(record.file, record.line) for record in kept])


def _checked(record: Record, graph: Parsed) -> Parsed:
    record.check_size(graph.nodes, len(graph.edges))
    if not graph.nodes:
        raise BadRecord("the graph has no nodes")
    if graph.node_attributes is not None and not np.isfinite(graph.node_attributes).all():
        raise BadRecord("a node attribute is missing, NaN or infinite")
    if not record.id:
        raise BadRecord("the id is empty")
    if not record.id.isascii() and record.id != (
        repaired := record.id.encode(errors="replace").decode()
    ):
        record.id = repaired
        raise BadRecord("the id is not valid Unicode")
    return graph
