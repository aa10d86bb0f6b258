"""The combined kernel to a list of each graph's nearest others."""

from typing import Any

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.modes.base import Mode, Neighbors
from graphgram.store import results
from graphgram.store.records import NeighborResult
from graphgram.support.hashing import digest

_VERSION = 1
_LOW_RECALL = 0.9


def key(config: Config, mode: Mode[Any], combined: Combined[Any]) -> str:
    """Return a digest of all that decides the lists."""
    settings = config.neighbors.model_dump(mode="json")
    return digest(_VERSION, settings, combined.combination.key, mode.search_key(combined))


def fit(
    context: Context, mode: Mode[Any], combined: Combined[Any], found: Neighbors | None
) -> NeighborResult:
    """List the neighbours, which the clustering may have `found` already."""
    return _write(context, mode, combined, found or mode.find_neighbors(context, combined, None))


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: NeighborResult
) -> NeighborResult:
    """List the new graphs' neighbours, and add those graphs to the lists of the others."""
    return _write(context, mode, combined, mode.find_neighbors(context, combined, earlier))


def _write(
    context: Context, mode: Mode[Any], combined: Combined[Any], found: Neighbors
) -> NeighborResult:
    warnings = []
    if found.recall is not None and found.recall < _LOW_RECALL:
        warnings.append(
            f"The lists hold only {found.recall:.0%} of the true neighbours. "
            "Raise neighbors.candidates or gram.landmarks."
        )
    ids = combined.graphs.catalogue.ids
    return NeighborResult(
        key=key(context.config, mode, combined),
        settings=context.config.neighbors.model_dump(mode="json"),
        dataset=combined.dataset.key,
        graphs=combined.dataset.graphs,
        lists=results.write_neighbors(context.objects, ids, *found.nearest),
        index=found.index,
        recall=found.recall,
        novel_above=found.nearest.novel_above,
        warnings=warnings,
    )
