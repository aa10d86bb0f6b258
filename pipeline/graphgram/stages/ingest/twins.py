"""Finding equal graphs that have different classes, which no kernel can tell apart."""

from zlib import crc32

import numpy as np

from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import read_column, read_ids_at

MOST_GRAPHS = 1 << 20  # The search holds about 40 bytes for each.


def describe_twins(objects: Objects, dataset: Dataset) -> str | None:
    """Return a note on the graphs whose class differs from that of an equal graph, if any does."""
    if dataset.classes < 2 or dataset.real_targets or dataset.graphs > MOST_GRAPHS:
        return None
    hashes, classes = [], []
    for shard, names in zip(
        dataset.shards, read_column(objects, dataset.shards, "class"), strict=True
    ):
        hashes.append(Catalogue.read(objects, [shard]).identities.astype("S8"))
        classes.append(
            np.array([-1 if n is None else crc32(n.encode()) for n in names.to_pylist()])
        )
    codes = np.concatenate(classes)
    known = np.flatnonzero(codes >= 0)
    _, firsts, groups = np.unique(
        np.concatenate(hashes)[known], return_index=True, return_inverse=True
    )
    originals = known[firsts[groups]]
    differing = np.flatnonzero(codes[known] != codes[originals])
    if not len(differing):
        return None
    pair = np.array([originals[differing[0]], known[differing[0]]])
    first, second = read_ids_at(objects, dataset.shards, pair).to_pylist()
    others = len(np.unique(groups[differing])) - 1
    note = f"'{first}' and '{second}' are duplicates of one graph, with different classes"
    return f"{note}; so are the copies of {others:,} more" if others else note
