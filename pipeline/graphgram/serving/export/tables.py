"""The tables that can be exported: those that are stored, and those that are made on demand."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from graphgram.report.clusters import Clusters
from graphgram.report.lookup import positions_of
from graphgram.serving import contents
from graphgram.serving.factor import Factor
from graphgram.serving.jobs.duplicates import find_duplicates
from graphgram.serving.structures import with_smiles
from graphgram.store.manifest import CombinedManifest, CompleteManifest, IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import Dataset
from graphgram.store.results import points_table
from graphgram.store.shard_index import ShardIndex
from graphgram.support.arrays import as_strings

NAMES = (*contents.TABLES, "summary", "duplicates", "factor")
KEPT = "clusters@"  # This and its name stand for an earlier clustering.


def read_lines(objects: Objects, manifest: IngestedManifest, name: str) -> Iterator[pa.Table]:
    """Return a table in pieces. Where its lines are about molecules, they end with the SMILES."""
    dataset = manifest.dataset
    if name == "duplicates":
        return find_duplicates(objects, dataset)
    if name == "factor":
        return _factor(objects, CombinedManifest.of(objects, manifest))
    if name == "summary":
        clusters = Clusters.read(objects, CompleteManifest.of(objects, manifest))
        parts = clusters.with_traits(clusters.statistics())
        return _by_ids(objects, manifest, parts, "representative")
    if name.startswith(KEPT):
        kept = contents.clustering_parts(objects, manifest, name.removeprefix(KEPT))
        return _by_ids(objects, manifest, PartedTable(objects, kept).stream(), "id")

    parts = contents.read_lines(objects, manifest, name)
    if name == "representatives":
        return _by_ids(objects, manifest, parts, "id")
    return _in_order(objects, dataset, parts) if name in ("clusters", "neighbors") else parts


def _by_ids(
    objects: Objects, manifest: IngestedManifest, parts: Iterable[pa.Table], key: str
) -> Iterator[pa.Table]:
    for part in parts:
        if manifest.dataset.has_structures:
            positions = positions_of(objects, manifest, part[key].to_pylist())
            part = with_smiles(objects, manifest.dataset, part, positions)
        yield part


def _in_order(objects: Objects, dataset: Dataset, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The parts have a line for each graph, or one for each of its neighbours."""
    graphs = 0
    for part in parts:
        of_neighbors = "rank" in part.column_names
        is_first = part["rank"].to_numpy() == 1 if of_neighbors else np.ones(len(part), bool)
        part = with_smiles(objects, dataset, part, graphs + np.cumsum(is_first) - 1)
        if of_neighbors:
            part = with_smiles(objects, dataset, part, part["row"].to_numpy(), "neighbor_smiles")
        graphs += int(is_first.sum())
        yield part


def _factor(objects: Objects, manifest: CombinedManifest) -> Iterator[pa.Table]:
    factor = Factor.of(objects, manifest).matrix
    shards = ShardIndex.of(manifest.dataset.shards)
    for rows in factor.strips():
        points = points_table(factor.rows(rows)).rename_columns(["factor"])
        yield points.add_column(0, "id", as_strings(shards.read_ids(objects, rows)))
