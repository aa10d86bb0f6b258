"""The combined kernel to clusters and their representatives."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.learn.clustering import factor_clusters, neighbor_clusters, spectral
from graphgram.learn.clustering.clusters import Placement, match_numbers
from graphgram.learn.clustering.diagnostics import size_explained
from graphgram.learn.evaluation.scores import scores_of_counts
from graphgram.model.cells import QUERY_PROBES_FACTOR
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.base import Mode, Neighbors
from graphgram.stages.cluster import representatives
from graphgram.stages.cluster.embedding import Placed, write_embedding
from graphgram.stages.cluster.representatives import Representatives
from graphgram.stages.cluster.table import tally, write_clusters
from graphgram.store import results
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import ChoiceOfK, ClusterResult, Part
from graphgram.store.tables import is_intact, read_table, write_table
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import digest

_VERSION = 1


def key(config: Config, combined: Combined[Any]) -> str:
    """Return a digest of all that decides the clusters."""
    factor_key = combined.factor.rows.spec.key if combined.factor else None
    trained_on = [network.trained_on.crc32c for network in combined.stack.networks.values()]
    return digest(_VERSION, _settings(config), combined.combination.key, factor_key, trained_on)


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
    if found and found.links:
        learned = found.links.cluster(context, combined, QUERY_PROBES_FACTOR * (found.probes or 0))
    else:
        learned = mode.cluster(context, combined)
    placed = write_embedding(context, combined.graphs, learned.placements)
    numbers = _choose_numbers(context, combined, placed.clusters, earlier)
    chosen = representatives.choose(context, combined, placed.clusters, numbers)
    fields, moments = _write_tables(context, combined, placed, chosen, learned.warnings, numbers)
    return ClusterResult(
        key=key(context.config, combined),
        settings=_settings(context.config),
        numbers=numbers.tolist(),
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
    placements = _place(context, mode, combined, earlier, earlier.graphs)
    placed = write_embedding(context, combined.graphs, placements, earlier.embedding)
    table = read_table(context.objects.committed, earlier.representatives)
    kept, numbers = Representatives(table, earlier.exemplars), np.array(earlier.numbers)
    fields, _ = _write_tables(
        context, combined, placed, kept, earlier.notes, numbers, earlier.clusters
    )
    return earlier.model_copy(update=fields)


def rebuild(
    context: Context, mode: Mode[Any], combined: Combined[Any], damaged: ClusterResult
) -> ClusterResult:
    """Compute the tables again from the stored model, so that no graph changes its cluster."""
    objects, numbers = context.objects, np.array(damaged.numbers)
    placements = _place(context, mode, combined, damaged, start=0)
    placed = write_embedding(context, combined.graphs, placements)
    if is_intact(objects, damaged.representatives) and is_intact(objects, damaged.exemplars):
        chosen = Representatives(read_table(objects, damaged.representatives), damaged.exemplars)
    else:
        chosen = representatives.choose(context, combined, placed.clusters, numbers)
    fields, _ = _write_tables(context, combined, placed, chosen, damaged.notes, numbers)
    return damaged.model_copy(update=fields)


def _settings(config: Config) -> dict[str, Any]:
    settings = config.cluster.model_dump(mode="json") | {"seed": config.seed}
    if settings["affinity"] == "dense":  # The keys of stores from before this setting still hold.
        del settings["affinity"]
    return settings


def _place(
    context: Context, mode: Mode[Any], combined: Combined[Any], stored: ClusterResult, start: int
) -> Iterator[Placement]:
    """Put the graphs from position `start` on into the stored clusters."""
    if stored.affinity == "dense":
        return mode.place(context, combined, stored.model[0], start)
    model = NeighborModel(context.objects, stored.model)
    later = mode.place_by_neighbors(context, combined, model, max(start, len(model)))
    return chain(model.placements(start), later)


def _choose_numbers(
    context: Context, combined: Combined[Any], clusters: Ints, earlier: ClusterResult | None
) -> Ints:
    """Return the number by which each of the model's clusters is to be known."""
    count = int(clusters.max()) + 1
    store = context.objects.committed
    if earlier is None:
        return np.arange(count)
    if all(is_intact(store, part) for part in earlier.clusters):
        old = PartedTable(store, earlier.clusters).read(["cluster"])["cluster"]
        return match_numbers(clusters, old.to_numpy())
    if earlier.key == key(context.config, combined) and len(earlier.numbers) == count:
        return np.array(earlier.numbers)  # The table is lost, but the model is the same.
    return np.arange(count)


def _write_tables(
    context: Context,
    combined: Combined[Any],
    placed: Placed,
    chosen: Representatives,
    notes: list[str],
    numbers: Ints,
    earlier: Sequence[Part] = (),
) -> tuple[dict[str, Any], Floats]:
    """Write the clusters and representatives.

    Return the result's fields that follow from them, and the moments of the clusters' node counts.
    """
    dataset = combined.dataset
    parts = write_clusters(context, combined, placed, chosen.exemplars, numbers, earlier)
    moments, outliers, by_class = tally(context, combined, parts, int(numbers.max()) + 1)
    sizes = np.trim_zeros(moments[0].astype(np.int64), "b")
    with_sizes = results.with_sizes(chosen.table, sizes)
    by_neighbors = context.config.cluster.uses_neighbors(dataset.graphs - dataset.since_fit)
    method = factor_clusters if combined.factor and not by_neighbors else spectral
    outlier_warnings = method.outlier_warnings(outliers, int(numbers[0]))
    fields = {
        "dataset": dataset.key,
        "graphs": dataset.graphs,
        "sizes": sizes.tolist(),
        "scores": scores_of_counts(by_class) if by_class else None,
        "clusters": parts,
        "embedding": placed.embedding,
        "representatives": write_table(context.objects, results.REPRESENTATIVES, [with_sizes]),
        "exemplars": chosen.exemplars,
        "warnings": _supervision_warnings(combined) + notes + outlier_warnings,
    }
    return fields, moments


def _supervision_warnings(combined: Combined[Any]) -> list[str]:
    return [
        f"This result used classes: kernel '{name}' learned from those of {network.graphs:,} "
        "graphs. The scores leave those graphs out."
        for name, network in combined.stack.networks.items()
        if network.used_classes
    ]
