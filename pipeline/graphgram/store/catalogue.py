"""The ids and content hashes of stored graphs, which are read without the graphs themselves."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.graphs import DIGEST_BYTES
from graphgram.store.objects import Objects
from graphgram.store.records import Shard
from graphgram.store.shard_index import ShardIndex
from graphgram.store.tables import read_table
from graphgram.support.arrays import (
    Array,
    Ints,
    joined,
    regrouped,
)


class Catalogue(NamedTuple):
    """Some graphs' ids and content hashes."""

    ids: pa.Array  # These are `large_string`, as `string` overflows near 80 million ids.
    digests: Array
    details: Array  # These come from `detail_digests`, and are empty where none is stored.

    @classmethod
    def of_table(cls, table: pa.Table) -> "Catalogue":
        digests = _as_digests(table["digest"])
        details = np.zeros_like(digests)
        for name in {"structure_digest", "edge_digest"}.intersection(table.column_names):
            details = _as_digests(table[name])
        return cls(table["id"].combine_chunks(), digests, details)

    @classmethod
    def read(cls, objects: Objects, shards: Sequence[Shard]) -> "Catalogue":
        return cls._of_tables(_read_catalogue(objects, shard) for shard in shards)

    @classmethod
    def read_at(cls, objects: Objects, shards: ShardIndex, positions: Ints) -> "Catalogue":
        """Read the entries at some rising positions."""
        located = shards.locate(positions)
        return cls._of_tables(_read_catalogue(objects, shard).take(rows) for shard, rows in located)

    @classmethod
    def in_runs(cls, objects: Objects, shards: Sequence[Shard], size: int) -> Iterator["Catalogue"]:
        """Yield the entries in order, `size` at a time."""
        tables = (_read_catalogue(objects, shard) for shard in shards)
        return map(cls._of_tables, regrouped(tables, size))

    @classmethod
    def _of_tables(cls, tables: Iterable[pa.Table]) -> "Catalogue":
        ids, digests, details = zip(*map(cls.of_table, tables), strict=True)
        return cls(joined(ids), np.concatenate(digests), np.concatenate(details))

    @property
    def has_details(self) -> Array:
        """Whether each graph is a molecule with a structure, or has weights or directions."""
        return np.asarray(self.details != b"")

    @property
    def identities(self) -> Array:
        """A hash that is equal for copies of a graph, and for spellings of a molecule."""
        return np.where(self.has_details, self.details, self.digests)

    def take(self, positions: Ints) -> "Catalogue":
        ids = self.ids.take(positions)
        return Catalogue(ids, self.digests[positions], self.details[positions])

    def matches(self, positions: Ints, other: "Catalogue") -> Array:
        """Tell whether each graph of `other` is the same as the one at its entry of `positions`.

        Two molecules go by their structures, so spelling does not count and stereochemistry does.
        Where either graph lacks details, the two must be equal node for node.
        """
        details = self.details[positions]
        return np.where(
            (details != b"") & other.has_details,
            details == other.details,
            self.digests[positions] == other.digests,
        )


def _read_catalogue(objects: Objects, shard: Shard) -> pa.Table:
    columns = ["id", "digest"]
    if shard.details:
        columns.append("structure_digest" if shard.structures else "edge_digest")
    return read_table(objects, shard, columns)


def _as_digests(column: pa.ChunkedArray) -> Array:
    values = column.combine_chunks()
    start = values.offset * DIGEST_BYTES
    return np.frombuffer(values.buffers()[1], f"S{DIGEST_BYTES}", len(values), start)
