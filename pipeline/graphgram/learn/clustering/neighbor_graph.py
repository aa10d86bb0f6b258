"""The sparse graph that links each graph of a collection to its nearest others.

A dense affinity mostly shows size, since every graph is somewhat like all those of its size. Links
to the nearest few, weighted by rank alone, follow the groups whatever the kernel's scale.

The choices that shape the result are the constants and the three functions at the top.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from graphgram.learn.neighbors.nearest import NOBODY, TIED, NeighborLists
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Executor

FEWEST_LINKS = 8
MOST_LINKS = 60
LINKED_SHARE = 0.5  # A graph links to this share of a cluster of the mean size.
MOST_LINKS_IN_ALL = 16_000_000  # This bounds the memory of a large collection.
UNIFORM_SHARE = 0.02  # Weight spread evenly over all pairs, as a share of the links' weight.
VOTERS = 8  # A later graph joins the cluster that this many of its neighbours favour.


def link_count(graphs: int, k: int) -> int:
    """Return how many neighbours each graph links to, when `k` clusters are sought."""
    usual = min(LINKED_SHARE * graphs / k, MOST_LINKS, MOST_LINKS_IN_ALL / graphs)
    others_in_cluster = ceil(graphs / k) - 1  # In a tiny collection, more would join the clusters.
    return min(max(int(usual), FEWEST_LINKS), max(others_in_cluster, 2), graphs - 1)


def rank_weights(count: int) -> Floats:
    """Return the weights of the links to a graph's first, second, ... neighbour."""
    return 1 / np.arange(1, count + 1)


def as_points(eigenvectors: Floats) -> Floats:
    """Return the points that k-means clusters: the rows, scaled to unit length."""
    norms = np.linalg.norm(eigenvectors, axis=1, keepdims=True)
    return eigenvectors / np.where(norms > 0, norms, 1)


_UNRELATED_SHARE = 1e-6  # A smaller similarity, as a share of the mean diagonal, makes no link.
_COPY_HOPS = 4
_MOST_COMPARED = 1024
_ROWS_AT_ONCE = 16_384


class Links(NamedTuple):
    """Each graph's nearest others, in a form that does not depend on the order of the input.

    There is a list for each position in the collection. It names graphs by their place in `order`,
    and so it breaks ties by their content.
    """

    lists: NeighborLists
    order: Ints  # The graphs' positions, shuffled by content.
    diagonal: Floats  # Each graph's similarity to itself, by position.

    @property
    def least_similarity(self) -> float:
        """The similarity that a link must exceed."""
        return least_similarity(float(self.diagonal.mean()))

    @property
    def outliers(self) -> Array:
        """Whether each graph is similar to no other."""
        return self.lists.similarities[:, 0] <= self.least_similarity


def least_similarity(mean_diagonal: float) -> float:
    """Return the similarity that a link must exceed."""
    return _UNRELATED_SHARE * mean_diagonal


def places_in(order: Ints) -> Ints:
    """Return the place in `order` of each position."""
    return np.argsort(order).astype(np.int32)


def scan_links(
    matrix: KernelMatrix, count: int, order: Ints, executor: Executor = IN_PROCESS
) -> Links:
    """Find each graph's `count` nearest others, in one pass over a matrix."""
    found = executor.gather(partial(_scan_strip, matrix, count, places_in(order)), matrix.strips())
    rows, similarities = (np.vstack(column) for column in zip(*found, strict=True))
    return Links(NeighborLists(rows, similarities), order, matrix.diagonal(executor))


def link_weights(similarities: Floats, least_similarity: float) -> Floats:
    """Return a weight for each entry of some sorted lists. Tied entries share their weights."""
    linked = similarities > least_similarity
    values = np.where(linked, similarities, 0)
    starts_tie = np.ones(values.shape, bool)
    starts_tie[:, 1:] = values[:, :-1] - values[:, 1:] > TIED * values[:, :-1]
    ties = np.cumsum(starts_tie) - 1
    by_rank = np.tile(rank_weights(values.shape[1]), len(values))
    shared = np.bincount(ties, by_rank) / np.bincount(ties)
    return (shared[ties].reshape(values.shape) * linked).astype(np.float32)


def is_same(similarities: Floats, diagonal: Floats) -> Array:
    """Tell which similarities equal a graph's similarity to itself, but for rounding."""
    return np.abs(similarities - diagonal) <= TIED * diagonal


@dataclass(frozen=True)
class Nodes:
    """The nodes of the neighbour graph, numbered by content.

    Graphs that the kernel cannot tell apart are copies. They share a node, so nothing splits them.
    """

    of_graph: Ints  # Each graph's node. An outlier has NOBODY.
    firsts: Ints  # The position of one graph of each node.
    counts: Ints  # The number of graphs in each node.

    def __len__(self) -> int:
        return len(self.firsts)


@dataclass(frozen=True)
class NeighborGraph:
    """Symmetric weights between nodes, each of which stands for `counts` graphs."""

    weights: csr_array
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def degrees(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1), np.float64)

    def components(self) -> Ints:
        """Return the number of each node's connected component."""
        # The weights are symmetric, and the search for strong components does not transpose them.
        _, numbers = connected_components(self.weights, connection="strong")
        return np.asarray(numbers)

    def merged(self, groups: Ints) -> csr_array:
        """Return the sums of the weights between groups of nodes."""
        membership = membership_of(groups)
        return csr_array(membership.T @ (self.weights @ membership))


def membership_of(groups: Ints) -> csr_array:
    """Return a matrix with a row for each item, which holds a 1 in the column of its group."""
    starts = np.arange(len(groups) + 1, dtype=np.int32)
    return csr_array((np.ones(len(groups), np.float32), groups.astype(np.int32), starts))


def find_nodes(links: Links, exact: KernelMatrix, identities: Array) -> Nodes:
    """Group the copies. Graphs with equal `identities` are known to be copies beforehand."""
    places = places_in(links.order)
    _, firsts, kinds = np.unique(identities[links.order], return_index=True, return_inverse=True)
    leaders: Ints = firsts[kinds].astype(np.int32)  # For each place, the first that holds a copy.

    owners, others, filled = _listed_copies(links, places)
    leaders = _spread_leaders(len(places), leaders[owners], leaders[others])[leaders]

    # A list that is full of copies may have had no room for other copies, which differ by rounding.
    crowded, sizes = np.unique(leaders[filled], return_counts=True)
    crowded = np.sort(crowded[np.argsort(-sizes, kind="stable")[:_MOST_COMPARED]])
    if len(crowded) > 1:
        positions = links.order[crowded]
        values, diagonal = exact.take(positions, positions), links.diagonal[positions]
        same = is_same(values, diagonal) & is_same(values, diagonal[:, None])
        np.fill_diagonal(same, True)
        renamed = np.arange(len(places))
        renamed[crowded] = crowded[same.argmax(axis=1)]
        leaders = renamed[leaders]

    linked = links.order[~links.outliers[links.order]]
    _, firsts, nodes, counts = np.unique(
        leaders[places[linked]], return_index=True, return_inverse=True, return_counts=True
    )
    of_graph = np.full(len(places), NOBODY, np.int32)
    of_graph[linked] = nodes
    return Nodes(of_graph, linked[firsts], counts)


def build_graph(links: Links, nodes: Nodes, count: int) -> NeighborGraph:
    """Link each node to its first `count` neighbours, once for each of the graphs that it holds."""
    node_at_place = nodes.of_graph[links.order]
    parts = []
    for span in spans(len(nodes), _ROWS_AT_ONCE):
        owners = nodes.firsts[span]
        weights = link_weights(links.lists.similarities[owners, :count], links.least_similarity)
        targets = node_at_place[links.lists.rows[owners, :count]]
        rows, columns = np.nonzero((weights > 0) & (targets != NOBODY))
        values = weights[rows, columns] * nodes.counts[span][rows].astype(np.float32)
        places = (rows.astype(np.int32), targets[rows, columns])
        parts.append(csr_array((values, places), shape=(len(owners), len(nodes))))
    directed = csr_array(vstack(parts))
    del parts
    return NeighborGraph(csr_array(directed + directed.T), nodes.counts)


def with_bridges(
    graph: NeighborGraph, firsts: Ints, exact: KernelMatrix, least_similarity: float
) -> NeighborGraph:
    """Give each connected component one graph's worth of links to the most similar graphs outside.

    Without them, nothing would say which components belong together. This is repeated until the
    graph is connected, or its components have no similarity to each other. `firsts` gives the
    position of one graph of each node.
    """
    while True:
        components = graph.components()
        by_degree = np.argsort(-graph.degrees, kind="stable")
        _, highest = np.unique(components[by_degree], return_index=True)
        hubs = by_degree[np.sort(highest)]
        if len(hubs) == 1:
            return graph
        # The nodes are in a shuffled order, so the first ones are a sample.
        targets = np.union1d(hubs[:_MOST_COMPARED], np.arange(min(len(graph), _MOST_COMPARED)))
        nearest = NeighborLists.empty(len(hubs), FEWEST_LINKS)
        in_stored_order = np.argsort(firsts[hubs])
        blocks = exact.take_in_runs(firsts[hubs[in_stored_order]], firsts[targets], _MOST_COMPARED)
        for span, values in zip(spans(len(hubs), _MOST_COMPARED), blocks, strict=True):
            owners = in_stored_order[span, None]
            outside = components[hubs[owners]] != components[targets]
            nearest.offer(owners, np.where(outside, targets, NOBODY), values)
        weights = link_weights(nearest.similarities, least_similarity)
        rows, columns = np.nonzero(weights)
        if not len(rows):
            return graph
        ends = (hubs[rows].astype(np.int32), nearest.rows[rows, columns])
        bridges = coo_array((weights[rows, columns], ends), shape=graph.weights.shape)
        graph = replace(graph, weights=csr_array(graph.weights + (bridges + bridges.T)))


def _listed_copies(links: Links, places: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the two places of each listed pair of copies, and those whose lists hold no other."""
    owners, others, filled = [], [], []
    for span in spans(len(places), _ROWS_AT_ONCE):
        listed, values = links.lists.rows[span], links.lists.similarities[span]
        same = is_same(values, links.diagonal[span, None])
        same &= is_same(values, links.diagonal[links.order[listed]])
        rows, columns = np.nonzero(same)
        owners.append(places[span][rows])
        others.append(listed[rows, columns])
        filled.append(places[span][same.all(axis=1)])
    return np.concatenate(owners), np.concatenate(others), np.concatenate(filled)


def _spread_leaders(size: int, owners: Ints, others: Ints) -> Ints:
    """Return for each place the lowest one that it reaches through pairs of copies.

    A few hops reach all true copies. With no limit, a chain of graphs that each differ from the
    next by less than rounding would become one node, however far apart its ends are.
    """
    leaders = np.arange(size, dtype=np.int32)
    for _ in range(_COPY_HOPS):
        lowest = np.minimum(leaders[owners], leaders[others])
        np.minimum.at(leaders, owners, lowest)
        np.minimum.at(leaders, others, lowest)
    return leaders


def _scan_strip(matrix: KernelMatrix, count: int, places: Ints, rows: slice) -> NeighborLists:
    found = NeighborLists.empty(rows.stop - rows.start, count)
    own = np.arange(rows.start, rows.stop)
    for columns in matrix.strips():
        found.offer_block(matrix.block(rows, columns), columns.start, own, names=places)
    return found
