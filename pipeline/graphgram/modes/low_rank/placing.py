"""Putting stored graphs into the clusters of a neighbour graph that they were no part of."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.neighbors.cells import as_points
from graphgram.matrix import LowRank
from graphgram.model.cells import Cells
from graphgram.model.features import StoredFeatures
from graphgram.model.neighbor_model import NeighborModel
from graphgram.store.factor import StoredFactor
from graphgram.support.arrays import spans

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


def _place_stored(
    model: NeighborModel, cells: Cells, task: tuple[StoredFeatures, LowRank, slice]
) -> Placement:
    features, factor, rows = task
    points = np.vstack(list(map(as_points, factor.strips_of_rows(rows))))
    return model.place_among(model.search(cells, features.rows(rows), points))
