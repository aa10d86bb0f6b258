"""Parquet files whose checksums the manifest holds."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.store.manifest import File
from graphgram.store.objects import Objects, checksum


def write_table(objects: Objects, path: str, schema: pa.Schema, parts: Iterable[pa.Table]) -> File:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for part in parts:
            writer.write_table(part)
    data = sink.getvalue().to_pybytes()
    objects.put(path, data)
    return File(path=path, crc32c=checksum(data))


def read_table(objects: Objects, file: File, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(objects.get(file.path, file.crc32c))).read(columns)


def is_intact(objects: Objects, file: File) -> bool:
    data = objects.find(file.path)
    return data is not None and checksum(data) == file.crc32c
