"""The graphs as Parquet, one row each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.graphs import DIGEST_BYTES, Graphs, has_edge_data
from graphgram.identities import detail_digests
from graphgram.packing import concatenate
from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.records import MOST_CLASSES_COUNTED, Shard
from graphgram.store.shard_index import ShardIndex
from graphgram.store.tables import read_table, write_table
from graphgram.support.arrays import (
    Array,
    Floats,
    Ints,
    from_lists,
    joined,
    offsets_of,
    to_lists,
)
from graphgram.support.atom_codes import Form
from graphgram.support.hashing import digest, digest_bytes

FOLDER = "graphs"

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def path_of(number: int) -> str:
    return f"{FOLDER}/part-{number:08}.parquet"


def next_number(shards: Sequence[Shard]) -> int:
    """Return the number for a shard after these. A removal may have left gaps among theirs."""
    return int(Path(shards[-1].path).stem.removeprefix("part-")) + 1 if shards else 0


def write_graphs(objects: Objects, path: str, graphs: Graphs) -> Shard:
    return write_rows(objects, path, as_table(graphs))


def as_table(graphs: Graphs) -> pa.Table:
    """Return the graphs in the columns of a shard."""
    digests = graphs.digests().tobytes()
    classes = [None] * len(graphs) if graphs.classes is None else graphs.classes
    columns = {
        "id": pa.array(graphs.ids, pa.string()),
        "class": pa.array(classes, pa.string()),
        "digest": _digest_column(digests),
        "nodes": graphs.node_counts,
        "sources": to_lists(graphs.edge_offsets, graphs.edges[:, 0]),
        "targets": to_lists(graphs.edge_offsets, graphs.edges[:, 1]),
    }
    if graphs.node_labels is not None:
        columns["node_labels"] = to_lists(graphs.node_offsets, graphs.node_labels)
    if graphs.node_attributes is not None:
        columns["node_attributes"] = _to_rows(graphs.node_offsets, graphs.node_attributes)
    if graphs.edge_labels is not None:
        columns["edge_labels"] = to_lists(graphs.edge_offsets, graphs.edge_labels)
    if graphs.edge_weights is not None:
        columns["edge_weights"] = _to_rows(graphs.edge_offsets, graphs.edge_weights)
    if graphs.edge_directions is not None:
        columns["edge_directions"] = _to_rows(graphs.edge_offsets, graphs.edge_directions)
    if graphs.smiles is not None and graphs.atom_codes is not None:
        columns["smiles"] = pa.array(graphs.smiles, pa.string())
        columns["structure_digest"] = _digest_column(detail_digests(graphs).tobytes())
        columns["atom_codes"] = to_lists(len(Form) * graphs.node_offsets, graphs.atom_codes.ravel())
    elif has_edge_data(graphs):
        columns["edge_digest"] = _digest_column(detail_digests(graphs).tobytes())
    return pa.table(columns)


def join_rows(tables: Sequence[pa.Table]) -> pa.Table:
    """Lay tables from `as_table` end to end, though only some may have weights or directions."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables).replace_schema_metadata().combine_chunks()
    classes = np.array([name for table in tables for name in table["class"].to_pylist()], object)
    return as_table(replace(concatenate(list(map(from_table, tables))), classes=classes))


def write_rows(objects: Objects, path: str, table: pa.Table) -> Shard:
    """Write rows that come from `as_table` as a shard."""
    catalogue = Catalogue.of_table(table)
    details = digest_bytes(catalogue.details.tobytes()) if catalogue.has_details.any() else None
    return Shard(
        path=path,
        crc32c=write_table(objects, path, [table]).crc32c,
        graphs=len(table),
        content=digest_bytes(catalogue.digests.tobytes()),
        ids=digest(catalogue.ids.to_pylist()),
        structures=details if "structure_digest" in table.column_names else None,
        edge_data=details if "edge_digest" in table.column_names else None,
    )


def read_shard(objects: Objects, shard: Shard) -> Graphs:
    return from_table(read_table(objects, shard))


def from_table(table: pa.Table) -> Graphs:
    node_offsets = offsets_of(table["nodes"].to_numpy())
    edge_offsets, sources = from_lists(table["sources"])

    def optional(name: str) -> Array | None:
        return from_lists(table[name])[1] if name in table.column_names else None

    def optional_rows(name: str) -> Array | None:
        if name not in table.column_names:
            return None
        rows = table[name].combine_chunks().flatten()
        return rows.flatten().to_numpy(zero_copy_only=False).reshape(-1, rows.type.list_size)

    codes = optional("atom_codes")
    # The classes stay behind, so that nothing computed from a shard can depend on them.
    return Graphs(
        ids=table["id"].to_numpy(),
        node_offsets=node_offsets,
        edge_offsets=edge_offsets,
        edges=np.column_stack([sources, from_lists(table["targets"])[1]]),
        node_labels=optional("node_labels"),
        node_attributes=optional_rows("node_attributes"),
        edge_labels=optional("edge_labels"),
        smiles=None if codes is None else table["smiles"].to_numpy(),
        atom_codes=None if codes is None else codes.reshape(-1, len(Form)),
        edge_weights=optional_rows("edge_weights"),
        edge_directions=optional_rows("edge_directions"),
    )


def read_graphs_at(objects: Objects, shards: Sequence[Shard], positions: Ints) -> Graphs:
    """Read some graphs of the collection in the order given, holding one shard at a time."""
    parts = [read_shard(objects, shard)[rows] for shard, rows in locate(shards, np.sort(positions))]
    return concatenate(parts)[np.argsort(np.argsort(positions, kind="stable"))]


def read_ids_at(objects: Objects, shards: Sequence[Shard], positions: Ints) -> pa.Array:
    return read_column_at(objects, shards, positions, "id")


def read_column_at(
    objects: Objects, shards: Sequence[Shard], positions: Ints, name: str
) -> pa.Array:
    """Read one column for some graphs, in the order given."""
    distinct, places = np.unique(positions, return_inverse=True)
    located = list(locate(shards, distinct)) or [(shards[0], distinct)]
    parts = (read_table(objects, shard, [name]).take(rows) for shard, rows in located)
    return joined(part[name].combine_chunks() for part in parts).take(places)


def as_targets(classes: Iterable[pa.Array]) -> Floats | None:
    """Return parts of the column of classes as numbers, or NaN. Return None if none is a number."""
    parts = []
    for names in classes:
        numbers = pc.if_else(pc.match_substring_regex(names, _NUMBER), names, None)
        parts.append(numbers.cast(pa.float64()).to_numpy(zero_copy_only=False))
    targets = np.concatenate(parts)
    return targets if np.isfinite(targets).any() else None


def find_positions(objects: Objects, shards: Sequence[Shard], ids: list[str]) -> dict[str, int]:
    return find_among(read_column(objects, shards, "id"), ids)


def find_among(parts: Iterable[pa.Array], ids: list[str]) -> dict[str, int]:
    """Return the positions of those ids that some consecutive parts of a column hold."""
    sought = pa.array(ids, pa.string())
    positions: dict[str, int] = {}
    start = 0
    for part in parts:
        rows = np.flatnonzero(pc.is_in(part, sought))
        positions.update(zip(part.take(rows).to_pylist(), (start + rows).tolist(), strict=True))
        start += len(part)
    return positions


def distinct_classes(objects: Objects, shards: Sequence[Shard]) -> set[str]:
    """Return the classes, or else at least `MOST_CLASSES_COUNTED` of them."""
    classes: set[str] = set()
    for names in read_column(objects, shards, "class"):
        classes.update(names.unique().drop_null().to_pylist())
        if len(classes) >= MOST_CLASSES_COUNTED:
            break
    return classes


def locate(shards: Sequence[Shard], positions: Ints) -> Iterator[tuple[Shard, Ints]]:
    """Yield each shard that holds some of the rising `positions`, and their rows in it."""
    return ShardIndex.of(shards).locate(positions)


def shards_between(shards: Sequence[Shard], rows: slice) -> Sequence[Shard]:
    """Return the shards that hold a range of the graphs."""
    return ShardIndex.of(shards).within(rows).shards


def read_column(objects: Objects, shards: Sequence[Shard], name: str) -> Iterator[pa.Array]:
    return (read_table(objects, shard, [name])[name].combine_chunks() for shard in shards)


def read_whole_column(objects: Objects, shards: Sequence[Shard], name: str) -> pa.Array:
    return joined(read_column(objects, shards, name))


def _to_rows(offsets: Ints, values: Array) -> pa.Array:
    """Return a column that lists, for each graph, its rows of a matrix."""
    return to_lists(offsets, pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]))


def _digest_column(digests: bytes) -> pa.Array:
    count = len(digests) // DIGEST_BYTES
    return pa.Array.from_buffers(pa.binary(DIGEST_BYTES), count, [None, pa.py_buffer(digests)])
