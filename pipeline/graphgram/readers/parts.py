"""What parsing some records gives: their graphs, and the rejects."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from graphgram.graphs import Graphs
from graphgram.support.edges import DroppedEdges
from graphgram.support.executors import IN_PROCESS, Executor

_MOST_JOBS_IN_PROCESS = 4  # So few are quicker to do here than to send to workers.
_Job = TypeVar("_Job")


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


def worth_sending(jobs: Iterator[_Job], executor: Executor) -> tuple[Iterator[_Job], Executor]:
    """Return the same jobs, and `executor` if there are enough of them to send to it."""
    first_jobs = list(islice(jobs, _MOST_JOBS_IN_PROCESS + 1))
    if len(first_jobs) <= _MOST_JOBS_IN_PROCESS:
        executor = IN_PROCESS
    # Jobs hold their records. Unlike a list, its iterator lets go of them once it is used up.
    return chain(iter(first_jobs), jobs), executor
