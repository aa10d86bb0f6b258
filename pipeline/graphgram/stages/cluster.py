"""The combined kernel to clusters and their representatives."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.learn.clustering import factor_clusters, neighbor_clusters, spectral
from graphgram.learn.clustering.clusters import Placement, choose_representatives, match_numbers
from graphgram.learn.clustering.diagnostics import size_explained
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.model import parts
from graphgram.model.cells import QUERY_PROBES_FACTOR
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.modes.base import Clusters, Mode, Neighbors
from graphgram.store import results
from graphgram.store.networks import read_classes
from graphgram.store.records import ChoiceOfK, ClusterResult, Shard, StoredFile
from graphgram.store.shards import read_whole_column
from graphgram.store.tables import is_intact, read_parts, read_table, write_table
from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.executors import Executor
from graphgram.support.hashing import digest

_VERSION = 1
_GRAPHS_PER_TASK = 16_384


class _Placed(NamedTuple):
    clusters: Ints  # These are numbered as the model numbers them.
    outliers: Array
    embedding: StoredFile


class _Members(NamedTuple):
    """Consecutive graphs, from position `start` on, and their clusters."""

    features: StoredFeatures
    start: int
    clusters: Ints


class _Representatives(NamedTuple):
    table: pa.Table
    exemplars: Shard  # This holds the first representative of each of the model's clusters.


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
    if found:
        learned = _cluster_links(context, mode, combined, found)
    else:
        learned = mode.cluster(context, combined)
    placed = _write_embedding(context, combined, [], learned.placements, start=0)
    numbers = _choose_numbers(context, combined, placed.clusters, earlier)
    representatives = _choose_representatives(context, combined, placed.clusters, numbers)
    table = _clusters_table(context, combined, placed, representatives.exemplars, numbers, start=0)
    node_counts = read_whole_column(context.objects, combined.dataset.shards, "nodes").to_numpy()
    return ClusterResult(
        key=key(context.config, combined),
        settings=_settings(context.config),
        numbers=numbers.tolist(),
        eigenvalues=learned.eigenvalues.tolist(),
        passes=learned.passes,
        notes=learned.warnings,
        affinity="neighbors" if found else "dense",
        choice=ChoiceOfK(**learned.choice._asdict()) if learned.choice else None,
        size_explained=size_explained(placed.clusters, node_counts),
        stability=learned.stability,
        embedding=placed.embedding,
        model=parts.write_cluster_model(context.objects, learned.model),
        **_write_tables(context, combined, table, representatives, learned.warnings, numbers),
    )


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: ClusterResult
) -> ClusterResult:
    """Place the new graphs. The others keep their rows, and the clusters their representatives."""
    store, start, numbers = context.objects.committed, earlier.graphs, np.array(earlier.numbers)
    placements = _place(context, mode, combined, earlier, start)
    earlier_points = read_parts(store, earlier.embedding)
    placed = _write_embedding(context, combined, earlier_points, placements, start)
    added = _clusters_table(context, combined, placed, earlier.exemplars, numbers, start)
    table = pa.concat_tables([read_table(store, earlier.clusters), added])
    kept = _Representatives(read_table(store, earlier.representatives), earlier.exemplars)
    fields = _write_tables(context, combined, table, kept, earlier.notes, numbers)
    return earlier.model_copy(update=fields | {"embedding": placed.embedding})


def rebuild(
    context: Context, mode: Mode[Any], combined: Combined[Any], damaged: ClusterResult
) -> ClusterResult:
    """Compute the tables again from the stored model, so that no graph changes its cluster."""
    objects, numbers = context.objects, np.array(damaged.numbers)
    placements = _place(context, mode, combined, damaged, start=0)
    placed = _write_embedding(context, combined, [], placements, start=0)
    if is_intact(objects, damaged.representatives) and is_intact(objects, damaged.exemplars):
        chosen = _Representatives(read_table(objects, damaged.representatives), damaged.exemplars)
    else:
        chosen = _choose_representatives(context, combined, placed.clusters, numbers)
    table = _clusters_table(context, combined, placed, chosen.exemplars, numbers, start=0)
    fields = _write_tables(context, combined, table, chosen, damaged.notes, numbers)
    return damaged.model_copy(update=fields | {"embedding": placed.embedding})


def similarities_to_exemplars(
    executor: Executor, features: StoredFeatures, exemplars: Shard, clusters: Ints, start: int
) -> Floats:
    """Compare the graphs from `start` on with their clusters' first representatives, exactly."""
    compare = partial(_similarities_to_exemplars, exemplars)
    return np.concatenate(executor.gather(compare, _in_tasks(features, clusters, start)))


def _settings(config: Config) -> dict[str, Any]:
    settings = config.cluster.model_dump(mode="json") | {"seed": config.seed}
    if settings["affinity"] == "dense":  # The keys of stores from before this setting still hold.
        del settings["affinity"]
    return settings


def _cluster_links(
    context: Context, mode: Mode[Any], combined: Combined[Any], found: Neighbors
) -> Clusters:
    assert found.links is not None
    config, exact = context.config, mode.exact_matrix(combined)
    identities = combined.stack.identities
    fitted = neighbor_clusters.cluster(found.links, exact, identities, config.cluster, config.seed)
    model = fitted.model
    if found.probes:
        model = replace(model, probes=QUERY_PROBES_FACTOR * found.probes)
    return Clusters(
        model=model,
        placements=model.placements(),
        eigenvalues=fitted.eigenvalues,
        passes=1,
        warnings=fitted.warnings,
        stability=fitted.stability,
        choice=fitted.choice,
    )


def _place(
    context: Context, mode: Mode[Any], combined: Combined[Any], stored: ClusterResult, start: int
) -> Iterator[Placement]:
    """Put the graphs from position `start` on into the stored clusters."""
    if stored.affinity == "dense":
        return mode.place(context, combined, stored.model, start)
    model = parts.read_neighbor_clusters(context.objects, stored.model)
    later = mode.place_by_neighbors(context, combined, stored.model, max(start, len(model)))
    return chain(model.placements(start), later)


def _choose_numbers(
    context: Context, combined: Combined[Any], clusters: Ints, earlier: ClusterResult | None
) -> Ints:
    """Return the number by which each of the model's clusters is to be known."""
    count = int(clusters.max()) + 1
    store = context.objects.committed
    if earlier is None:
        return np.arange(count)
    if is_intact(store, earlier.clusters):
        return match_numbers(clusters, read_table(store, earlier.clusters)["cluster"].to_numpy())
    if earlier.key == key(context.config, combined) and len(earlier.numbers) == count:
        return np.array(earlier.numbers)  # The table is lost, but the model is the same.
    return np.arange(count)


def _choose_representatives(
    context: Context, combined: Combined[Any], clusters: Ints, numbers: Ints
) -> _Representatives:
    """Choose each cluster's most central graphs, among those that the model was learned on."""
    dataset = combined.dataset
    fitted = clusters[: dataset.graphs - dataset.since_fit]
    sizes = np.bincount(fitted)
    # Later graphs go into a group of their own, where they add to no cluster's sums.
    groups = np.pad(fitted, (0, dataset.since_fit), constant_values=len(sizes))
    sums = combined.matrix.sums_within(groups, context.executor)[: len(fitted)]
    centrality = sums / sizes[fitted]
    count = context.config.cluster.representatives
    chosen, ranks = choose_representatives(fitted, centrality, combined.stack.identities, count)
    ids = combined.graphs.catalogue.ids.take(chosen)
    table = results.representatives_table(ids, numbers[fitted[chosen]], ranks, centrality[chosen])
    firsts = combined.graphs.read(context.objects, chosen[ranks == 1])
    return _Representatives(table, parts.write_exemplars(context.objects, firsts))


def _write_embedding(
    context: Context,
    combined: Combined[Any],
    earlier: Iterable[pa.Table],
    placements: Iterable[Placement],
    start: int,
) -> _Placed:
    """The points go straight to the file, since there may be a thousand columns of them."""
    clusters, outliers = [], []

    def points() -> Iterator[Floats]:
        for placement in placements:
            clusters.append(placement.clusters)
            outliers.append(placement.outliers)
            yield placement.points

    added = results.embedding_tables(combined.graphs.catalogue.ids[start:], points())
    file = write_table(context.objects, results.EMBEDDING, chain(earlier, added), plain=True)
    return _Placed(np.concatenate(clusters), np.concatenate(outliers), file)


def _clusters_table(
    context: Context,
    combined: Combined[Any],
    placed: _Placed,
    exemplars: Shard,
    numbers: Ints,
    start: int,
) -> pa.Table:
    """Return the rows of the graphs from `start` on."""
    similarities = similarities_to_exemplars(
        context.executor, combined.features, exemplars, placed.clusters, start
    )
    ids = combined.graphs.catalogue.ids[start:]
    return results.clusters_table(ids, numbers[placed.clusters], placed.outliers, similarities)


def _in_tasks(features: StoredFeatures, clusters: Ints, start: int) -> Iterator[_Members]:
    for span in spans(len(clusters), _GRAPHS_PER_TASK):
        rows = slice(start + span.start, start + span.stop)
        yield _Members(features.within(rows), rows.start, clusters[span])


def _similarities_to_exemplars(exemplars: Shard, task: _Members) -> Floats:
    features, start, clusters = task
    encoded = encoded_shard(features.objects, exemplars, features.kernel)
    similarities = []
    for rows in spans(len(clusters), features.tile):
        graphs = features.rows(slice(start + rows.start, start + rows.stop))
        similarities.append(features.kernel.compare_pairs(graphs, encoded.take(clusters[rows])))
    return np.concatenate(similarities)


def _write_tables(
    context: Context,
    combined: Combined[Any],
    table: pa.Table,
    representatives: _Representatives,
    notes: list[str],
    numbers: Ints,
) -> dict[str, Any]:
    """Write the clusters and representatives, and return the result's fields that follow."""
    clusters = table["cluster"].to_numpy()
    sizes = np.bincount(clusters)
    with_sizes = results.with_sizes(representatives.table, sizes)
    outliers = table["id"].filter(table["outlier"]).to_pylist()
    by_neighbors = context.config.cluster.uses_neighbors(len(table) - combined.dataset.since_fit)
    method = factor_clusters if combined.factor and not by_neighbors else spectral
    outlier_warnings = method.outlier_warnings(outliers, int(numbers[0]))
    return {
        "dataset": combined.dataset.key,
        "graphs": len(table),
        "sizes": sizes.tolist(),
        "scores": _scores(context, combined, clusters),
        "clusters": write_table(context.objects, results.CLUSTERS, [table], plain=True),
        "representatives": write_table(context.objects, results.REPRESENTATIVES, [with_sizes]),
        "exemplars": representatives.exemplars,
        "warnings": _supervision_warnings(combined) + notes + outlier_warnings,
    }


def _scores(context: Context, combined: Combined[Any], clusters: Ints) -> dict[str, float] | None:
    """Score the clusters over the graphs that have a class from which no network learned."""
    if not combined.dataset.classes:
        return None
    classes, seen = read_classes(context.objects, combined.dataset, combined.stack.networks)
    scored = (classes >= 0) & ~seen
    return cluster_scores(classes[scored], clusters[scored]) if scored.any() else None


def _supervision_warnings(combined: Combined[Any]) -> list[str]:
    return [
        f"This result used classes: kernel '{name}' learned from those of {network.graphs:,} "
        "graphs. The scores leave those graphs out."
        for name, network in combined.stack.networks.items()
        if network.used_classes
    ]
