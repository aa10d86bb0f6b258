"""Neighbours from the cells, searched in rounds until the measured recall is high enough.

The driver holds only the lists of a sample. Each task leaves a receipt, so a search that was cut
short goes through the same rounds again without repeating any.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa

from graphgram.context import Combined, Context
from graphgram.learn.neighbors.cells import as_cell_points, nearest_centres
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.model.cells import QUERY_PROBES_FACTOR, Cells
from graphgram.modes.base import Neighbors
from graphgram.modes.lists import Entries, list_length
from graphgram.modes.low_rank.gains import Earlier
from graphgram.modes.low_rank.links import links_of, width_for_links
from graphgram.modes.low_rank.refinement import Refinement
from graphgram.modes.low_rank.rounds import NEIGHBORS_FOLLOWED, Round
from graphgram.modes.low_rank.slots import Slots, positions_of, slots_of
from graphgram.modes.low_rank.visits import Visit
from graphgram.modes.recall import Truth, find_truth
from graphgram.store.cells import PROGRESS
from graphgram.store.factor import StoredFactor
from graphgram.store.interim import Arrays, Blocks, Interim, LostWorkError
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import Layer, NeighborResult
from graphgram.store.shuffle import Lines
from graphgram.support.hashing import digest
from graphgram.support.progress import track

log = logging.getLogger(__name__)

# A probe is one graph's visit to one cell.
FEWEST_PROBES = 16
MOST_PROBES = 256
RECALL_AIMED_AT = 0.96

_QUERIES_TRIED = 256


def search_cells(
    context: Context, combined: Combined[StoredFactor], earlier: NeighborResult | None, links: int
) -> Neighbors:
    try:
        return _Search(context, combined, earlier, links).run()
    except LostWorkError:
        log.warning("Part of an unfinished search is lost, so the search starts again.")
        context.objects.delete_all(PROGRESS)
        return _Search(context, combined, earlier, links).run()


def probes_for(candidates: int, layer: Layer, k: int) -> int:
    """Return the fewest cells that a graph visits, to meet about `candidates` graphs and 4 `k`."""
    return max(FEWEST_PROBES, ceil(max(candidates, 4 * k) * layer.cells / layer.graphs))


class _Search:
    """Chooses the rounds, by the lists of the graphs whose true neighbours are known."""

    def __init__(
        self,
        context: Context,
        combined: Combined[StoredFactor],
        earlier: NeighborResult | None,
        links: int,
    ) -> None:
        self._context, self._combined, self._links = context, combined, links
        objects, graphs = context.objects, combined.dataset.graphs
        start, self._k = earlier.graphs if earlier else 0, list_length(context.config, graphs)
        asked = probes_for(context.config.neighbors.candidates, combined.layers[0], self._k)
        self._first_probes = max(asked, earlier.probes or 0) if earlier else asked
        width = max(self._k, NEIGHBORS_FOLLOWED, width_for_links(graphs, links))
        key = digest(
            [(layer.key, layer.directory.crc32c) for layer in combined.layers],
            [start, self._k, width, self._first_probes, context.config.seed],
            [part.crc32c for part in earlier.lists] if earlier else None,
        )
        files = Interim(objects, f"{PROGRESS}/{key}")
        slots = Slots(
            [Cells(objects, layer, combined.features.kernel) for layer in combined.layers]
        )
        self._round = Round(slots, files, start, width)

        def scan() -> Arrays:
            truth = find_truth(context, combined, self._k, start)
            return {"positions": truth.positions, **truth.lists._asdict()}

        positions, *lists = files.resume("truth", scan).values()
        self._truth = Truth(positions, NeighborLists(*lists), start, graphs)
        self._sample = NeighborLists.empty(len(positions), self._k)
        # The slots of some true neighbours show how many cells a query must visit.
        self._tried = np.arange(len(positions))[:: ceil(len(positions) / _QUERIES_TRIED)]
        self._watched = np.union1d(positions, self._truth.lists.rows[self._tried])
        self._settled: list[Arrays] = []
        self._lines_of_gains: list[Lines] = []
        self._earlier = None
        if earlier:
            old = positions[positions < start]
            self._earlier = Earlier(files, start, self._k, old)
            table = PartedTable(objects.committed, earlier.lists)
            found = self._earlier.read(context.executor, table)
            self._sample.offer(np.arange(len(old))[:, None], *found)

    def run(self) -> Neighbors:
        most_cells = max(layer.cells for layer in self._combined.layers)
        ranks = slice(0, self._first_probes)
        while True:
            self.visit(ranks)
            if ranks.stop >= most_cells:
                return self._result(ranks.stop)
            self.refine()
            is_enough = self._reached >= RECALL_AIMED_AT or ranks.stop >= MOST_PROBES
            if is_enough and not self._has_gaps:
                return self._result(max(ranks.stop, self._probes_for_later_graphs()))
            ranks = slice(ranks.stop, _more_probes(ranks.stop, self._reached))

    def visit(self, ranks: slice) -> None:
        """Compare each graph with the members of those of its nearest cells."""
        visit = Visit(self._round.moved(1), ranks, self._earlier)
        what = f"in their cells {ranks.start + 1} to {ranks.stop}"
        on_gpu = self._combined.features.kernel.runs_on_gpu
        for gains in self._take_round(what, visit.search, on_gpu):
            self._offer(Entries(**gains))
        if self._earlier:
            names = (f"{self._round.number}-{region}" for region in self._round.regions)
            self._lines_of_gains += [partial(_gains, self._earlier.gains, name) for name in names]

    def refine(self) -> None:
        """Compare neighbours' neighbours, for as long as that promises to reach the recall.

        That needs the list of every graph by its slot, which only a search of all of them has.
        """
        gain = 0.0 if self._earlier else 1.0
        while 0 < RECALL_AIMED_AT - self._reached < gain:
            before, refinement = self._reached, Refinement(self._round.moved(1))
            self._take_round("with their neighbours' neighbours", refinement.compare)
            gain = self._reached - before

    @property
    def _reached(self) -> float:
        return self._truth.share_reached(self._sample)

    @property
    def _has_gaps(self) -> bool:
        shortest = min(int(region["shortest"]) for region in self._settled)
        return shortest < max(self._k, self._links)

    def _take_round(
        self, what: str, compare: Callable[[int], Arrays], on_gpu: bool = False
    ) -> list[Arrays]:
        """Do both steps of the next round, and return the results of the first."""
        last, self._round = self._round, self._round.moved(1)
        Blocks.create(self._round.leads.files, last.slots.starts.region_slots)
        compared = list(self._step("compared", what, compare, on_gpu))
        settle = partial(self._round.settle, self._watched)
        self._settled = list(self._step("settled", "listed", settle, on_gpu=False))
        for region in self._settled:
            lists = NeighborLists(region["rows"], region["similarities"])
            self._offer(Entries.of(positions_of(region["addresses"]), lists))
        for files in (last.files, *map(self._round.files.below, ["compared", "offers"])):
            files.delete()
        log.debug("neighbors: a recall of %.3f %s", self._reached, what)
        return compared

    def _step(
        self, step: str, what: str, work: Callable[[int], Arrays], on_gpu: bool
    ) -> Iterator[Arrays]:
        regions = self._round.regions
        sizes = np.diff(self._round.slots.starts.region_slots)[regions.start :]
        task = partial(
            _resume, self._round.search.below("receipts", self._round.number, step), work
        )
        with track(f"neighbors: graphs, {what}", int(sizes.sum())) as advance:
            for number, result in self._context.executor.map(task, regions, lambda _: on_gpu):
                advance(int(sizes[number]))
                yield result

    def _offer(self, entries: Entries) -> None:
        positions = self._truth.positions
        owners, others, similarities = entries.where(np.isin(entries.owners, positions))
        self._sample.offer(np.searchsorted(positions, owners), others, similarities)

    def _probes_for_later_graphs(self) -> int:
        """Return how many cells a later graph must visit to reach the recall.

        It follows no neighbours' neighbours, so it may need more cells than the search visited.
        """
        if self._earlier:
            return 0
        slots, truth = self._round.slots, self._truth
        watched = np.sort(np.concatenate([region["addresses"] for region in self._settled]))
        true = watched[np.searchsorted(positions_of(watched), truth.lists.rows[self._tried])]
        tried = truth.positions[self._tried]
        points = self._combined.matrix.rows_at(tried, self._context.executor, as_cell_points)
        ranks = []
        for point, homes in zip(points, slots.cells_at(slots_of(true)), strict=True):
            centres = (layer.directory.centres for layer in slots.layers)
            in_order = [nearest_centres(point[None], some, len(some))[0] for some in centres]
            ranks.append(np.concatenate(list(map(np.argsort, in_order)))[homes])
        cells = 1 + int(np.quantile(ranks, RECALL_AIMED_AT, method="higher"))
        return min(ceil(cells / QUERY_PROBES_FACTOR), MOST_PROBES)

    def _result(self, probes: int) -> Neighbors:
        final = self._round
        lines: list[Lines] = [partial(_lists, final, self._k, region) for region in final.regions]
        # Receipts may vouch for files that a crash tore, and the search can still start again.
        self._context.executor.gather(partial(_check, final), final.regions)
        self._context.executor.gather(_count, self._lines_of_gains)
        links = None
        if self._links:
            diagonal_sum = sum(sorted(float(region["diagonal_sum"]) for region in self._settled))
            mean_diagonal = diagonal_sum / self._combined.dataset.graphs
            links = links_of(self._context, self._combined, final, self._links, mean_diagonal)
        recall = self._truth.recall_of(self._sample)
        return Neighbors(lines + self._lines_of_gains, recall, probes, links)


def _resume(receipts: Interim, work: Callable[[int], Arrays], region: int) -> Arrays:
    return receipts.resume(region, partial(work, region))


def _lists(final: Round, k: int, region: int) -> list[pa.Table]:
    searchers = final.settled(region)
    lists = NeighborLists(positions_of(searchers.rows[:, :k]), searchers.similarities[:, :k])
    return [Entries.of(positions_of(searchers.addresses), lists).table]


def _gains(files: Interim, name: str) -> list[pa.Table]:
    return [Entries(**files.get(name)).table]


def _check(final: Round, region: int) -> None:
    final.settled(region)


def _count(lines: Lines) -> int:
    return sum(map(len, lines()))


def _more_probes(probes: int, recall: float) -> int:
    """Return the next round's probes. The share that is missed goes about as one over them."""
    factor = np.clip(1.15 * (1 - recall) / (1 - RECALL_AIMED_AT), 1.5, 4)
    wanted = ceil(probes * factor)
    return min(wanted, MOST_PROBES) if probes < MOST_PROBES else wanted
