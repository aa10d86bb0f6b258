"""McKay's graph6 and sparse6, with a graph on each line."""

import re
from collections.abc import Iterator

import numpy as np

from graphgram.graphs import Contents
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.parts import Job
from graphgram.readers.records import BadRecord, ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.values import record_id

_HEADER = re.compile(">>(graph6|sparse6)<<")
_GRAPH = re.compile(":?[?-~]+")
_MOST_ISOLATED_NODES = 100_000  # networkx makes an object for each.


class Graph6Text(Source):
    format = "graph6"
    description = "graph6"
    declares_direction = True
    contents = Contents(node_labels=False, node_attributes=0, edge_labels=False)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix in (".g6", ".s6", ".graph6") or bool(_HEADER.match(file.head()))

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(self._records(), _parse, self.contents, size)

    def _records(self) -> Iterator[Record]:
        """Check the nodes that sparse6 claims here, as networkx is slow to make them."""
        numbered = enumerate(self.files[0].lines(limits.LONGEST_RECORD), 1)
        lines = ((line, text) for line, raw in numbered if (text := _HEADER.sub("", raw).strip()))
        all_nodes = most_edges = 0
        for number, (line, text) in enumerate(lines, 1):
            record = Record(self.name, line, record_id(self.digest, number), text)
            most_edges += 6 * len(text)  # An edge takes a bit or more.
            if text.startswith(":") and _GRAPH.fullmatch(text):
                nodes = _node_count(text)
                record.check_size(nodes, 0)
                if nodes > limits.NODES_PER_EDGE * len(text) + _MOST_ISOLATED_NODES:
                    raise record.damaged(
                        f"the graph claims {nodes:,} nodes, nearly all with no edge. "
                        "Correct the line."
                    )
                all_nodes += nodes
                if problem := limits.unlisted_nodes_problem(all_nodes, most_edges):
                    raise record.damaged(problem)
            yield record


def _node_count(text: str) -> int:
    """Return the count that starts the line, or 0 if that is cut off."""
    from networkx.readwrite.graph6 import data_to_n

    try:
        return int(data_to_n([ord(letter) - 63 for letter in text[1:9]])[0])
    except IndexError:
        return 0


def _parse(record: Record) -> ParsedGraph:
    import networkx as nx

    text = record.content
    if not _GRAPH.fullmatch(text):
        raise BadRecord("the line is neither graph6 nor sparse6")
    is_sparse = text.startswith(":")
    try:
        graph = (nx.from_sparse6_bytes if is_sparse else nx.from_graph6_bytes)(text.encode())
    except (nx.NetworkXError, IndexError):
        raise BadRecord("the line's length does not suit its count of nodes") from None
    return ParsedGraph(len(graph), np.array(list(graph.edges()), np.int64).reshape(-1, 2))
