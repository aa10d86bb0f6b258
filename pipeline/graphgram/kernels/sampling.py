"""A sample of graphs, on which `fit` measures scales at a bounded cost."""

from collections.abc import Iterable, Iterator
from hashlib import shake_128

import numpy as np

from graphgram.graphs import DIGEST_BYTES, Graphs, has_edge_data
from graphgram.identities import identities
from graphgram.packing import concatenate
from graphgram.support.arrays import Array

_MOST_NODES_AND_EDGES = 4_000_000
_FEWEST_GRAPHS = 8  # So many are kept however large they are.


class GraphSample:
    """A seeded sample of the distinct graphs, in a random order.

    Each graph draws a ticket, which is its digest scrambled by the seed, and the lowest tickets
    win. So the sample is the same whatever the order of the collection and the size of its batches.
    """

    def __init__(self, most_graphs: int, seed: int) -> None:
        self._most_graphs = most_graphs
        self._mask = np.frombuffer(shake_128(str(seed).encode()).digest(DIGEST_BYTES), np.uint8)
        self._kept: list[Graphs] = []  # This has one batch, once any has been seen.
        self._tickets: Array = np.empty(0, f"S{DIGEST_BYTES}")
        self._lowest_dropped: bytes | None = None

    @property
    def graphs(self) -> Graphs:
        return self._kept[0]

    def watch(self, batches: Iterable[Graphs]) -> Iterator[Graphs]:
        """Yield the batches, sampling each as it passes."""
        for graphs in batches:
            self._add(graphs)
            yield graphs

    def _add(self, graphs: Graphs) -> None:
        digests = identities(graphs) if has_edge_data(graphs) else graphs.digests()
        scrambled = digests.view(np.uint8).reshape(len(graphs), DIGEST_BYTES) ^ self._mask
        tickets = scrambled.view(self._tickets.dtype).ravel()
        if self._lowest_dropped is not None:
            candidates = np.flatnonzero(tickets < self._lowest_dropped)
            if not len(candidates):
                return
            graphs, tickets = graphs[candidates], tickets[candidates]
        pool = concatenate([*self._kept, graphs])
        distinct, examples = np.unique(np.concatenate([self._tickets, tickets]), return_index=True)

        fitting = _count_within(_sizes(pool)[examples], _MOST_NODES_AND_EDGES)
        count = min(max(fitting, _FEWEST_GRAPHS), self._most_graphs)
        if count < len(distinct):
            self._lowest_dropped = distinct[count]
        self._kept = [pool[examples[:count]]]
        self._tickets = distinct[:count]


def first_graphs(graphs: Graphs, nodes_and_edges: int, fewest: int) -> Graphs:
    """Return the first graphs, up to that many nodes and edges in all, but at least `fewest`."""
    return graphs[: max(_count_within(_sizes(graphs), nodes_and_edges), fewest)]


def _sizes(graphs: Graphs) -> Array:
    return graphs.node_counts + np.diff(graphs.edge_offsets)


def _count_within(sizes: Array, total: int) -> int:
    return int(np.count_nonzero(np.cumsum(sizes) <= total))
