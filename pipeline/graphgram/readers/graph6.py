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
        numbered = enumerate(self.files[0].lines(limits.LONGEST_RECORD), 1)
        lines = ((line, text) for line, raw in numbered if (text := _HEADER.sub("", raw).strip()))
        records = (
            Record(self.name, line, record_id(self.digest, number), text)
            for number, (line, text) in enumerate(lines, 1)
        )
        return in_jobs(records, _parse, self.contents, size)


def _parse(record: Record) -> ParsedGraph:
    import networkx as nx
    from networkx.readwrite.graph6 import data_to_n

    text = record.content
    if not _GRAPH.fullmatch(text):
        raise BadRecord("the line is neither graph6 nor sparse6")
    is_sparse = text.startswith(":")
    try:
        nodes, _ = data_to_n([ord(letter) - 63 for letter in text.removeprefix(":")[:8]])
        record.check_size(nodes, 0)
        if is_sparse and nodes > limits.NODES_PER_EDGE * len(text) + _MOST_ISOLATED_NODES:
            raise record.damaged(
                f"the graph claims {nodes:,} nodes, nearly all with no edge. Correct the line."
            )
        graph = (nx.from_sparse6_bytes if is_sparse else nx.from_graph6_bytes)(text.encode())
    except (nx.NetworkXError, IndexError):
        raise BadRecord("the line's length does not suit its count of nodes") from None
    return ParsedGraph(nodes, np.array(list(graph.edges()), np.int64).reshape(-1, 2))
