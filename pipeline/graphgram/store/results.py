"""The tables that people take away, keyed by their ids."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.store.tables import write_table
from graphgram.support.arrays import Array, Floats, Ints, as_strings

FOLDER = "results"
CLUSTERS, EMBEDDING, NEIGHBORS, REJECTS, REPRESENTATIVES = (
    f"{FOLDER}/{name}.parquet"
    for name in ("clusters", "embedding", "neighbors", "rejects", "representatives")
)
TABLES = (CLUSTERS, EMBEDDING, NEIGHBORS, REJECTS, REPRESENTATIVES)
INPUTS = "inputs"
REMOVED_IDS = f"{INPUTS}/removed.parquet"
MODEL = "model"
REPORT = "report.html"

_REJECT_SCHEMA = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "id": pa.string(), "reason": pa.string()}
)


def rejects_table(rejects: Sequence[tuple[str, int, str, str]]) -> pa.Table:
    return pa.Table.from_pylist(
        [dict(zip(_REJECT_SCHEMA.names, row, strict=True)) for row in rejects], _REJECT_SCHEMA
    )


def describe_rejects(tables: Iterable[pa.Table]) -> str:
    """Return a sentence that counts the rejects and explains the first, or "" if there are none."""
    total, first = 0, None
    for rejects in tables:
        total += len(rejects)
        if first is None and len(rejects):
            first = rejects[:1].to_pylist()[0]
    if first is None:
        return ""
    count = f"{total:,} records were" if total > 1 else "1 record was"
    place = f"{first['file']}, line {first['line']}"
    return f"{count} rejected, first at {place}: {first['reason'].rstrip('.')}."


def write_rejects(objects: Objects, tables: Iterable[pa.Table]) -> StoredFile:
    return write_table(objects, REJECTS, tables)


def write_input_rejects(objects: Objects, number: int, tables: Iterable[pa.Table]) -> StoredFile:
    """Write the rejects of one input alone. The collection's list cannot tell two files apart."""
    return write_table(objects, f"{INPUTS}/rejects-{number:08}.parquet", tables)


def write_renamed(objects: Objects, number: int, tables: Iterable[pa.Table]) -> StoredFile:
    """Write the records of one input that were given a numbered id."""
    return write_table(objects, f"{INPUTS}/renamed-{number:08}.parquet", tables)


def clusters_table(
    ids: pa.Array, clusters: Ints, outliers: Array, similarities: Floats
) -> pa.Table:
    columns = {
        "cluster": clusters.astype(np.int32),
        "outlier": outliers,
        "similarity": similarities.astype(np.float32),
    }
    return pa.table({"id": as_strings(ids), **columns})


def points_table(points: Floats) -> pa.Table:
    """Return some lines of the embedding, without their ids."""
    values = points.astype(np.float32).ravel()
    return pa.table({"embedding": pa.FixedSizeListArray.from_arrays(values, points.shape[1])})


def representatives_table(ids: pa.Array, clusters: Ints, ranks: Ints, means: Floats) -> pa.Table:
    """Return the table of representatives, with the sizes left for `with_sizes` to fill in."""
    columns = {
        "cluster": clusters.astype(np.int32),
        "size": pa.nulls(len(ids)),
        "rank": ranks.astype(np.int32),
    }
    table = pa.table(columns | {"id": as_strings(ids), "mean_similarity": means.astype(np.float32)})
    return table.sort_by([("cluster", "ascending"), ("rank", "ascending")])


def with_sizes(representatives: pa.Table, sizes: Ints) -> pa.Table:
    return representatives.set_column(1, "size", [sizes[representatives["cluster"].to_numpy()]])


def neighbors_table(
    ids: pa.Array, rows: Ints, similarities: Floats, neighbor_ids: pa.Array
) -> pa.Table:
    """Return a line for each neighbour in `rows` (graphs x k), whose ids come in that order."""
    graphs, k = rows.shape
    return pa.table(
        {
            "id": as_strings(ids.take(np.repeat(np.arange(graphs), k))),
            "rank": np.tile(np.arange(1, k + 1, dtype=np.int32), graphs),
            "neighbor": as_strings(neighbor_ids),
            "similarity": similarities.ravel(),
            "row": rows.ravel().astype(np.int64),
        }
    )
