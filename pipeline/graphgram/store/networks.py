"""Each network's checkpoint, and the ids that it was trained on, named by its training job."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.store.objects import Objects, checksum
from graphgram.store.records import Dataset, Network, Shard, StoredFile
from graphgram.store.shards import read_whole_column
from graphgram.store.tables import read_table, write_table
from graphgram.support.arrays import Array, Ints, as_strings
from graphgram.support.hashing import digest

FOLDER = "networks"


def is_network_file(path: str) -> bool:
    return path.startswith(f"{FOLDER}/")


def checkpoint_path(key: str) -> str:
    return f"{FOLDER}/{key}/checkpoint.npz"


def checkpoint_file(objects: Objects, key: str) -> StoredFile:
    """Return the record of a checkpoint as it now is."""
    path = checkpoint_path(key)
    return StoredFile(path=path, crc32c=checksum(objects.get(path)))


def write_trained_on(
    objects: Objects, key: str, shards: Sequence[Shard], positions: Ints
) -> StoredFile:
    """The file is named by the ids too, since copies of the same graphs make the same job."""
    ids, digests = (
        read_whole_column(objects, shards, name).take(np.sort(positions))
        for name in ("id", "digest")
    )
    table = pa.table({"id": as_strings(ids), "digest": digests})
    path = f"{FOLDER}/{key}/trained_on-{digest(table['id'].to_pylist())[:8]}.parquet"
    return write_table(objects, path, [table])


def read_classes(
    objects: Objects, dataset: Dataset, networks: Mapping[str, Network]
) -> tuple[Ints, Array]:
    """Return each graph's class as a number, or -1, and whether a network learned from it.

    A network has learned from a graph's class if it learned from that of an exact copy.
    """
    names = read_whole_column(objects, dataset.shards, "class")
    classes = names.dictionary_encode().indices.fill_null(-1).to_numpy()
    if dataset.real_targets:
        classes = np.full(len(classes), -1)
    seen = np.zeros(len(classes), bool)
    for network in networks.values():
        if network.used_classes:
            trained_on = read_table(objects, network.trained_on)["digest"]
            digests = read_whole_column(objects, dataset.shards, "digest")
            seen |= pc.is_in(digests, trained_on).to_numpy(zero_copy_only=False)
    return classes, seen
