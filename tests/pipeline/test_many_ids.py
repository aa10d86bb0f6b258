"""Ids may take more than the 2 GiB that Arrow's `string` holds, but tables keep that type."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphgram.store import manifest_file, results
from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.shards import read_ids_at, read_whole_column
from running import MODES, run


def ids_past_two_gibibytes():
    """Return the end of a very long column. The pages before it are never touched."""
    start = 1 << 31
    text = np.zeros(start + 3, np.uint8)
    text[start:] = list(b"abc")
    offsets = start + np.arange(4, dtype=np.int64)
    return pa.LargeStringArray.from_buffers(3, pa.py_buffer(offsets), pa.py_buffer(text))


def test_the_last_ids_of_a_very_long_column_reach_the_tables():
    ids, numbers = ids_past_two_gibibytes(), np.arange(3)
    neighbors = results.neighbors_table(ids, numbers[:, None], np.zeros((3, 1)), ids)
    columns = [
        results.clusters_table(ids, numbers, numbers > 0, numbers)["id"],
        results.representatives_table(ids, numbers, numbers, numbers)["id"],
        neighbors["id"],
        neighbors["neighbor"],
    ]
    for column in columns:
        assert (column.type, column.to_pylist()) == (pa.string(), ["a", "b", "c"])


@pytest.mark.slow
def test_whole_columns_have_wide_offsets_and_stored_ones_do_not(source, out):
    store = run(source, out, MODES["lowrank"] | {"source.shard_size": 11})
    objects = Objects(out)
    shards = manifest_file.load(objects).dataset.shards
    for ids in (
        Catalogue.read(objects, shards).ids,
        read_whole_column(objects, shards, "id"),
        read_ids_at(objects, shards, np.arange(len(store))),
    ):
        assert (ids.type, ids.to_pylist()) == (pa.large_string(), store.ids)
    for folder in ("graphs", "results", "model"):
        for file in (out / folder).glob("*.parquet"):
            assert pq.read_schema(file).field("id").type == pa.string(), file
    assert store.neighbors(source, k=1).schema == store.neighbor_lists.schema
