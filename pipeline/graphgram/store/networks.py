"""Each network's checkpoint, and the ids that it was trained on, named by the lesson's key."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.arrays import Array, Ints
from graphgram.store.manifest import File, Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_strings
from graphgram.store.tables import read_table, write_table

FOLDER = "networks"


def checkpoint_path(key: str) -> str:
    return f"{FOLDER}/{key}/checkpoint.npz"


def write_trained_on(objects: Objects, key: str, ids: pa.Array) -> File:
    table = pa.table({"id": ids})
    return write_table(objects, f"{FOLDER}/{key}/trained_on.parquet", table.schema, [table])


def read_classes(objects: Objects, manifest: Manifest) -> tuple[Ints, Array]:
    """Each graph's class as a number, or -1, and whether some network learned from it. No score may count those."""
    assert manifest.dataset, "ingest comes first"
    shards = manifest.dataset.shards
    classes = read_strings(objects, shards, "class").dictionary_encode().indices.fill_null(-1).to_numpy()
    seen = np.zeros(len(classes), bool)
    for network in manifest.networks.values():
        if network.used_classes:
            trained_on = read_table(objects, network.trained_on)["id"]
            seen |= pc.is_in(read_strings(objects, shards, "id"), trained_on).to_numpy(zero_copy_only=False)
    return classes, seen
