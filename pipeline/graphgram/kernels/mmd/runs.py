"""The graphs whose nodes are the rows, cut into runs whose sums of Gaussians fit in 32 bits.

A group is LANES consecutive runs. Both routes yield their sums a group at a time, so that nothing
as large as planes x graphs x graphs is ever held.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from graphgram.kernels.mmd.gaussians import longest_run
from graphgram.kernels.simd import LANES
from graphgram.support.arrays import Floats, Ints, cut_runs, spans
from graphgram.support.jit import jit


class Runs(NamedTuple):
    """Consecutive runs of nodes, each within one graph."""

    offsets: Ints  # Where each run's nodes start.
    graphs: Ints  # The graph of each run.

    @classmethod
    def of(cls, node_offsets: Ints, rates: Floats, planes: int) -> "Runs":
        return cls(*cut_runs(node_offsets, longest_run(rates, planes)))

    def split(self, size: int = LANES) -> list["Runs"]:
        """Return the runs in parts of this many, which by default are the groups."""
        return [
            Runs(self.offsets[part.start : part.stop + 1], self.graphs[part])
            for part in spans(len(self.graphs), size)
        ]


def by_graph(runs: Runs, by_run: Iterable[Floats]) -> Iterator[tuple[slice, Floats]]:
    """Turn each group's sums, which are planes x other graphs x runs, into sums for its graphs.

    Yields the graphs, and an array whose first columns are theirs. A graph that spans several
    groups is yielded with each of them, and its sums are complete the last time.
    """
    last_graph = -1
    carried: Floats = np.empty(0)
    for group, sums in zip(runs.split(), by_run, strict=True):
        graphs = slice(group.graphs[0], group.graphs[-1] + 1)
        columns = group.graphs - graphs.start
        if columns[-1] + 1 < len(columns):
            _join_runs(sums, columns)
        if graphs.start == last_graph:
            sums[:, :, 0] += carried
        last_graph, carried = group.graphs[-1], sums[:, :, columns[-1]].copy()
        yield graphs, sums


@jit(allocates=False)
def _join_runs(sums: Floats, columns: Ints) -> None:
    """Add each run's sums into its graph's column, which is never a later one."""
    for plane in sums:
        for row in plane:
            for run, column in enumerate(columns):
                value = row[run]
                row[run] = 0
                row[np.uint64(column)] += value
