"""Taking graphs out of a clustering, so that all the others stay in their clusters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import Placement, choose_representatives
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters
from graphgram.learn.clustering.neighbor_graph import VOTERS
from graphgram.learn.neighbors.nearest import NOBODY, TIED
from graphgram.model import parts
from graphgram.model.removal import Removal
from graphgram.stages.cluster import threshold
from graphgram.stages.cluster.embedding import write_embedding
from graphgram.stages.cluster.numbering import in_model
from graphgram.stages.cluster.representatives import Representatives, write_tables
from graphgram.stages.cluster.result import key
from graphgram.store import results
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import ClusterResult, Part
from graphgram.store.shards import find_positions, read_ids_at
from graphgram.store.tables import read_arrays, read_table
from graphgram.support.arrays import Array, Floats, Ints, by_group, spans

_CANDIDATES = 128  # A cluster that has lost its representatives chooses among so many members.
_CLUSTERS_AT_ONCE = 128
_BELOW_THRESHOLD = "Some clusters have lost their centres"


def without(
    context: Context, combined: Combined[Any], stored: ClusterResult, removal: Removal
) -> ClusterResult:
    """Return the clustering of the graphs that remain. A cluster that is left empty is dropped."""
    lines = PartedTable(context.objects.committed, stored.clusters).read(["cluster", "outlier"])
    lines = lines.filter(removal.keeps(slice(0, stored.graphs)))
    old_numbers = np.array(stored.numbers)
    surviving, clusters = np.unique(
        in_model(old_numbers, lines["cluster"].to_numpy()), return_inverse=True
    )
    numbers = old_numbers[surviving]

    if stored.affinity == "threshold":
        fields = _threshold_without(context, combined, stored, removal, surviving, clusters)
    else:
        outliers = lines["outlier"].to_numpy(zero_copy_only=False)
        placements = _placements(context.objects.committed, stored, removal, clusters, outliers)
        placed = write_embedding(context, combined.graphs, placements)
        chosen = _representatives(context, combined, stored, removal, clusters, numbers)
        fields, _ = write_tables(context, combined, placed, chosen, stored.notes, numbers)
        fields["model"] = _model_without(context, combined, stored, removal, surviving, clusters)
    fields["numbers_used"] = stored.first_free_number
    return stored.model_copy(update=fields | {"key": key(context.config, combined)})


def _placements(
    store: Objects, stored: ClusterResult, removal: Removal, clusters: Ints, outliers: Array
) -> Iterator[Placement]:
    read = written = 0
    for table in PartedTable(store, stored.embedding).stream(["embedding"]):
        column = table["embedding"].combine_chunks()
        points = column.flatten().to_numpy().reshape(len(table), column.type.list_size)
        points = points[removal.keeps(slice(read, read + len(table)))]
        rows = slice(written, written + len(points))
        read, written = read + len(table), rows.stop
        yield Placement(points, clusters[rows], outliers[rows])


def _representatives(
    context: Context,
    combined: Combined[Any],
    stored: ClusterResult,
    removal: Removal,
    clusters: Ints,
    numbers: Ints,
) -> Representatives:
    """Those that remain move up in rank, and a cluster with none left chooses again."""
    objects, shards = context.objects, combined.dataset.shards
    table = read_table(objects.committed, stored.representatives)
    table = table.filter(pc.invert(pc.is_in(table["id"], removal.ids)))
    found = find_positions(objects, shards, table["id"].to_pylist())
    kept = np.array([found[name] for name in table["id"].to_pylist()], np.int64)

    bereft = np.setdiff1d(np.arange(len(numbers)), clusters[kept])
    count = context.config.cluster.representatives
    new, new_means = _most_central(combined, clusters, bereft, count)
    positions = np.concatenate([kept, new])
    means = np.concatenate([table["mean_similarity"].to_numpy(), new_means])
    in_turn = -np.arange(len(positions), dtype=float)
    order, ranks = choose_representatives(clusters[positions], in_turn, positions, count)
    positions, means = positions[order], means[order]

    ids = read_ids_at(objects, shards, positions)
    firsts = combined.graphs.read(objects, positions[ranks == 1])
    return Representatives(
        results.representatives_table(ids, numbers[clusters[positions]], ranks, means),
        parts.write_exemplars(objects, firsts),
    )


def _most_central(
    combined: Combined[Any], clusters: Ints, wanted: Ints, count: int
) -> tuple[Ints, Floats]:
    """Return the `count` most central members of each wanted cluster, and their mean similarity."""
    members = np.flatnonzero(np.isin(clusters, wanted))
    groups = [members[places] for _, places in by_group(clusters[members])]
    groups = [group[:: 1 + (len(group) - 1) // _CANDIDATES] for group in groups]
    chosen, means = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    for span in spans(len(groups), _CLUSTERS_AT_ONCE):
        encoded, start = combined.features.at(np.concatenate(groups[span])), 0
        for group in groups[span]:
            own, start = encoded.take(start + np.arange(len(group))), start + len(group)
            centrality = combined.features.kernel.compare(own, own).mean(axis=1)
            best = np.argsort(-centrality, kind="stable")[:count]
            chosen.append(group[best])
            means.append(centrality[best])
    return np.concatenate(chosen), np.concatenate(means)


def _model_without(
    context: Context,
    combined: Combined[Any],
    stored: ClusterResult,
    removal: Removal,
    surviving: Ints,
    clusters: Ints,
) -> list[Part]:
    objects, store = context.objects, context.objects.committed
    if stored.affinity == "neighbors":
        models = list(_neighbor_models(store, stored, removal, surviving))
        if len(stored.model) == 1:
            return parts.write_cluster_model(objects, models[0], len(models[0]))
        return [parts.write_model_part(objects, *numbered) for numbered in enumerate(models)]

    (file,) = stored.model
    is_kept = removal.keeps(slice(0, file.graphs))
    if combined.factor:
        by_factor = parts.read_factor_clusters(store, file)
        by_factor = replace(by_factor, centroids=by_factor.centroids[surviving])
        return parts.write_cluster_model(objects, by_factor, int(is_kept.sum()))
    # Nystrom's extension holds only with every clustered graph, so from now on the nearest vote.
    whole, count = parts.read_dense_model(store, file), int(is_kept.sum())
    by_neighbors = NeighborClusters(
        embedding=whole.embedding[is_kept],
        clusters=clusters[:count].astype(np.int32),
        outliers=whole.outliers[is_kept],
        diagonal=whole.diagonal[is_kept],
        order=np.arange(count, dtype=np.int32),
        voters=min(VOTERS, count),
        least_similarity=0.0,
    )
    return parts.write_cluster_model(objects, by_neighbors, count)


def _neighbor_models(
    store: Objects, stored: ClusterResult, removal: Removal, surviving: Ints
) -> Iterator[NeighborClusters]:
    """Yield each part of the model that has any graphs left."""
    for part, rows in PartedTable(store, stored.model).located():
        model, is_kept = NeighborClusters(**read_arrays(store, part)), removal.keeps(rows)
        if is_kept.any():
            yield replace(
                model,
                embedding=model.embedding[is_kept],
                clusters=np.searchsorted(surviving, model.clusters[is_kept]).astype(np.int32),
                outliers=model.outliers[is_kept],
                diagonal=model.diagonal[is_kept],
                order=(np.cumsum(is_kept, dtype=np.int32) - 1)[model.order[is_kept[model.order]]],
            )


def _threshold_without(
    context: Context,
    combined: Combined[Any],
    stored: ClusterResult,
    removal: Removal,
    surviving: Ints,
    clusters: Ints,
) -> dict[str, Any]:
    """A cluster that loses its centre keeps its members, around the most central of them."""
    features = combined.features
    model = parts.read_threshold_clusters(context.objects.committed, stored.model[0])
    centres = removal.new_positions(model.centres[surviving])
    similarities = model.similarities[removal.keeps(slice(0, len(model)))]

    bereft = np.flatnonzero(centres == NOBODY)
    centres[bereft], _ = _most_central(combined, clusters, bereft, count=1)
    members = np.flatnonzero(np.isin(clusters, bereft))
    for span in spans(len(members), _CANDIDATES * _CLUSTERS_AT_ONCE):
        some = members[span]
        pairs = features.at(some), features.at(centres[clusters[some]])
        similarities[some] = features.kernel.compare_pairs(*pairs)

    notes = [note for note in stored.notes if not note.startswith(_BELOW_THRESHOLD)]
    below = np.count_nonzero(similarities < model.threshold - TIED)
    if below:
        notes.append(
            f"{_BELOW_THRESHOLD}, and {below:,} of their members are less than "
            f"{model.threshold:g} similar to the new ones. 'graphgram append --refit' clusters "
            "them again."
        )
    model = replace(
        model, clusters=clusters.astype(np.int32), similarities=similarities, centres=centres
    )
    numbers = np.array(stored.numbers)[surviving]
    return threshold.write(context, combined, model, numbers, notes) | {"notes": notes}
