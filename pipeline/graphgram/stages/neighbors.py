"""The combined kernel to a list of each graph's nearest others."""

from typing import Any

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.modes.base import Mode, Neighbors
from graphgram.modes.recall import find_truth
from graphgram.store import cells, results
from graphgram.store.records import NeighborResult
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
    return _write(context, mode, combined, mode.find_neighbors(context, combined, earlier))


def clear_progress(context: Context) -> None:
    """Delete the parts from which an unfinished search would have resumed."""
    context.objects.delete_all(cells.PROGRESS)


def _without_lists(context: Context, mode: Mode[Any], combined: Combined[Any]) -> NeighborResult:
    """`assign` must still know how novel a stored graph usually is, which a sample shows."""
    sample = find_truth(context, combined, k=1, start=0)
    found = Neighbors(NeighborLists.empty(0, 1))
    return _write(context, mode, combined, found, typical=sample.lists)


def _write(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    found: Neighbors,
    typical: NeighborLists | None = None,
) -> NeighborResult:
    recall = found.recall
    warnings = []
    if recall and recall.least < _LOW_RECALL:
        warnings.append(
            f"The lists hold only {recall.least:.0%} of the true neighbours. "
            "Raise neighbors.candidates or gram.landmarks."
        )
    context.objects.delete(_INDEX_OF_FORMAT_1)
    ids = combined.graphs.catalogue.ids
    return NeighborResult(
        key=key(context.config, mode, combined),
        settings=context.config.neighbors.model_dump(mode="json"),
        dataset=combined.dataset.key,
        graphs=combined.dataset.graphs,
        lists=results.write_neighbors(context.objects, ids, *found.nearest),
        probes=found.probes,
        recall=recall.overall if recall else None,
        recall_old=recall.old if recall else None,
        recall_new=recall.new if recall else None,
        novel_above=(typical or found.nearest).novel_above,
        warnings=warnings,
    )
