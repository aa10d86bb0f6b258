"""Choosing the most central graphs of each cluster, and storing the clusters around them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import choose_representatives, cluster_sizes
from graphgram.model import parts
from graphgram.stages.cluster.embedding import Placed
from graphgram.stages.cluster.result import describe_tables
from graphgram.stages.cluster.table import write_clusters
from graphgram.store import partitioned, results
from graphgram.store.records import Part, Shard
from graphgram.store.shards import read_ids_at
from graphgram.support.arrays import Array, Floats, Ints, regrouped


class Representatives(NamedTuple):
    table: pa.Table
    exemplars: Shard  # This holds the first representative of each of the model's clusters.


class _Candidates(NamedTuple):
    positions: Ints
    centrality: Floats
    identities: Array


def choose(
    context: Context, combined: Combined[Any], clusters: Ints, numbers: Ints
) -> Representatives:
    """Choose among the graphs that the model was learned on, going through a part at a time."""
    objects, dataset = context.objects, combined.dataset
    fitted = dataset.fitted
    sizes = cluster_sizes(clusters[:fitted])
    groups = clusters
    if dataset.since_fit:  # Later graphs get a group of their own, and add to no cluster's sums.
        groups = np.pad(clusters[:fitted], (0, dataset.since_fit), constant_values=len(sizes))
    sums = (
        pa.table({"sum": some}) for some in combined.matrix.sums_within(groups, context.executor)
    )

    best: list[_Candidates] = []
    ranges = partitioned.part_spans(fitted)
    for rows, tables in zip(ranges, regrouped(sums, ranges[0].stop), strict=False):
        positions = np.arange(rows.start, rows.stop)
        own_sums = pa.concat_tables(tables)["sum"].to_numpy()[: len(positions)]
        digests = combined.graphs.digests(objects, positions)
        identities = combined.stack.identities(positions, digests)
        more = _Candidates(positions, own_sums / sizes[clusters[rows]], identities)
        both = _Candidates(*map(np.concatenate, zip(*best, more, strict=True)))
        chosen, ranks = choose_representatives(
            clusters[both.positions],
            both.centrality,
            both.identities,
            context.config.cluster.representatives,
        )
        best = [_Candidates._make(array[chosen] for array in both)]

    positions, centrality, _ = best[0]
    ids = read_ids_at(objects, dataset.shards, positions)
    table = results.representatives_table(ids, numbers[clusters[positions]], ranks, centrality)
    firsts = combined.graphs.read(objects, positions[ranks == 1])
    return Representatives(table, parts.write_exemplars(objects, firsts))


def write_tables(
    context: Context,
    combined: Combined[Any],
    placed: Placed,
    chosen: Representatives,
    notes: list[str],
    numbers: Ints,
    earlier: Sequence[Part] = (),
) -> tuple[dict[str, Any], Floats]:
    """Write the clusters and their representatives, and return what `describe_tables` does."""
    written = write_clusters(context, combined, placed, chosen.exemplars, numbers, earlier)
    fields, moments = describe_tables(context, combined, written, chosen.table, numbers, notes)
    return fields | {"embedding": placed.embedding, "exemplars": chosen.exemplars}, moments
