"""Neighbours from the cells, searched in rounds until the measured recall is high enough."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.neighbor_graph import places_in
from graphgram.learn.neighbors.cells import as_points
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.matrix import LowRank
from graphgram.model import parts
from graphgram.model.cells import QUERY_PROBES_FACTOR, Cells
from graphgram.model.features import StoredFeatures
from graphgram.modes.base import Neighbors
from graphgram.modes.lists import starting_links, starting_lists
from graphgram.modes.low_rank.refinement import NEIGHBORS_FOLLOWED, Refinement, Tracker
from graphgram.modes.low_rank.visits import Visit, Visited, write_floors
from graphgram.modes.recall import find_truth
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Layer, NeighborResult, StoredFile
from graphgram.support.arrays import spans
from graphgram.support.executors import Item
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
    search = _Search(context, combined, earlier, links)
    most_cells = max(layer.cells for layer in combined.layers)
    asked = probes_for(context.config.neighbors.candidates, combined.layers[0], search.k)
    ranks = slice(0, max(asked, earlier.probes or 0) if earlier else asked)
    while True:
        search.visit(ranks)
        if ranks.stop >= most_cells:
            return search.result(ranks.stop)
        search.refine()
        is_enough = search.reached >= RECALL_AIMED_AT or ranks.stop >= MOST_PROBES
        if is_enough and not search.has_gaps:
            return search.result(max(ranks.stop, search.probes_for_later_graphs()))
        ranks = slice(ranks.stop, _more_probes(ranks.stop, search.reached))


class _Search:
    """The lists found so far, and the two kinds of round that improve them."""

    def __init__(
        self,
        context: Context,
        combined: Combined[StoredFactor],
        earlier: NeighborResult | None,
        links: int,
    ) -> None:
        objects, start = context.objects, earlier.graphs if earlier else 0
        self._executor = context.executor
        self._nearest = starting_lists(context, combined.dataset.graphs, earlier)
        self._links = starting_links(context, combined.graphs, links) if links else None
        self._places = places_in(self._links.order) if self._links else np.empty(0, np.int32)
        self.k = self._nearest.rows.shape[1]
        self._truth = find_truth(context, combined, self.k, start)

        layers = [Cells(objects, layer, combined.features.kernel) for layer in combined.layers]
        # Refining needs the place of every graph, which only a search of all of them learns.
        self._tracker = Tracker(layers[0]) if len(layers) == 1 and not start else None
        self._visit = Visit(
            key=digest([(layer.key, layer.directory.crc32c) for layer in combined.layers]),
            layers=layers,
            ranks=slice(0, 0),
            start=start,
            width=max(self.k, NEIGHBORS_FOLLOWED, links + _SPARE_LINKS if links else 0),
            floors=write_floors(objects, self._nearest, start) if start else None,
        )

    @property
    def reached(self) -> float:
        return self._truth.share_reached(self._nearest)

    @property
    def has_gaps(self) -> bool:
        return self._nearest.has_gaps or (self._links is not None and self._links.lists.has_gaps)

    def visit(self, ranks: slice) -> None:
        """Compare each graph with the members of those of its nearest cells."""
        visit = replace(self._visit, ranks=ranks)
        regions = visit.regions()
        what = f"in their cells {ranks.start + 1} to {ranks.stop}"
        for number, visited in self._run(what, visit.resume, regions):
            if self._links:
                self._links.diagonal[visited.owners] = visited.diagonal
            if self._tracker and not ranks.start:
                self._tracker.locate(regions[number], visited)

    def refine(self) -> None:
        """Compare neighbours' neighbours, for as long as that promises to reach the recall."""
        if self._tracker is None:
            return
        refinement = Refinement(self._visit.key, self._visit.layers[0], self._visit.width)
        gain = 1.0
        while 0 < RECALL_AIMED_AT - self.reached < gain:
            before, pairs = self.reached, self._tracker.next_round()
            deque(self._run("with their neighbours' neighbours", refinement.resume, pairs), 0)
            gain = self.reached - before

    def probes_for_later_graphs(self) -> int:
        """A query follows no neighbours, so it may need more cells than the search visited."""
        if self._tracker is None:
            return 0
        cells = self._tracker.cells_for_queries(self._executor, self._truth, RECALL_AIMED_AT)
        return min(ceil(cells / QUERY_PROBES_FACTOR), MOST_PROBES)

    def result(self, probes: int) -> Neighbors:
        return Neighbors(self._nearest, self._truth.recall_of(self._nearest), probes, self._links)

    def _run(
        self, what: str, task: Callable[[Item], Visited], items: Iterable[Item]
    ) -> Iterator[tuple[int, Visited]]:
        """Yield each task's number and result, once the lists have taken that in."""
        runs_on_gpu = self._visit.layers[0].kernel.runs_on_gpu
        graphs = len(self._nearest.rows) - self._visit.start
        with track(f"neighbors: graphs, {what}", graphs) as advance:
            for number, visited in self._executor.map(task, items, lambda _: runs_on_gpu):
                self._take_in(visited)
                advance(len(visited.owners))
                yield number, visited
        log.debug("neighbors: a recall of %.3f %s", self.reached, what)

    def _take_in(self, visited: Visited) -> None:
        owners, others, similarities = visited.owners[:, None], visited.rows, visited.similarities
        for lists in [self._nearest, self._tracker.lists] if self._tracker else [self._nearest]:
            lists.offer(owners, others, similarities)
            lists.offer(others, owners, similarities)
        self._nearest.offer(visited.earlier, visited.later, visited.gains)
        if self._links:
            other_places = np.where(others == NOBODY, NOBODY, self._places[others])
            self._links.lists.offer(owners, other_places, similarities)
            self._links.lists.offer(others, self._places[owners], similarities)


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
