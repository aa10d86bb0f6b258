"""Finding graphs by their ids, and all that a store says of one."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError, name_some
from graphgram.store.manifest import Dataset, File, Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import locate, read_column
from graphgram.store.tables import read_parts, read_table
from graphgram.support.arrays import Ints


def positions_of(objects: Objects, manifest: Manifest, wanted: list[str]) -> Ints:
    dataset, places = _dataset(manifest), _places(objects, manifest, wanted)
    if absent := [name for name in wanted if name not in places]:
        first = next(read_column(objects, dataset.shards, "id"))[0]
        raise InputError(
            f"{objects.root} has no graph with the id {name_some(map(repr, absent))}. Its ids look like '{first}'."
            + " The rejects list those that gave no graph." * bool(dataset.rejected)
        )
    return np.array([places[name] for name in wanted], np.int64)


def describe_graph(objects: Objects, manifest: Manifest, name: str) -> dict[str, Any]:
    """For a record that was rejected, its `reject` alone."""
    dataset = _dataset(manifest)
    if (rejects := _rows_of(objects, dataset.rejects, name)) and not _places(
        objects, manifest, [name]
    ):
        return {"id": name, "reject": rejects[0]}
    (position,) = positions = positions_of(objects, manifest, [name])
    ((shard, rows),) = locate(dataset.shards, positions)
    (row,) = read_table(objects, shard, ["class", "nodes", "sources"]).take(rows).to_pylist()
    found = {"id": name, "row": int(position), "class": row["class"], "nodes": row["nodes"]}
    found |= {"edges": len(row["sources"]), "cluster": None, "neighbors": []}
    if (clustering := manifest.clustering) and "cluster" in manifest.finished:
        found |= _rows_of(objects, clustering.clusters, name)[0]
        chosen = read_table(objects, clustering.representatives)
        found["representatives"] = chosen.filter(pc.field("cluster") == found["cluster"])[
            "id"
        ].to_pylist()
        found["cluster_size"] = clustering.sizes[found["cluster"]]
    if manifest.neighbors and "neighbors" in manifest.finished:
        lists = _rows_of(objects, manifest.neighbors.lists, name)
        found["neighbors"] = [
            {"id": line["neighbor"], "similarity": line["similarity"]} for line in lists
        ]
    return found


def _places(objects: Objects, manifest: Manifest, wanted: list[str]) -> dict[str, int]:
    parts = read_column(objects, _dataset(manifest).shards, "id")
    if manifest.clustering and "cluster" in manifest.finished:  # One file in place of every shard.
        parts = (part["id"] for part in read_parts(objects, manifest.clustering.clusters, ["id"]))
    # Arguments may hold bytes that are no text, and so are in no id.
    start, places = 0, dict[str, int]()
    sought = pa.array([name.encode(errors="backslashreplace") for name in wanted], pa.string())
    for part in parts:
        rows = np.flatnonzero(pc.is_in(part, sought))
        places.update(zip(part.take(rows).to_pylist(), (start + rows).tolist(), strict=True))
        start += len(part)
    return places


def _rows_of(objects: Objects, file: File, name: str) -> list[dict[str, Any]]:
    wanted = pc.field("id") == name.encode(errors="backslashreplace").decode()
    return [row for part in read_parts(objects, file) for row in part.filter(wanted).to_pylist()]


def _dataset(manifest: Manifest) -> Dataset:
    assert manifest.dataset, "ingest comes first"
    return manifest.dataset
