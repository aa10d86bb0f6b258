"""The table of clusters, which the workers write a part each, and the counts that describe it."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.context import Combined, Context
from graphgram.learn.clustering.diagnostics import size_moments
from graphgram.learn.evaluation.scores import count_by_class
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.stages.cluster.embedding import Placed
from graphgram.store import results
from graphgram.store.objects import Objects
from graphgram.store.partitioned import (
    PartedTable,
    PlannedPart,
    part_spans,
    plan_parts,
    unchanged_parts,
)
from graphgram.store.records import Part, Shard, StoredFile
from graphgram.store.shard_index import ShardIndex
from graphgram.store.tables import read_table
from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS


class Tally(NamedTuple):
    """Counts over some lines of the table."""

    moments: Floats  # These are the `size_moments`, whose first row is the clusters' sizes.
    outliers: list[str]
    by_class: Counter[tuple[str, int]]  # This leaves out the graphs whose class a network saw.


class _PartToWrite(NamedTuple):
    plan: PlannedPart
    earlier: PartedTable  # This has the lines before `rows`.
    rows: slice  # These graphs are to get lines, and the remaining fields are about them.
    features: StoredFeatures
    clusters: Ints  # These are numbered as the model numbers them.
    numbers: Ints
    outliers: Array


def write_clusters(
    context: Context,
    combined: Combined[Any],
    placed: Placed,
    exemplars: Shard,
    numbers: Ints,
    earlier: Sequence[Part] = (),
) -> list[Part]:
    """Store the lines of the placed graphs, after those in the `earlier` parts."""
    planned = plan_parts(context.objects, results.CLUSTERS, part_spans(combined.dataset.graphs))
    kept = unchanged_parts(earlier, planned)
    stored = PartedTable(context.objects.committed, earlier)

    def task(plan: PlannedPart) -> _PartToWrite:
        stop = plan.rows.stop
        rows = slice(min(max(plan.rows.start, placed.start), stop), stop)
        own = slice(max(0, rows.start - placed.start), max(0, stop - placed.start))
        features, clusters = combined.features.within(plan.rows), placed.clusters[own]
        before = stored.within(plan.rows)
        return _PartToWrite(
            plan, before, rows, features, clusters, numbers[clusters], placed.outliers[own]
        )

    tasks = map(task, planned[len(kept) :])
    return kept + context.executor.gather(partial(_write_part, exemplars), tasks)


def tally(context: Context, combined: Combined[Any], parts: Sequence[Part], count: int) -> Tally:
    """Count the lines of the whole table, whose clusters are numbered below `count`."""
    dataset, networks = combined.dataset, combined.stack.networks.values()
    has_classes = bool(dataset.classes) and not dataset.real_targets
    seen = [network.trained_on for network in networks if network.used_classes]
    tasks = (
        (part, rows, combined.graphs.shards.within(rows))
        for part, rows in PartedTable(context.objects, parts).located()
    )
    total = Tally(np.zeros((3, count)), [], Counter())
    executor = context.executor if len(parts) > 1 else IN_PROCESS
    count_part = partial(_tally_part, context.objects, count, has_classes, seen)
    for moments, outliers, by_class in executor.in_order(count_part, tasks):
        total.moments[:] += moments
        total.outliers.extend(outliers)
        total.by_class.update(by_class)
    return total


def _write_part(exemplars: Shard, task: _PartToWrite) -> Part:
    plan, earlier, rows, features, clusters, numbers, outliers = task
    objects, kernel = features.objects, features.kernel
    tables = list(earlier.lines_of(plan.rows))
    if len(clusters):
        encoded = encoded_shard(objects, exemplars, kernel)
        similarities = np.empty(len(clusters), np.float32)
        for some in spans(len(clusters), features.tile):
            graphs = features.rows(slice(rows.start + some.start, rows.start + some.stop))
            similarities[some] = kernel.compare_pairs(graphs, encoded.take(clusters[some]))
        ids = ShardIndex.of(features.shards, features.first).read_ids(objects, rows)
        tables.append(results.clusters_table(ids, numbers, outliers, similarities))
    return plan.write(objects, [pa.concat_tables(tables)])


def _tally_part(
    objects: Objects,
    count: int,
    has_classes: bool,
    seen: list[StoredFile],
    task: tuple[Part, slice, ShardIndex],
) -> Tally:
    part, rows, shards = task
    lines = read_table(objects, part)
    graphs = shards.read(objects, rows, ["nodes", "class", "digest"])
    by_class = Counter[tuple[str, int]]()
    if has_classes:
        scored = graphs.append_column("cluster", lines["cluster"])
        for file in seen:  # A network has also seen the class of an exact copy.
            scored = scored.filter(~pc.field("digest").isin(read_table(objects, file)["digest"]))
        by_class = count_by_class(scored)
    moments = size_moments(lines["cluster"].to_numpy(), graphs["nodes"].to_numpy(), count)
    return Tally(moments, lines["id"].filter(lines["outlier"]).to_pylist(), by_class)
