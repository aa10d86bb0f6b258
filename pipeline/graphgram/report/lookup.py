"""Finding graphs by their ids, and all that a store says of one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphgram.errors import InputError, name_some
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import StoredFile
from graphgram.store.shards import find_among, locate, read_column
from graphgram.store.tables import read_parts, read_table
from graphgram.support.arrays import Ints


def positions_of(objects: Objects, manifest: IngestedManifest, wanted: list[str]) -> Ints:
    """Return the row of each wanted id, or raise InputError if the store lacks any."""
    dataset = manifest.dataset
    positions = _find_positions(objects, manifest, wanted)
    absent = [name for name in wanted if name not in positions]
    if absent:
        example = next(read_column(objects, dataset.shards, "id"))[0]
        message = (
            f"{objects.root} has no graph with the id {name_some(map(repr, absent))}. "
            f"Its ids look like '{example}'."
        )
        if dataset.rejected:
            message += " The rejects list those that gave no graph."
        raise InputError(message)
    return np.array([positions[name] for name in wanted], np.int64)


def describe_graph(objects: Objects, manifest: IngestedManifest, name: str) -> dict[str, Any]:
    """Return a graph's size, class, cluster and neighbours, or a rejected record's `reject`."""
    dataset = manifest.dataset
    rejects = _rows_with_id(objects, [dataset.rejects], name)
    if rejects and not _find_positions(objects, manifest, [name]):
        return {"id": name, "reject": rejects[0]}

    positions = positions_of(objects, manifest, [name])
    ((shard, rows),) = locate(dataset.shards, positions)
    (row,) = read_table(objects, shard, ["class", "nodes", "sources"]).take(rows).to_pylist()
    description = {
        "id": name,
        "row": int(positions[0]),
        "class": row["class"],
        "nodes": row["nodes"],
        "edges": len(row["sources"]),
        "cluster": None,
        "neighbors": [],
    }
    clustering, own_row = manifest.clustering, slice(positions[0], positions[0] + 1)
    if clustering and "cluster" in manifest.finished:
        parts = PartedTable(objects, clustering.clusters).within(own_row).parts
        description |= _rows_with_id(objects, parts, name)[0]
        cluster = description["cluster"]
        representatives = read_table(objects, clustering.representatives)
        of_its_cluster = representatives.filter(pc.field("cluster") == cluster)
        description["representatives"] = of_its_cluster["id"].to_pylist()
        description["cluster_size"] = clustering.sizes[cluster]
    if manifest.neighbors and "neighbors" in manifest.finished:
        parts = PartedTable(objects, manifest.neighbors.lists).within(own_row).parts
        description["neighbors"] = [
            {"id": line["neighbor"], "similarity": line["similarity"]}
            for line in _rows_with_id(objects, parts, name)
        ]
    return description


def _find_positions(
    objects: Objects, manifest: IngestedManifest, wanted: list[str]
) -> dict[str, int]:
    """Return the rows of those wanted ids that the store holds."""
    parts: Iterator[Any]
    if manifest.clustering and "cluster" in manifest.finished:
        # The table of clusters has every id in a few files, which saves opening every shard.
        table = PartedTable(objects, manifest.clustering.clusters)
        parts = (part["id"] for part in table.stream(["id"]))
    else:
        parts = read_column(objects, manifest.dataset.shards, "id")
    return find_among(parts, [_as_valid_text(name) for name in wanted])


def _rows_with_id(objects: Objects, files: Sequence[StoredFile], name: str) -> list[dict[str, Any]]:
    wanted = pc.field("id") == _as_valid_text(name)
    parts = (part for file in files for part in read_parts(objects, file))
    return [row for part in parts for row in part.filter(wanted).to_pylist()]


def _as_valid_text(name: str) -> str:
    """Escape the bytes of a command's argument that are not text, which Arrow would refuse."""
    return name.encode(errors="backslashreplace").decode()
