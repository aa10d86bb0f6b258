"""The tables that people take away, keyed by their ids."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from graphgram.arrays import Array, Floats, Ints
from graphgram.store.manifest import Dataset, File
from graphgram.store.objects import Objects
from graphgram.store.shards import read_column
from graphgram.store.tables import write_table

FOLDER = "results"
CLUSTERS, EMBEDDING, REJECTS = (f"{FOLDER}/{name}.parquet" for name in ("clusters", "embedding", "rejects"))

_REJECT_SCHEMA = pa.schema({"file": pa.string(), "line": pa.int64(), "id": pa.string(), "reason": pa.string()})


def rejects_table(rejects: Sequence[tuple[str, int, str, str]]) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(_REJECT_SCHEMA.names, row, strict=True)) for row in rejects], _REJECT_SCHEMA)


def write_rejects(objects: Objects, rejects: pa.Table) -> File:
    return write_table(objects, REJECTS, _REJECT_SCHEMA, [rejects])


def write_clusters(objects: Objects, dataset: Dataset, clusters: Ints, outliers: Array) -> File:
    columns = {"cluster": pa.array(clusters, pa.int32()), "outlier": pa.array(outliers)}
    return _write_by_id(objects, dataset, CLUSTERS, columns)


def write_embedding(objects: Objects, dataset: Dataset, embedding: Floats) -> File:
    points = pa.FixedSizeListArray.from_arrays(embedding.astype(np.float32).ravel(), embedding.shape[1])
    return _write_by_id(objects, dataset, EMBEDDING, {"embedding": points})


def _write_by_id(objects: Objects, dataset: Dataset, path: str, columns: Mapping[str, pa.Array]) -> File:
    values = pa.table(columns)

    def parts() -> Iterator[pa.Table]:
        start = 0
        for ids in read_column(objects, dataset.shards, "id"):
            yield values.slice(start, len(ids)).add_column(0, "id", ids)
            start += len(ids)

    return write_table(objects, path, values.schema.insert(0, pa.field("id", pa.string())), parts())
