"""The features again, grouped into cells of similar graphs, with a Parquet file for each cell.

A layer is a range of consecutive graphs that were grouped together. Its directory gives each
cell's centre, size and checksum. Cells that were made together form a region, which is as much as
one task holds. Like the features, all of this can be computed again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.store.objects import Objects
from graphgram.store.records import Layer, StoredFile
from graphgram.store.tables import (
    is_intact,
    open_parquet,
    read_arrays,
    write_arrays,
    write_file,
)
from graphgram.support.arrays import Array, Floats, Ints

FOLDER = "cells"
PROGRESS = f"{FOLDER}/progress"  # The finished parts of a search that has not ended.


@dataclass(frozen=True)
class Directory:
    """Some cells. Each array has an entry for each cell, and a region's cells are consecutive."""

    regions: Array  # The name of the cell's region.
    numbers: Ints  # Its number within the region.
    centres: Floats
    sizes: Ints
    checksums: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def file(self, layer_key: str, cell: int) -> StoredFile:
        path = _cell_path(layer_key, self.regions[cell], self.numbers[cell])
        return StoredFile(path=path, crc32c=int(self.checksums[cell]))


def write_cell(
    objects: Objects, layer_key: str, region: str, number: int, table: pa.Table
) -> StoredFile:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="lz4", use_dictionary=False, write_statistics=False)
    return write_file(objects, _cell_path(layer_key, region, number), bytes(sink.getvalue()))


def read_cell(objects: Objects, file: StoredFile, without: str | None = None) -> pa.Table:
    """Read a cell, leaving out the column named `without`."""
    opened = open_parquet(objects, file)
    names = [name for name in opened.schema_arrow.names if name != without]
    return opened.read(names if without else None, use_threads=False)


def write_directory(objects: Objects, layer_key: str, directory: Directory) -> StoredFile:
    return write_arrays(objects, f"{FOLDER}/{layer_key}/directory.npz", asdict(directory))


@lru_cache(maxsize=16)
def read_directory(objects: Objects, file: StoredFile) -> Directory:
    return Directory(**read_arrays(objects, file))


def files_of(objects: Objects, layer: Layer) -> Iterator[StoredFile]:
    """Yield the layer's directory and, if that is intact, its cells."""
    yield layer.directory
    if is_intact(objects, layer.directory):
        directory = read_directory(objects, layer.directory)
        yield from (directory.file(layer.key, cell) for cell in range(len(directory)))


def is_whole(objects: Objects, layer: Layer) -> bool:
    """Tell whether every file of the layer is there. Only `verify` reads them all."""
    stored = {path for path, size in objects.files_below(f"{FOLDER}/{layer.key}") if size}
    files = list(files_of(objects, layer))
    return len(files) > 1 and all(file.path in stored for file in files)


def delete_all_but(objects: Objects, layers: Sequence[Layer]) -> None:
    kept = {PROGRESS, *(f"{FOLDER}/{layer.key}" for layer in layers)}
    for name in objects.folders(FOLDER):
        if f"{FOLDER}/{name}" not in kept:
            objects.delete_all(f"{FOLDER}/{name}")


def _cell_path(layer_key: str, region: str, number: int) -> str:
    return f"{FOLDER}/{layer_key}/{region}-{number}.parquet"
