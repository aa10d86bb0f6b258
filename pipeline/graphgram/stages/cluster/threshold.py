"""Threshold clusters. Their model holds every graph's cluster, and the tables follow from it."""

from typing import Any

import numpy as np

from graphgram.context import Combined, Context
from graphgram.errors import InputError
from graphgram.learn.clustering.clusters import numbers_by_size
from graphgram.learn.clustering.threshold import CloseLists, ThresholdClusters
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.model import parts
from graphgram.modes.base import Mode
from graphgram.stages.cluster.numbering import choose_numbers
from graphgram.stages.cluster.result import describe_tables, key, recorded_settings
from graphgram.store import results
from graphgram.store.partitioned import delete_table, part_spans, plan_parts
from graphgram.store.records import ClusterResult
from graphgram.store.shards import read_ids_at
from graphgram.support.arrays import Ints, spread_sample
from graphgram.support.disk_arrays import disk_array
from graphgram.support.progress import track

MOST_CLOSE_GRAPHS = 5000  # The limit on how many others the mean graph has within the threshold.
_SAMPLED = 512
_LOW_RECALL = 0.9


def fit(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: ClusterResult | None
) -> ClusterResult:
    threshold = context.config.cluster.threshold
    _refuse_low_threshold(context, combined, threshold)
    reach = mode.measure_reach(context, combined, threshold)
    model = _extended(context, mode, combined, ThresholdClusters.empty(threshold, reach.probes))
    by_size = numbers_by_size(model.clusters, np.ones(len(model), np.int8))
    numbers = choose_numbers(context, combined, by_size[model.clusters], earlier)[by_size]
    notes = []
    if reach.recall is not None and reach.recall < _LOW_RECALL:
        notes.append(
            f"The search found only {reach.recall:.0%} of the pairs within the threshold, so some "
            "clusters are cut in pieces. Raise cluster.similarity or gram.landmarks."
        )
    return ClusterResult(
        key=key(context.config, combined),
        settings=recorded_settings(context.config),
        eigenvalues=[],
        passes=1,
        notes=notes,
        affinity="threshold",
        recall=reach.recall,
        **write(context, combined, model, numbers, notes),
    )


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], earlier: ClusterResult
) -> ClusterResult:
    """Place the new graphs. Those that fit no cluster form new ones, under new numbers."""
    stored = parts.read_threshold_clusters(context.objects.committed, earlier.model[0])
    model = _extended(context, mode, combined, stored)
    founded = earlier.first_free_number + np.arange(len(model.centres) - len(stored.centres))
    numbers = np.concatenate([earlier.numbers, founded])
    return earlier.model_copy(update=write(context, combined, model, numbers, earlier.notes))


def rebuild(context: Context, combined: Combined[Any], damaged: ClusterResult) -> ClusterResult:
    model = parts.read_threshold_clusters(context.objects, damaged.model[0])
    numbers = np.array(damaged.numbers)
    return damaged.model_copy(update=write(context, combined, model, numbers, damaged.notes))


def write(
    context: Context,
    combined: Combined[Any],
    model: ThresholdClusters,
    numbers: Ints,
    notes: list[str],
) -> dict[str, Any]:
    """Store the model and its tables, and return the fields of the result that describe them."""
    objects, graphs = context.objects, combined.graphs
    written = []
    for plan in plan_parts(objects, results.CLUSTERS, part_spans(len(model))):
        lines = results.clusters_table(
            graphs.shards.read_ids(objects, plan.rows),
            numbers[model.clusters[plan.rows]],
            np.zeros(plan.graphs, bool),
            model.similarities[plan.rows],
        )
        written.append(plan.write(objects, [lines]))
    delete_table(objects, results.EMBEDDING)

    means = np.bincount(model.clusters, model.similarities) / np.bincount(model.clusters)
    ids = read_ids_at(objects, graphs.dataset.shards, model.centres)
    centres = results.representatives_table(ids, numbers, np.ones_like(numbers), means)
    fields, _ = describe_tables(context, combined, written, centres, numbers, notes)
    stored = parts.write_cluster_model(objects, model, len(model))
    return fields | {"model": stored, "embedding": [], "exemplars": None}


def _extended(
    context: Context, mode: Mode[Any], combined: Combined[Any], model: ThresholdClusters
) -> ThresholdClusters:
    """Add the graphs that the model lacks. Their close pairs wait in temporary files."""
    first, added = len(model), combined.dataset.graphs - len(model)
    starts, counts = np.zeros(added, np.int64), np.zeros(added, np.int32)
    with (
        disk_array(np.int32) as others,
        disk_array(np.float32) as similarities,
        track("cluster: graphs searched", added) as advance,
    ):
        for found in mode.find_close(context, combined, model.threshold, first, model.probes):
            order = np.argsort(found.owners, kind="stable")
            owners, places, sizes = np.unique(
                found.owners[order] - first, return_index=True, return_counts=True
            )
            starts[owners], counts[owners] = len(others) + places, sizes
            others.append(found.others[order])
            similarities.append(found.similarities[order])
            advance(len(owners))
        digests = combined.graphs.digests(context.objects, first + np.arange(added))
        close = CloseLists(starts, counts, others.whole(), similarities.whole())
        return model.extended(close, shuffle_by_content(digests, context.config.seed))


def _refuse_low_threshold(context: Context, combined: Combined[Any], threshold: float) -> None:
    graphs = combined.dataset.graphs
    if graphs <= MOST_CLOSE_GRAPHS:
        return
    sample = combined.features.at(spread_sample(slice(0, graphs), _SAMPLED, context.config.seed))
    between = combined.features.kernel.compare(sample, sample)[np.triu_indices(len(sample), 1)]
    close = graphs * np.mean(between >= threshold)
    if close > MOST_CLOSE_GRAPHS:
        raise InputError(
            f"cluster.similarity: at {threshold:g}, a graph has about {close:,.0f} others within "
            f"the threshold, over the limit of {MOST_CLOSE_GRAPHS:,}. Raise it, or use another "
            "cluster.method. The kernels are kept."
        )
