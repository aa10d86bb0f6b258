"""Neighbours from the cells, searched in rounds until the measured recall is high enough."""

import logging
from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.neighbor_graph import Links, places_in
from graphgram.learn.neighbors.cells import as_points
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.matrix import LowRank
from graphgram.model import parts
from graphgram.model.cells import Cells
from graphgram.model.features import StoredFeatures
from graphgram.modes.base import Neighbors
from graphgram.modes.lists import starting_links, starting_lists
from graphgram.modes.low_rank.visits import Visit, Visited, write_floors
from graphgram.modes.recall import find_truth
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Layer, NeighborResult, StoredFile
from graphgram.support.arrays import Ints, spans
from graphgram.support.hashing import digest
from graphgram.support.progress import track

log = logging.getLogger(__name__)

# A probe is one graph's visit to one cell.
FEWEST_PROBES = 16
MOST_PROBES = 256
RECALL_AIMED_AT = 0.96

_SPARE_LINKS = 16  # Links break ties by content, so they are chosen from longer lists.
_GRAPHS_PLACED_AT_ONCE = 16_384


def search_cells(
    context: Context, combined: Combined[StoredFactor], earlier: NeighborResult | None, links: int
) -> Neighbors:
    objects, graphs = context.objects, combined.dataset.graphs
    start = earlier.graphs if earlier else 0
    nearest = starting_lists(context, graphs, earlier)
    linked = starting_links(context, combined.graphs, links) if links else None
    k = nearest.rows.shape[1]
    truth = find_truth(context, combined, k, start)

    layers = [Cells(objects, layer, combined.features.kernel) for layer in combined.layers]
    visit = partial(
        Visit,
        key=digest([(layer.key, layer.directory.crc32c) for layer in combined.layers]),
        layers=layers,
        start=start,
        width=max(k, links + _SPARE_LINKS if links else 0),
        floors=write_floors(objects, nearest, start) if start else None,
    )
    most_cells = max(len(layer.directory) for layer in layers)
    asked = probes_for(context.config.neighbors.candidates, combined.layers[0], k)
    ranks = slice(0, max(asked, earlier.probes or 0) if earlier else asked)
    while True:
        _search_round(context, visit(ranks=ranks), nearest, linked)
        reached = truth.share_reached(nearest)
        log.debug("neighbors: %d cells give a recall of %.3f", ranks.stop, reached)
        has_gaps = nearest.has_gaps or (linked is not None and linked.lists.has_gaps)
        is_enough = reached >= RECALL_AIMED_AT or ranks.stop >= MOST_PROBES
        if ranks.stop >= most_cells or (is_enough and not has_gaps):
            return Neighbors(nearest, truth.recall_of(nearest), ranks.stop, linked)
        ranks = slice(ranks.stop, _more_probes(ranks.stop, reached))


def probes_for(candidates: int, layer: Layer, k: int) -> int:
    """Return the fewest cells that a graph visits, to meet about `candidates` graphs and 4 `k`."""
    return max(FEWEST_PROBES, ceil(max(candidates, 4 * k) * layer.cells / layer.graphs))


def place_stored(
    context: Context, combined: Combined[StoredFactor], model: StoredFile, start: int
) -> Iterator[Placement]:
    """Put the graphs from position `start` on into the clusters of a neighbour graph."""
    tasks = (
        (combined.features.within(rows), combined.matrix.within(rows), rows)
        for rows in spans(combined.dataset.graphs, _GRAPHS_PLACED_AT_ONCE, start)
    )
    cells = Cells(context.objects, combined.layers[0], combined.features.kernel)
    place = partial(_place_stored, context.objects, model, cells)
    return context.executor.in_order(place, tasks)


def _place_stored(
    store: Objects, file: StoredFile, cells: Cells, task: tuple[StoredFeatures, LowRank, slice]
) -> Placement:
    features, factor, rows = task
    model = parts.read_neighbor_clusters(store, file)
    points = np.vstack(list(map(as_points, factor.strips_of_rows(rows))))
    found = cells.search(features.rows(rows), points, model.probes, model.candidates_needed)
    return model.place_among(*found)


def _more_probes(probes: int, recall: float) -> int:
    """The share that is missed falls about in proportion to the probes."""
    factor = np.clip(1.15 * (1 - recall) / (1 - RECALL_AIMED_AT), 1.5, 4)
    wanted = ceil(probes * factor)
    return min(wanted, MOST_PROBES) if probes < MOST_PROBES else wanted


def _search_round(
    context: Context, visit: Visit, nearest: NeighborLists, links: Links | None
) -> None:
    places = places_in(links.order) if links else np.empty(0, np.int32)
    what = f"neighbors: graphs, in their cells {visit.ranks.start + 1} to {visit.ranks.stop}"
    with track(what, len(nearest.rows) - visit.start) as advance:
        runs_on_gpu = visit.layers[0].kernel.runs_on_gpu
        finished = context.executor.map(visit.resume, visit.regions(), lambda _: runs_on_gpu)
        for _, visited in finished:
            owners = visited.owners[:, None]
            nearest.offer(owners, visited.rows, visited.similarities)
            nearest.offer(visited.rows, owners, visited.similarities)
            nearest.offer(visited.earlier, visited.later, visited.gains)
            if links:
                _offer_links(links, places, visited)
            advance(len(owners))


def _offer_links(links: Links, places: Ints, visited: Visited) -> None:
    owners, others = visited.owners[:, None], visited.rows
    other_places = np.where(others == NOBODY, NOBODY, places[others])
    links.lists.offer(owners, other_places, visited.similarities)
    links.lists.offer(others, places[owners], visited.similarities)
    links.diagonal[visited.owners] = visited.diagonal
