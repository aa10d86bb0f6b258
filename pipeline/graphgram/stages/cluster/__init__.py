"""The combined kernel to clusters and their representatives."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering import neighbor_clusters
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.diagnostics import size_explained
from graphgram.model.cells import QUERY_PROBES_FACTOR
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.base import Mode, Neighbors
from graphgram.stages.cluster import representatives, threshold
from graphgram.stages.cluster.embedding import write_embedding
from graphgram.stages.cluster.numbering import choose_numbers, in_model
from graphgram.stages.cluster.removing import without
from graphgram.stages.cluster.representatives import Representatives, write_tables
from graphgram.stages.cluster.result import key, recorded_settings
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import ChoiceOfK, ClusterResult
from graphgram.store.tables import is_intact, read_table

__all__ = ["extend", "find_links", "fit", "key", "rebuild", "without"]


def find_links(context: Context, mode: Mode[Any], combined: Combined[Any]) -> Neighbors:
    """Search once, for both the neighbour graph and the lists of the next stage."""
    count = neighbor_clusters.links_needed(combined.dataset.graphs, context.config.cluster)
    return mode.find_neighbors(context, combined, None, links=count)


def fit(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    earlier: ClusterResult | None,
    found: Neighbors | None,
) -> ClusterResult:
    """Learn the clusters, numbered so that most graphs keep the number that `earlier` gave them.

    They are those of the neighbour graph if `find_links` has `found` one.
    """
    if context.config.cluster.method == "threshold":
        return threshold.fit(context, mode, combined, earlier)
    if found and found.links:
        learned = found.links.cluster(context, combined, QUERY_PROBES_FACTOR * (found.probes or 0))
    else:
        learned = mode.cluster(context, combined)
    placed = write_embedding(context, combined.graphs, learned.placements)
    numbers = choose_numbers(context, combined, placed.clusters, earlier)
    chosen = representatives.choose(context, combined, placed.clusters, numbers)
    fields, moments = write_tables(context, combined, placed, chosen, learned.warnings, numbers)
    return ClusterResult(
        key=key(context.config, combined),
        settings=recorded_settings(context.config),
        eigenvalues=learned.eigenvalues.tolist(),
        passes=learned.passes,
        notes=learned.warnings,
        affinity="neighbors" if found else "dense",
        choice=ChoiceOfK(**learned.choice._asdict()) if learned.choice else None,
        size_explained=size_explained(moments),
        stability=learned.stability,
        model=learned.model,
        **fields,
    )


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: ClusterResult
) -> ClusterResult:
    """Place the new graphs. The others keep their rows, and the clusters their representatives."""
    if earlier.exemplars is None:
        return threshold.extend(context, mode, combined, earlier)
    placements = _place(context, mode, combined, earlier, earlier.graphs)
    placed = write_embedding(context, combined.graphs, placements, earlier.embedding)
    table = read_table(context.objects.committed, earlier.representatives)
    kept, numbers = Representatives(table, earlier.exemplars), np.array(earlier.numbers)
    fields, _ = write_tables(
        context, combined, placed, kept, earlier.notes, numbers, earlier.clusters
    )
    return earlier.model_copy(update=fields)


def rebuild(
    context: Context, mode: Mode[Any], combined: Combined[Any], damaged: ClusterResult
) -> ClusterResult:
    """Compute the tables again from the stored model, so that no graph changes its cluster."""
    if damaged.exemplars is None:
        return threshold.rebuild(context, combined, damaged)
    objects, numbers = context.objects, np.array(damaged.numbers)
    placements = _place(context, mode, combined, damaged, start=0)
    placed = write_embedding(context, combined.graphs, placements)
    if combined.dataset.removed_from_fit and all(is_intact(objects, p) for p in damaged.clusters):
        # The model has lost graphs since it placed these, and might now place some elsewhere.
        lines = PartedTable(objects, damaged.clusters).read(["cluster", "outlier"])
        known_as, outliers = map(np.asarray, lines.columns)
        placed = placed._replace(clusters=in_model(numbers, known_as), outliers=outliers)
    if is_intact(objects, damaged.representatives) and is_intact(objects, damaged.exemplars):
        chosen = Representatives(read_table(objects, damaged.representatives), damaged.exemplars)
    else:
        chosen = representatives.choose(context, combined, placed.clusters, numbers)
    fields, _ = write_tables(context, combined, placed, chosen, damaged.notes, numbers)
    return damaged.model_copy(update=fields)


def _place(
    context: Context, mode: Mode[Any], combined: Combined[Any], stored: ClusterResult, start: int
) -> Iterator[Placement]:
    """Put the graphs from position `start` on into the stored clusters."""
    if stored.affinity == "dense":
        return mode.place(context, combined, stored.model[0], start)
    model = NeighborModel(context.objects, stored.model)
    later = mode.place_by_neighbors(context, combined, model, max(start, len(model)))
    return chain(model.placements(start), later)
