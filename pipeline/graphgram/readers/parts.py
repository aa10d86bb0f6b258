"""What parsing some records gives: their graphs, and the rejects."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphgram.graphs import DroppedEdges, Graphs


class Reject(NamedTuple):
    """A record that gave no graph."""

    file: str
    line: int
    id: str
    reason: str


class Part(NamedTuple):
    """The result of parsing consecutive records. Each record is either a graph or a reject."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges
    places: Sequence[tuple[str, int]] = ()  # The file and line of each graph.

    def reject(self, position: int, reason: str) -> Reject:
        """Return a reject that stands for the graph at this position."""
        file, line = self.places[position]
        return Reject(file, line, self.graphs.ids[position], reason)


Job = Callable[[], Part]
"""A call that parses some records. It can be pickled, and needs no access to the files."""
