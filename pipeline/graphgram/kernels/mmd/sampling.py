"""Samples of graphs and of their nodes, on which `fit` measures scales at a bounded cost."""

from collections.abc import Iterable, Iterator
from hashlib import shake_128

import numpy as np
from scipy.sparse import csr_array

from graphgram.graphs import DIGEST_BYTES, Graphs, concatenate
from graphgram.kernels.mmd.vectors import FactoredVectors
from graphgram.support.arrays import Array, offsets_of, owners

_MOST_NODES_AND_EDGES = 4_000_000
_FEWEST_GRAPHS = 8  # So many are kept however large they are.
_MOST_SHARES = 1 << 23
_FEWEST_NODES = 4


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
        digests = graphs.digests().view(np.uint8).reshape(len(graphs), DIGEST_BYTES)
        tickets = (digests ^ self._mask).view(self._tickets.dtype).ravel()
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


def sample_nodes(vectors: FactoredVectors, most_nodes: int | None = None) -> FactoredVectors:
    """Return evenly spaced nodes of each graph, with no step of smoothing left to do.

    A graph keeps every node unless it has over `most_nodes`, or its labels would spread so far
    that its vectors take much memory.
    """
    sizes = np.diff(vectors.offsets)
    shares_per_node = np.add.reduceat(_most_shares(vectors), vectors.offsets[:-1]) / sizes
    affordable = _MOST_SHARES / len(sizes) / np.maximum(shares_per_node, 1)
    counts = np.minimum(sizes, affordable.clip(_FEWEST_NODES, most_nodes).astype(np.int64))

    offsets = offsets_of(counts)
    graph = owners(offsets)
    places = np.arange(offsets[-1]) - offsets[graph]
    nodes = vectors.offsets[graph] + (2 * places + 1) * sizes[graph] // (2 * counts[graph])
    starts = np.arange(len(nodes) + 1)
    rows = csr_array((np.ones(len(nodes)), nodes, starts), shape=(len(nodes), sizes.sum()))
    for _ in range(vectors.steps_left):
        rows = rows @ vectors.step
    return vectors._replace(
        offsets=offsets, dense=vectors.dense[nodes], shares=rows @ vectors.shares, steps_left=0
    )


def _most_shares(vectors: FactoredVectors) -> Array:
    """Return a bound on the entries that each node's row has while it is multiplied out."""
    sizes = np.diff(vectors.offsets)
    graph_sizes = np.repeat(sizes, sizes)
    bound = np.diff(vectors.shares.indptr).astype(float)
    for _ in range(vectors.steps_left):
        bound = np.minimum(vectors.step.sign() @ bound, graph_sizes)
    return bound
