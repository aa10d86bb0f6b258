"""The neighbour lists that a search starts from, in either mode."""

import numpy as np

from graphgram.context import Context, Ingested
from graphgram.learn.clustering.neighbor_graph import Links
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.store import results
from graphgram.store.records import NeighborResult
from graphgram.support.arrays import Ints


def starting_lists(context: Context, graphs: int, earlier: NeighborResult | None) -> NeighborLists:
    """Return a list for each graph: its `earlier` one if it has one, and otherwise an empty one."""
    k = max(1, context.config.neighbors.k)  # A search for the clustering still measures its recall.
    nearest = NeighborLists.empty(graphs, min(k, graphs - 1))
    if earlier:
        store = context.objects.committed
        rows, similarities = results.read_neighbors(store, earlier.lists, earlier.graphs)
        nearest.rows[: earlier.graphs, : rows.shape[1]] = rows
        nearest.similarities[: earlier.graphs, : rows.shape[1]] = similarities
    return nearest


def starting_links(context: Context, graphs: Ingested, count: int) -> Links:
    """Return empty lists of `count` links for each graph, and a diagonal to fill in."""
    size = graphs.dataset.graphs
    order = graphs.shuffled(context.config.seed)
    return Links(NeighborLists.empty(size, count), order, np.empty(size, np.float32))


def positions_in(span: slice) -> Ints:
    return np.arange(span.start, span.stop)
