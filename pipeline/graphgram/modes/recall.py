"""Measuring how many of the true neighbours a search has found."""

from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.neighbors.nearest import TIED, NeighborLists
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model.features import StoredFeatures
from graphgram.modes.base import Recall
from graphgram.support.arrays import Ints, spans, spread_sample

MOST_SAMPLED = 1024

_FEWEST_SAMPLED = 256
_SEARCHED_PER_SAMPLED = 64
_MOST_GRAPHS_PER_SCAN = 65_536


class Truth(NamedTuple):
    """The exact lists of a sample of the graphs before `start`, and of one of those after."""

    positions: Ints  # These rise.
    lists: NeighborLists
    start: int
    graphs: int

    def recall_of(self, found: NeighborLists) -> Recall:
        """Return the recall of the lists that were `found` for the same graphs."""
        shares = found.shares_found(self.lists)
        is_new = self.positions >= self.start
        new = float(shares[is_new].mean())
        if not self.start:
            return Recall(new)
        old = float(shares[~is_new].mean())
        old_share = self.start / self.graphs
        return Recall(new + old_share * (old - new), old, new)

    def share_reached(self, found: NeighborLists) -> float:
        """Return the recall of only what this search can find: the pairs that have a new graph."""
        is_new = self.positions >= self.start
        of_new_graphs = float(found.shares_found(self.lists)[is_new].mean())
        is_gain = ~is_new[:, None] & (self.lists.rows >= self.start)
        is_listed = (self.lists.rows[:, :, None] == found.rows[:, None, :]).any(axis=2)
        is_better = self.lists.similarities > found.similarities[:, -1:] + TIED
        gains, missed = int(is_gain.sum()), int((is_gain & is_better & ~is_listed).sum())
        # Among a handful of gains, one miss would say nothing.
        return min(of_new_graphs, 1 - missed / max(gains, _FEWEST_SAMPLED))


def find_truth(context: Context, combined: Combined[Any], k: int, start: int) -> Truth:
    """Compare the samples with every graph."""
    features, graphs = combined.features, combined.dataset.graphs
    size = min(MOST_SAMPLED, max(_FEWEST_SAMPLED, (graphs - start) // _SEARCHED_PER_SAMPLED))
    ranges = (slice(0, start), slice(start, graphs))
    sample = np.concatenate([spread_sample(rows, size, context.config.seed) for rows in ranges])

    per_task = min(_MOST_GRAPHS_PER_SCAN, max(features.tile, ceil(graphs / 4)))
    scan = partial(_scan_features, features.at(sample), sample, k)
    lists = NeighborLists.empty(len(sample), k)
    tasks = ((features.within(columns), columns) for columns in spans(graphs, per_task))
    for _, found in context.executor.map(scan, tasks):
        lists.offer(np.arange(len(sample))[:, None], *found)
    return Truth(sample, lists, start, graphs)


def _scan_features(
    graphs: Encoded, own: Ints, k: int, task: tuple[StoredFeatures, slice]
) -> NeighborLists:
    features, columns = task
    found = NeighborLists.empty(len(own), k)
    for first, block in features.scan(graphs, columns):
        found.offer_block(block, first, own)
    return found
