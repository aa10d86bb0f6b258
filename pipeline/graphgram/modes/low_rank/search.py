"""Neighbours from an index of the factor. Its candidates are ranked by the exact kernel."""

from functools import partial
from math import ceil

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.neighbors.index import COLUMNS, NeighborIndex
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.matrix import LowRank
from graphgram.matrix.low_rank import leading_columns
from graphgram.model import parts
from graphgram.model.features import StoredFeatures
from graphgram.modes.base import Neighbors
from graphgram.modes.lists import positions_in, starting_lists
from graphgram.store.factor import StoredFactor
from graphgram.store.records import NeighborResult, StoredFile
from graphgram.support.arrays import Ints, spans
from graphgram.support.progress import track

SEARCH_TASK_BYTES = 96 << 20
BYTES_PER_CANDIDATE = 17
RECALL_SAMPLE = 256

_CANDIDATES_PER_NEIGHBOR = 4
_FEWEST_GRAPHS_PER_SEARCH = 2560
_MOST_GRAPHS_PER_SCAN = 32_768


def search_index(
    context: Context, combined: Combined[StoredFactor], earlier: NeighborResult | None
) -> Neighbors:
    index = _build_index(context, combined, earlier)
    nearest = starting_lists(context, combined.dataset.graphs, earlier)
    _offer_candidates(context, combined, index, nearest, start=earlier.graphs if earlier else 0)
    recall = earlier.recall if earlier else _measure_recall(context, combined, nearest)
    return Neighbors(nearest, index, recall)


def shortlist_length(candidates: int, k: int, graphs: int) -> int:
    return min(max(candidates, _CANDIDATES_PER_NEIGHBOR * k), graphs)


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
    start: int,
) -> None:
    """Search for the graphs from `start` on, and offer each pair to both its graphs' lists."""
    features = combined.features
    graphs, k = nearest.rows.shape
    # A graph finds itself too, which takes one place.
    candidates = shortlist_length(context.config.neighbors.candidates + 1, k, graphs)
    # Earlier graphs are not searched again, so they hear of a new one only as its candidates.
    kept = candidates if start else min(candidates, 3 * k)

    per_task = _graphs_per_search(features, candidates, graphs - start)
    tasks = [slice(start + s.start, start + s.stop) for s in spans(graphs - start, per_task)]
    search = partial(_search, features, combined.matrix, index, candidates, kept)
    with track("neighbors: graphs", graphs - start) as advance:
        for number, found in context.executor.map(search, tasks):
            owners = positions_in(tasks[number])[:, None]
            nearest.offer(owners, found.rows, found.similarities)
            nearest.offer(found.rows, owners, found.similarities)
            advance(len(owners))


def _graphs_per_search(features: StoredFeatures, candidates: int, searched: int) -> int:
    """A task reads each shard that holds a candidate, so it takes as many graphs as will fit."""
    last_strip = features.rows(slice(max(0, features.size - features.tile), features.size))
    bytes_per_graph = last_strip.bytes_per_graph + BYTES_PER_CANDIDATE * candidates
    to_share_the_work = max(_FEWEST_GRAPHS_PER_SEARCH, ceil(searched / 8))
    return max(1, min(SEARCH_TASK_BYTES // bytes_per_graph, to_share_the_work))


def _search(
    features: StoredFeatures, factor: LowRank, file: StoredFile, count: int, kept: int, rows: slice
) -> NeighborLists:
    index = parts.shared_index(features.objects, file)
    own = positions_in(rows)[:, None]
    candidates = np.vstack([index.search(strip, count) for strip in factor.strips_of_rows(rows)])
    candidates[candidates == own] = NOBODY
    similarities = features.compare_with(features.rows(rows), candidates)
    found = NeighborLists.empty(len(own), kept)
    for part in spans(len(own), features.tile):
        found.offer(positions_in(part)[:, None], candidates[part], similarities[part])
    return found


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
