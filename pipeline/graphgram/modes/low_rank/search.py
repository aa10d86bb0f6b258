"""Neighbours from an index of the factor. Its candidates are ranked by the exact kernel."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import ceil

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.neighbor_graph import Links, places_in
from graphgram.learn.neighbors.index import COLUMNS, NeighborIndex
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.matrix import LowRank
from graphgram.matrix.low_rank import leading_columns
from graphgram.model import parts
from graphgram.model.features import StoredFeatures
from graphgram.modes.base import Neighbors
from graphgram.modes.lists import positions_in, starting_links, starting_lists
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import NeighborResult, StoredFile
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.progress import track

SEARCH_TASK_BYTES = 96 << 20
BYTES_PER_CANDIDATE = 17
RECALL_SAMPLE = 256
PLACING_CANDIDATES = 200  # This is no setting, so that a graph's cluster depends on none.

_CANDIDATES_PER_NEIGHBOR = 4
_FEWEST_GRAPHS_PER_SEARCH = 2560
_MOST_GRAPHS_PER_SCAN = 32_768


def search_index(
    context: Context, combined: Combined[StoredFactor], earlier: NeighborResult | None, links: int
) -> Neighbors:
    index = _build_index(context, combined, earlier)
    nearest = starting_lists(context, combined.dataset.graphs, earlier)
    linked = starting_links(context, combined.graphs, links) if links else None
    _offer_candidates(
        context, combined, index, nearest, linked, start=earlier.graphs if earlier else 0
    )
    recall = earlier.recall if earlier else _measure_recall(context, combined, nearest)
    return Neighbors(nearest, index, recall, linked)


def place_stored(
    context: Context, combined: Combined[StoredFactor], model: StoredFile, start: int
) -> Iterator[Placement]:
    """Put the graphs from position `start` on into the clusters of a neighbour graph."""
    features, count = combined.features, combined.dataset.graphs - start
    per_task = _graphs_per_search(features, PLACING_CANDIDATES, count)
    tasks = [slice(start + span.start, start + span.stop) for span in spans(count, per_task)]
    place = partial(_place_stored, context.objects.committed, model, features, combined.matrix)
    return context.executor.in_order(place, tasks)


def nearest_clustered(
    objects: Objects,
    model: StoredFile,
    features: StoredFeatures,
    graphs: Encoded,
    rows: Iterable[Floats],
) -> tuple[Ints, Floats]:
    """Return candidates among a model's graphs, and the exact similarities of `graphs` to them.

    `rows` yields the rows that `graphs` have in the factor, some at a time.
    """
    index = parts.index_of_clustered(objects, model)
    count = min(PLACING_CANDIDATES, len(parts.read_neighbor_clusters(objects, model)))
    candidates = np.vstack([index.search(strip, count) for strip in rows])
    return candidates, features.compare_with(graphs, candidates)


def shortlist_length(candidates: int, k: int, graphs: int) -> int:
    return min(max(candidates, _CANDIDATES_PER_NEIGHBOR * k), graphs)


def _place_stored(
    objects: Objects, model: StoredFile, features: StoredFeatures, factor: LowRank, rows: slice
) -> Placement:
    graphs = features.rows(rows)
    found = nearest_clustered(objects, model, features, graphs, factor.strips_of_rows(rows))
    return parts.read_neighbor_clusters(objects, model).place_among(*found)


def _build_index(
    context: Context, combined: Combined[StoredFactor], earlier: NeighborResult | None
) -> StoredFile:
    factor, graphs = combined.matrix, combined.dataset.graphs
    leading = partial(leading_columns, COLUMNS)
    if earlier and earlier.index:
        index = parts.read_index(context.objects.committed, earlier.index)
        start = earlier.graphs
    else:
        sample = combined.graphs.shuffled(context.config.seed)[: NeighborIndex.sample_size(graphs)]
        index = NeighborIndex.train(factor.rows_at(sample, context.executor, leading), graphs)
        start = 0
    with track("neighbors: graphs indexed", graphs - start) as advance:
        for rows in factor.sweep(leading, context.executor, start=start):
            index.add(rows)
            advance(len(rows))
    return parts.write_index(context.objects, index)


def _offer_candidates(
    context: Context,
    combined: Combined[StoredFactor],
    index: StoredFile,
    nearest: NeighborLists,
    links: Links | None,
    start: int,
) -> None:
    """Search for the graphs from `start` on, and offer each pair to both its graphs' lists."""
    features = combined.features
    graphs, k = nearest.rows.shape
    # A graph finds itself too, which takes one place.
    candidates = shortlist_length(context.config.neighbors.candidates + 1, k, graphs)
    if links:
        candidates = max(candidates, links.lists.rows.shape[1] + 1)
    # Earlier graphs are not searched again, so they hear of a new one only as its candidates.
    kept = candidates if start else min(candidates, 3 * k)

    per_task = _graphs_per_search(features, candidates, graphs - start)
    tasks = [slice(start + s.start, start + s.stop) for s in spans(graphs - start, per_task)]
    search = partial(
        _search, features, combined.matrix, index, candidates, candidates if links else kept
    )
    places = places_in(links.order) if links else np.empty(0, np.int32)
    with track("neighbors: graphs", graphs - start) as advance:
        for number, (found, diagonal) in context.executor.map(search, tasks):
            owners = positions_in(tasks[number])[:, None]
            others, similarities = found
            nearest.offer(owners, others[:, :kept], similarities[:, :kept])
            nearest.offer(others[:, :kept], owners, similarities[:, :kept])
            if links:
                other_places = np.where(others == NOBODY, NOBODY, places[others])
                links.lists.offer(owners, other_places, similarities)
                links.lists.offer(others, places[owners], similarities)
                links.diagonal[tasks[number]] = diagonal
            advance(len(owners))


def _graphs_per_search(features: StoredFeatures, candidates: int, searched: int) -> int:
    """A task reads each shard that holds a candidate, so it takes as many graphs as will fit."""
    last_strip = features.rows(slice(max(0, features.size - features.tile), features.size))
    bytes_per_graph = last_strip.bytes_per_graph + BYTES_PER_CANDIDATE * candidates
    to_share_the_work = max(_FEWEST_GRAPHS_PER_SEARCH, ceil(searched / 8))
    return max(1, min(SEARCH_TASK_BYTES // bytes_per_graph, to_share_the_work))


def _search(
    features: StoredFeatures, factor: LowRank, file: StoredFile, count: int, kept: int, rows: slice
) -> tuple[NeighborLists, Floats]:
    """Return the best `kept` of `count` candidates, and each graph's similarity to itself."""
    index = parts.shared_index(features.objects, file)
    own = positions_in(rows)[:, None]
    candidates = np.vstack([index.search(strip, count) for strip in factor.strips_of_rows(rows)])
    candidates[candidates == own] = NOBODY
    graphs = features.rows(rows)
    similarities = features.compare_with(graphs, candidates)
    found = NeighborLists.empty(len(own), kept)
    for part in spans(len(own), features.tile):
        found.offer(positions_in(part)[:, None], candidates[part], similarities[part])
    strips = graphs.in_strips(features.tile)
    return found, np.concatenate([features.kernel.compare_pairs(strip, strip) for strip in strips])


def _measure_recall(
    context: Context, combined: Combined[StoredFactor], nearest: NeighborLists
) -> float:
    """Return the share of true neighbours in a sample's lists, by comparing it with every graph."""
    features = combined.features
    graphs, k = nearest.rows.shape
    sample = combined.graphs.shuffled(context.config.seed)[-RECALL_SAMPLE:]
    encoded = features.kernel.encode(combined.graphs.read(context.objects, sample))
    per_task = min(_MOST_GRAPHS_PER_SCAN, max(features.tile, ceil(graphs / 4)))
    scan = partial(_scan_features, features, encoded, sample, k)
    truth = NeighborLists.empty(len(sample), k)
    for _, found in context.executor.map(scan, spans(graphs, per_task)):
        truth.offer(np.arange(len(sample))[:, None], *found)
    return NeighborLists(nearest.rows[sample], nearest.similarities[sample]).recall(truth)


def _scan_features(
    features: StoredFeatures, graphs: Encoded, own: Ints, k: int, columns: slice
) -> NeighborLists:
    found = NeighborLists.empty(len(own), k)
    for first, block in features.scan(graphs, columns):
        found.offer_block(block, first, own)
    return found
