"""Searching the cells for some of the stored graphs, to place them or to fill their lists."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.neighbors.cells import as_cell_points
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.matrix import LowRank
from graphgram.model.cells import Cells
from graphgram.model.features import StoredFeatures
from graphgram.model.neighbor_model import NeighborModel
from graphgram.store.factor import StoredFactor
from graphgram.support.arrays import Ints, spans

_GRAPHS_PLACED_AT_ONCE = 16_384


def place_stored(
    context: Context, combined: Combined[StoredFactor], model: NeighborModel, start: int
) -> Iterator[Placement]:
    """Yield the places of the graphs from position `start` on."""
    tasks = (
        (combined.features.within(rows), combined.matrix.within(rows), rows)
        for rows in spans(combined.dataset.graphs, _GRAPHS_PLACED_AT_ONCE, start)
    )
    cells = Cells(context.objects, combined.layers[0], combined.features.kernel)
    return context.executor.in_order(partial(_place_stored, model, cells), tasks)


def search_stored(
    layers: Sequence[Cells],
    probes: int,
    features: StoredFeatures,
    factor: LowRank,
    positions: Ints,
    count: int,
) -> NeighborLists:
    graphs, points = features.at(positions), factor.rows_at(positions, through=as_cell_points)
    found = NeighborLists.empty(len(positions), count)
    for cells in layers:
        found.offer(
            np.arange(len(positions))[:, None], *cells.search(graphs, points, probes, count)
        )
    return found


def _place_stored(
    model: NeighborModel, cells: Cells, task: tuple[StoredFeatures, LowRank, slice]
) -> Placement:
    features, factor, rows = task
    points = np.vstack(list(map(as_cell_points, factor.strips_of_rows(rows))))
    return model.place_among(model.search(cells, features.rows(rows), points))
