"""Finding, in the cells, the pairs of graphs that reach a given similarity."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.neighbors.cells import as_cell_points
from graphgram.learn.neighbors.nearest import TIED
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model.cells import Cells, Members
from graphgram.modes.base import Reach
from graphgram.modes.lists import Entries
from graphgram.modes.low_rank.search import FEWEST_PROBES, MOST_PROBES
from graphgram.modes.recall import find_truth
from graphgram.store.factor import StoredFactor
from graphgram.support.arrays import Floats, Ints, spans

_RECALL_AIMED_AT = 0.98
_NEIGHBORS_CHECKED = 32
_CELLS_PER_TASK = 32


def measure_reach(context: Context, combined: Combined[StoredFactor], threshold: float) -> Reach:
    """Double the cells that a sample visits, until it finds nearly all of its close pairs."""
    truth = find_truth(context, combined, _NEIGHBORS_CHECKED, start=0)
    nearest = Entries.of(truth.positions, truth.lists)
    owners, others, _ = nearest.where(nearest.similarities >= threshold)
    graphs = combined.features.at(truth.positions)
    points = combined.matrix.rows_at(truth.positions, context.executor, as_cell_points)
    layers = _layers(context, combined)
    probes = FEWEST_PROBES
    while True:
        found = _close_to(layers, threshold, probes, truth.positions, points, graphs)
        is_found = np.isin(_as_pairs(owners, others), _as_pairs(found.owners, found.others))
        recall = float(is_found.mean()) if len(is_found) else 1.0
        if recall >= _RECALL_AIMED_AT or probes >= MOST_PROBES:
            return Reach(probes, recall)
        probes *= 2


def find_close(
    context: Context, combined: Combined[StoredFactor], threshold: float, start: int, probes: int
) -> Iterator[Entries]:
    layers = _layers(context, combined)
    tasks = (
        (number, span)
        for number, layer in enumerate(combined.layers)
        if layer.start + layer.graphs > start
        for span in spans(layer.cells, _CELLS_PER_TASK)
    )
    search = partial(_search_from_cells, layers, threshold, start, probes)
    return (found for _, found in context.executor.map(search, tasks))


def _layers(context: Context, combined: Combined[StoredFactor]) -> list[Cells]:
    return [Cells(context.objects, layer, combined.features.kernel) for layer in combined.layers]


def _search_from_cells(
    layers: Sequence[Cells], threshold: float, start: int, probes: int, task: tuple[int, slice]
) -> Entries:
    number, span = task
    members = Members.joined([layers[number].read(cell) for cell in range(span.start, span.stop)])
    searching = np.flatnonzero(members.positions >= start)
    if not len(searching):
        return Entries.joined([])
    members = members.take(searching)
    return _close_to(layers, threshold, probes, members.positions, members.points, members.encoded)


def _close_to(
    layers: Sequence[Cells],
    threshold: float,
    probes: int,
    positions: Ints,
    points: Floats,
    graphs: Encoded,
) -> Entries:
    return Entries.joined(
        [
            Entries.reaching(threshold - TIED, positions[visitors], members, similarities)
            for cells in layers
            for visitors, members, similarities, _ in cells.visit(graphs, points, probes)
        ]
    )


def _as_pairs(owners: Ints, others: Ints) -> Ints:
    return owners.astype(np.int64) << 32 | others
