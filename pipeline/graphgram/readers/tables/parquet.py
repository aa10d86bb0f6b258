"""Parquet files, a few rows at a time. A row's line is its number, from 1."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.tables.rows import Row

_ROWS_AT_A_TIME = 1024


def is_parquet(file: File) -> bool:
    return file.starts_with(b"PAR1")


def column_names(file: File) -> list[str]:
    with _opened(file) as parquet:
        return list(parquet.schema_arrow.names)


def batches(
    file: File, size: int, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with _opened(file) as parquet:
        for batch in parquet.iter_batches(size, columns=columns, use_threads=False):
            batch.validate(full=True)
            yield batch


def rows(file: File, columns: Sequence[str] | None = None) -> Iterator[Row]:
    """Yield the rows, with None in the place of each column that is not among `columns`."""
    names = column_names(file)
    line = 0
    for batch in batches(file, _ROWS_AT_A_TIME, columns):
        values = to_python(batch, str(file))
        all_columns = [values.get(name, [None] * len(batch)) for name in names]
        for cells in zip(*all_columns, strict=True):
            line += 1
            yield Row(line, list(cells))


def to_python(batch: pa.RecordBatch, file: str) -> dict[str, list[Any]]:
    try:
        return dict(batch.to_pydict())
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise _damaged(file, error) from None


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    with ExitStack() as stack:
        stream = stack.enter_context(file.open_bytes())
        # Parquet is read out of order, so a gzipped or zipped file is unpacked to disk first.
        if not isinstance(stream, BufferedReader):
            file.digest()  # This refuses what would unpack without end.
            unpacked = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(stream, unpacked)
            stream = unpacked
        try:
            parquet = pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
            _check_size(file, parquet.metadata)
            yield parquet
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise _damaged(str(file), error) from None


def _check_size(file: File, metadata: Any) -> None:
    """Refuse enormous rows. The file's size is no guide, since equal values take a few bytes."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        most = max((group.column(n).num_values for n in range(group.num_columns)), default=0)
        if most > 2 * limits.MOST_EDGES * max(1, group.num_rows):
            raise InputError(
                f"{file}: a row holds more than the limit of {2 * limits.MOST_EDGES:,} values. "
                "Check the file."
            )


def _damaged(file: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0][:120]
    return InputError(
        f"{file}: the Parquet file is damaged or cut off ({cause}). Write or copy it again."
    )
