"""Each network's checkpoint, and the ids that it was trained on, named by the training job's key."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.store.manifest import File, Manifest, Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_whole_column
from graphgram.store.tables import read_table, write_table
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import digest

FOLDER = "networks"


def checkpoint_path(key: str) -> str:
    return f"{FOLDER}/{key}/checkpoint.npz"


def write_trained_on(objects: Objects, key: str, shards: Sequence[Shard], positions: Ints) -> File:
    """Named by the ids as well, since copies of the same graphs make the same job."""
    table = pa.table(
        {
            name: read_whole_column(objects, shards, name).take(np.sort(positions))
            for name in ("id", "digest")
        }
    )
    path = f"{FOLDER}/{key}/trained_on-{digest(table['id'].to_pylist())[:8]}.parquet"
    return write_table(objects, path, [table])


def read_classes(objects: Objects, manifest: Manifest) -> tuple[Ints, Array]:
    """Each graph's class as a number, or -1, and whether a network learned from its class, or an exact copy's."""
    assert manifest.dataset, "ingest comes first"
    shards = manifest.dataset.shards
    classes = (
        read_whole_column(objects, shards, "class")
        .dictionary_encode()
        .indices.fill_null(-1)
        .to_numpy()
    )
    if manifest.dataset.real_targets:
        classes = np.full(len(classes), -1)
    seen = np.zeros(len(classes), bool)
    for network in manifest.networks.values():
        if network.used_classes:
            trained_on = read_table(objects, network.trained_on)["digest"]
            seen |= pc.is_in(read_whole_column(objects, shards, "digest"), trained_on).to_numpy(
                zero_copy_only=False
            )
    return classes, seen
