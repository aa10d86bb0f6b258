"""Each kernel's features, a file for each shard, named by the content that they came from."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

from graphgram.kernels.base import Kernel
from graphgram.kernels.rows import take_rows
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Dependent, Shard
from graphgram.store.shard_index import ShardIndex
from graphgram.support.arrays import Ints, offsets_of, spans

FOLDER = "features"
CACHE_BYTES = 128 << 20


class Piece(NamedTuple):
    """Some consecutive rows of one shard."""

    shard_key: str
    start: int
    stop: int


def name_of(kernel_key: str, shard_key: str) -> str:
    return f"{kernel_key}/{shard_key}.parquet"


def planned_features(manifest: Manifest) -> dict[str, int]:
    """Return the name of each file of features that the manifest plans, with its rows."""
    if not (manifest.dataset and manifest.plan):
        return {}
    kernels = {member.features: member for member in manifest.plan.members}
    return {
        name_of(key, shard.key(member)): shard.graphs
        for key, member in kernels.items()
        for shard in manifest.dataset.shards
    }


def write_features(objects: Objects, name: str, table: pa.Table) -> None:
    objects.put(f"{FOLDER}/{name}", as_parquet(table))


def as_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="lz4", use_dictionary=False, write_page_checksum=True)
    return bytes(sink.getvalue())


def read_features(objects: Objects, kernel_key: str, pieces: Sequence[Piece]) -> pa.Table:
    parts = [
        _read_for_tiles(objects, name_of(kernel_key, shard))[start:stop]
        for shard, start, stop in pieces
    ]
    return pa.concat_tables(parts).combine_chunks()


def read_features_at(
    objects: Objects, kernel: Kernel, shards: ShardIndex, positions: Ints
) -> pa.Table:
    """Read the features of the graphs at some rising positions."""
    parts = [
        take_rows(_read_in_turn(objects, name_of(kernel.key, shard.key(kernel))), rows)
        for shard, rows in shards.locate(positions)
    ]
    return pa.concat_tables(parts).combine_chunks()


def pieces_by_strip(shards: Sequence[Shard], tile: int, kernel: Dependent) -> Iterator[list[Piece]]:
    """Yield, for each strip of tiles, the parts of shards that hold its graphs."""
    offsets = offsets_of([shard.graphs for shard in shards])
    for rows in spans(int(offsets[-1]), tile):
        first, last = np.searchsorted(offsets, [rows.start, rows.stop - 1], side="right") - 1
        yield [
            Piece(
                shards[n].key(kernel),
                int(max(rows.start - offsets[n], 0)),
                int(min(rows.stop, offsets[n + 1]) - offsets[n]),
            )
            for n in range(first, last + 1)
        ]


def read_whole(objects: Objects, name: str) -> pa.Table:
    path = f"{FOLDER}/{name}"
    data = objects.get(path)
    try:
        file = pq.ParquetFile(
            pa.BufferReader(data), pre_buffer=False, page_checksum_verification=True
        )
        return file.read(use_threads=False)
    except (pa.ArrowException, OSError, UnicodeError):
        raise objects.damaged(path) from None


# A name fixes its content, so nothing that is cached goes stale. Tiles return to a shard often,
# while a scan returns to it only at once.
_read_in_turn = lru_cache(maxsize=8)(read_whole)
_read_for_tiles = cached(LRUCache(CACHE_BYTES, getsizeof=lambda table: table.nbytes), lock=Lock())(
    _read_in_turn
)
