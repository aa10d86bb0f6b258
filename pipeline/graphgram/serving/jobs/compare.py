"""Comparing two clusterings of the same graphs, or two collections."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError
from graphgram.learn.clustering.diagnostics import agreement
from graphgram.model.sources import recorded_reading
from graphgram.readers.edgeless import comparable_contents
from graphgram.readers.recorded import check_contents
from graphgram.serving.contents import clustering_parts
from graphgram.serving.frozen_model import FrozenModel
from graphgram.store import journal
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import Part
from graphgram.store.shards import read_graphs_at, read_whole_column
from graphgram.support.arrays import Array, Ints, by_group, spread_sample
from graphgram.support.hashing import digest_bytes

_SAMPLED = 2000
_MOST_LISTED = 20
_MOST_PIECES = 5
_WHOLE = 0.9  # A cluster that keeps this share together has only had its border shifted.


class Side(NamedTuple):
    """A store, with one of its clusterings."""

    name: str
    objects: Objects
    manifest: CompleteManifest
    clusters: Sequence[Part]

    @classmethod
    def of(cls, objects: Objects, manifest: CompleteManifest, kept: str | None = None) -> "Side":
        name = f"{objects.root}@{kept}" if kept else str(objects.root)
        return cls(name, objects, manifest, clustering_parts(objects, manifest, kept))

    @classmethod
    def named(cls, name: str, beside: "Side | None" = None) -> "Side":
        """Open STORE, STORE@NAME or, given another side, the NAME of a clustering of its store."""
        if beside and name in (kept.name for kept in beside.manifest.kept):
            return cls.of(beside.objects, beside.manifest, name)
        store, at, suffix = name.rpartition("@")
        names_kept = at and "/" not in suffix and not Objects.at(name).exists
        store, kept = (store, suffix) if names_kept else (name, None)
        try:
            objects, manifest = journal.read(Objects.at(store))
        except InputError as error:
            if beside and beside.manifest.kept:
                names = ", ".join(kept.name for kept in beside.manifest.kept)
                raise InputError(f"{error} The earlier clusterings are: {names}.") from None
            raise
        return cls.of(objects, CompleteManifest.of(objects, manifest), kept)


def compare(first: Side, second: Side) -> dict[str, Any]:
    """Compare the clusters of the graphs that both have, and find what each alone has."""
    is_present = first.clusters == first.manifest.clustering.clusters
    if is_present and first.objects.root == second.objects.root:
        first, second = second, first  # Splits and merges are told from the earlier to the later.
    return {
        "first": first.name,
        "second": second.name,
        "clusterings": _compare_clusterings(first, second),
        "only_in_first": _what_the_other_lacks(first, second),
        "only_in_second": _what_the_other_lacks(second, first),
    }


def _compare_clusterings(first: Side, second: Side) -> dict[str, Any] | None:
    (ids, ours), (other_ids, theirs) = _read_clusters(first), _read_clusters(second)
    _, here, there = np.intersect1d(ids, other_ids, assume_unique=True, return_indices=True)
    if first.objects.root != second.objects.root:
        # Two collections may both number their graphs, so an id alone proves nothing.
        rows, other_rows = _row_by_id(first, ids[here]), _row_by_id(second, ids[here])
        # Graphs that all have the same sizes are the same ones, even if they were read another way.
        if not np.array_equal(_node_counts(first)[rows], _node_counts(second)[other_rows]):
            is_same = _identities(first)[rows] == _identities(second)[other_rows]
            here, there = here[is_same], there[is_same]
    if len(here) < 2:
        return None
    ours, theirs = ours[here], theirs[there]
    splits, merges = _divided(ours, theirs), _divided(theirs, ours)
    return {
        "graphs": len(here),
        "ari": agreement(ours, theirs),
        "clusters": [len(np.unique(ours)), len(np.unique(theirs))],
        "split": len(splits),
        "merged": len(merges),
        "splits": splits[:_MOST_LISTED],
        "merges": merges[:_MOST_LISTED],
    }


def _read_clusters(side: Side) -> tuple[Array, Ints]:
    """Return a hash of each graph's id, which takes less memory than the id, and its cluster."""
    ids, clusters = [], []
    for table in PartedTable(side.objects, side.clusters).stream(["id", "cluster"]):
        ids.append(_hashed(table["id"]))
        clusters.append(table["cluster"].to_numpy())
    return np.concatenate(ids), np.concatenate(clusters)


def _hashed(ids: pa.ChunkedArray) -> Array:
    return np.array([int(digest_bytes(id.encode())[:16], 16) for id in ids.to_pylist()], np.uint64)


def _row_by_id(side: Side, hashed_ids: Array) -> Ints:
    """An earlier clustering may list the graphs in another order than the store now does."""
    ids, _ = _read_clusters(Side.of(side.objects, side.manifest))
    order = np.argsort(ids)
    return order[np.searchsorted(ids, hashed_ids, sorter=order)]


def _divided(clusters: Ints, others: Ints) -> list[dict[str, Any]]:
    """Describe each cluster that the other clustering divides, with the largest first."""
    pairs, counts = np.unique(clusters.astype(np.int64) << 32 | others, return_counts=True)
    owners, sizes = pairs >> 32, np.bincount(clusters)
    largest = np.zeros_like(sizes)
    np.maximum.at(largest, owners, counts)
    is_piece = (largest < _WHOLE * sizes)[owners]
    pairs, counts, owners = pairs[is_piece], counts[is_piece], owners[is_piece]
    divided = [
        {
            "cluster": cluster,
            "size": int(sizes[cluster]),
            "pieces": [
                {"cluster": int(pairs[place] % (1 << 32)), "graphs": int(counts[place])}
                for place in places[np.argsort(-counts[places], kind="stable")[:_MOST_PIECES]]
            ],
            "other_pieces": max(0, len(places) - _MOST_PIECES),
        }
        for cluster, places in by_group(owners)
    ]
    return sorted(divided, key=lambda entry: -sizes[entry["cluster"]])


def _node_counts(side: Side) -> Ints:
    return read_whole_column(side.objects, side.manifest.dataset.shards, "nodes").to_numpy()


def _identities(side: Side) -> Array:
    catalogues = (Catalogue.read(side.objects, [shard]) for shard in side.manifest.dataset.shards)
    return np.concatenate([one.identities.astype("S8").view(np.uint64) for one in catalogues])


def _what_the_other_lacks(side: Side, other: Side) -> dict[str, Any] | None:
    """Count the graphs that have no copy in the other store, and look for analogues of some."""
    if side.manifest.dataset.key == other.manifest.dataset.key:
        return None
    lacking = np.flatnonzero(~np.isin(_identities(side), _identities(other)))
    if not len(lacking):
        return None
    counts = {"graphs": len(lacking), "of": side.manifest.dataset.graphs}
    sample = lacking[spread_sample(slice(0, len(lacking)), _SAMPLED, seed=0)]
    try:
        answers = _assign(side, sample, other)
    except InputError as error:
        return counts | {"checked": 0, "reason": str(error)}

    clusters = PartedTable(side.objects, side.manifest.clustering.clusters).read(["cluster"])
    answers = answers.select(["id", "nearest", "novelty", "novel"])
    answers = answers.append_column("cluster", clusters["cluster"].take(sample))
    novel = answers.filter(answers["novel"]).sort_by([("novelty", "descending")])
    totals = [("id", "count"), ("id", "first")]
    by_cluster = novel.group_by("cluster", use_threads=False).aggregate(totals)
    by_cluster = by_cluster.sort_by([("id_count", "descending")])[:_MOST_LISTED].to_pylist()
    return counts | {
        "checked": len(sample),
        "novel": len(novel),
        "median_similarity": 1 - pc.quantile(answers["novelty"], 0.5)[0].as_py(),
        "most_novel": novel.select(["id", "nearest", "novelty"])[:_MOST_LISTED].to_pylist(),
        "novel_by_cluster": [
            {"cluster": row["cluster"], "novel": row["id_count"], "example": row["id_first"]}
            for row in by_cluster
        ],
    }


def _assign(side: Side, positions: Ints, other: Side) -> pa.Table:
    graphs = read_graphs_at(side.objects, side.manifest.dataset.shards, positions)
    reading = recorded_reading(other.objects, other.manifest)
    check_contents(side.name, comparable_contents(graphs, reading.contents, reading.edges), reading)
    candidates = other.manifest.neighbors.settings["candidates"]
    return FrozenModel.of(other.objects, other.manifest, "auto", candidates).assign(graphs)
