"""The combined kernel to a list of each graph's nearest others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.learn.neighbors.novelty import limits_by_size, usual_novelty
from graphgram.model.removal import Removal
from graphgram.modes.base import Mode, Neighbors
from graphgram.modes.lists import list_length
from graphgram.modes.recall import find_truth
from graphgram.stages.neighbors.mending import measure_recall, mended_entries
from graphgram.stages.neighbors.table import write_lists, write_no_lists
from graphgram.store import cells, results
from graphgram.store.records import NeighborResult, Part
from graphgram.store.shards import read_column_at
from graphgram.support.arrays import Floats
from graphgram.support.hashing import digest

_VERSION = 1
_LOW_RECALL = 0.9
_INDEX_OF_FORMAT_1 = f"{results.MODEL}/index.faiss"


def key(config: Config, mode: Mode[Any], combined: Combined[Any]) -> str:
    """Return a digest of all that decides the lists."""
    settings = config.neighbors.model_dump(mode="json")
    return digest(_VERSION, settings, combined.combination.key, mode.search_key(combined))


def fit(
    context: Context, mode: Mode[Any], combined: Combined[Any], found: Neighbors | None
) -> NeighborResult:
    """List the neighbours, which the clustering may have `found` already."""
    if not context.config.neighbors.k:
        return _without_lists(context, mode, combined)
    return _write(context, mode, combined, found or mode.find_neighbors(context, combined, None))


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: NeighborResult
) -> NeighborResult:
    """List the new graphs' neighbours, and add those graphs to the lists of the others."""
    if not context.config.neighbors.k:
        return _without_lists(context, mode, combined)
    found = mode.find_neighbors(context, combined, earlier)
    return _write(context, mode, combined, found, earlier.lists)


def without(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    stored: NeighborResult,
    removal: Removal,
) -> NeighborResult:
    """Take the removed graphs out of the lists, and fill the places that they leave."""
    if not context.config.neighbors.k:
        return _without_lists(context, mode, combined)
    k = list_length(context.config, combined.dataset.graphs)
    entries = list(mended_entries(context, mode, combined, stored, removal))
    lists, novelty = write_lists(context, combined.graphs, entries, k, earlier=())
    recall = None if stored.recall is None else measure_recall(context, combined, lists)
    return _record(context, mode, combined, Neighbors([], recall, stored.probes), lists, novelty)


def clear_progress(context: Context) -> None:
    """Delete the parts from which an unfinished search would have resumed."""
    context.objects.delete_all(cells.PROGRESS)


def _without_lists(context: Context, mode: Mode[Any], combined: Combined[Any]) -> NeighborResult:
    """`assign` must still know how novel a stored graph usually is, which a sample shows."""
    sample = find_truth(context, combined, k=1, start=0)
    lists = write_no_lists(context.objects, combined.dataset.graphs)
    nodes = read_column_at(context.objects, combined.dataset.shards, sample.positions, "nodes")
    novelty = np.array([sample.lists.novelty, nodes.to_numpy()])
    return _record(context, mode, combined, Neighbors([]), lists, novelty)


def _write(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    found: Neighbors,
    earlier: Sequence[Part] = (),
) -> NeighborResult:
    k = list_length(context.config, combined.dataset.graphs)
    lists, novelty = write_lists(context, combined.graphs, found.entries, k, earlier)
    return _record(context, mode, combined, found, lists, novelty)


def _record(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    found: Neighbors,
    lists: list[Part],
    novelty: Floats,
) -> NeighborResult:
    recall = found.recall
    warnings = []
    if recall and recall.least < _LOW_RECALL:
        warnings.append(
            f"On a sample, the neighbour lists hold only {recall.least:.0%} of the true "
            "neighbours. Raise neighbors.candidates or gram.landmarks."
        )
    context.objects.delete(_INDEX_OF_FORMAT_1)
    return NeighborResult(
        key=key(context.config, mode, combined),
        settings=context.config.neighbors.model_dump(mode="json"),
        dataset=combined.dataset.key,
        graphs=combined.dataset.graphs,
        lists=lists,
        probes=found.probes,
        recall=recall.overall if recall else None,
        recall_old=recall.old if recall else None,
        recall_new=recall.new if recall else None,
        novel_above=usual_novelty(novelty[0]),
        novel_by_size=limits_by_size(*novelty),
        warnings=warnings,
    )
