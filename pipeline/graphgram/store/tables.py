"""Parquet and NumPy files whose checksums the manifest holds."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.errors import GraphgramError
from graphgram.store.objects import Objects, checksum
from graphgram.store.records import StoredFile

_BYTES_HELD = 16 << 20


def write_file(objects: Objects, path: str, data: bytes) -> StoredFile:
    objects.put(path, data)
    return StoredFile(path=path, crc32c=checksum(data))


def read_file(objects: Objects, file: StoredFile) -> bytes:
    return objects.get(file.path, file.crc32c)


def write_table(
    objects: Objects, path: str, parts: Iterable[pa.Table], plain: bool = False
) -> StoredFile:
    """Write one or more tables end to end.

    `plain` turns dictionaries off, which is quicker and smaller where values hardly repeat.
    """
    parts = iter(parts)
    first = next(parts)
    with SpooledTemporaryFile(_BYTES_HELD) as sink:
        try:
            with pq.ParquetWriter(
                sink, first.schema, compression="zstd", use_dictionary=not plain
            ) as writer:
                for part in chain([first], parts):
                    writer.write_table(part)
        except OSError as error:
            raise GraphgramError(
                f"Cannot prepare {objects.root / path} in the temporary folder: {error}. Free "
                "some space there, or set TMPDIR, then run again: finished work is kept."
            ) from None
        size = sink.tell()
        sink.seek(0)
        if size <= _BYTES_HELD:
            return write_file(objects, path, sink.read())
        crc = 0
        for block in iter(partial(sink.read, _BYTES_HELD), b""):
            crc = checksum(block, crc)
        sink.seek(0)
        objects.put(path, sink)
    return StoredFile(path=path, crc32c=crc)


def read_table(objects: Objects, file: StoredFile, columns: list[str] | None = None) -> pa.Table:
    return open_parquet(objects, file).read(columns, use_threads=False)


def read_parts(
    objects: Objects, file: StoredFile, columns: list[str] | None = None
) -> Iterator[pa.Table]:
    """Read a table a row group at a time."""
    opened = open_parquet(objects, file)
    if not opened.num_row_groups:
        return iter([opened.read(columns, use_threads=False)])
    return (
        opened.read_row_group(group, columns, use_threads=False)
        for group in range(opened.num_row_groups)
    )


def to_arrow_stream(table: pa.Table) -> bytes:
    """Return a table in a form for temporary files, which is quick and keeps its schema exactly."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def from_arrow_stream(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def write_arrays(objects: Objects, path: str, arrays: Mapping[str, Any]) -> StoredFile:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return write_file(objects, path, buffer.getvalue())


def read_arrays(objects: Objects, file: StoredFile) -> dict[str, Any]:
    with np.load(io.BytesIO(read_file(objects, file)), allow_pickle=False) as arrays:
        return {name: array[()] for name, array in arrays.items()}


def find_intact(objects: Objects, file: StoredFile) -> bytes | None:
    """Return the file's content, or None if it is missing or fails its checksum."""
    data = objects.find(file.path)
    return data if data is not None and checksum(data) == file.crc32c else None


def is_intact(objects: Objects, file: StoredFile) -> bool:
    return find_intact(objects, file) is not None


def open_parquet(objects: Objects, file: StoredFile) -> pq.ParquetFile:
    """Open a table, which must then be read without threads.

    If one of Arrow's threads lets go of Python's bytes during exit, the process aborts.
    """
    return pq.ParquetFile(pa.BufferReader(read_file(objects, file)), pre_buffer=False)
