"""Parquet files, a few rows at a time. A row's line is its number, from 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.tables.rows import Row

_ROWS_AT_A_TIME = 1024
_VALUES_AT_A_TIME = 1 << 22


def is_parquet(file: File) -> bool:
    return file.starts_with(b"PAR1")


def column_names(file: File) -> list[str]:
    with _opened(file) as parquet:
        return list(parquet.schema_arrow.names)


def batches(
    file: File, size: int, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with _opened(file) as parquet:
        groups = map(parquet.metadata.row_group, range(parquet.metadata.num_row_groups))
        longest_row = max((_most_values(g) // max(1, g.num_rows) for g in groups), default=0)
        size = max(1, min(size, _VALUES_AT_A_TIME // max(1, longest_row)))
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
    with file.open_on_disk() as stream:
        try:
            parquet = pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
            _check_size(file, parquet.metadata)
            yield parquet
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise _damaged(str(file), error) from None


def _check_size(file: File, metadata: Any) -> None:
    """Refuse enormous rows, and long lists that take next to no bytes, as equal values do."""
    in_lists = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if _most_values(group) > 2 * limits.MOST_EDGES * max(1, group.num_rows):
            raise InputError(
                f"{file}: a row holds more than the limit of {2 * limits.MOST_EDGES:,} values. "
                "Check the file."
            )
        in_lists += _most_values(group) - group.num_rows
    if limits.expands_too_much(8 * in_lists, 8 * file.path.stat().st_size):
        raise InputError(
            f"{file}: its lists hold {in_lists:,} values, over the limit of "
            f"{limits.MOST_EXPANSION} for each byte of the file. Check the graphs' sizes."
        )


def _most_values(group: Any) -> int:
    return max((group.column(n).num_values for n in range(group.num_columns)), default=0)


def _damaged(file: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0][:120]
    return InputError(
        f"{file}: the Parquet file is damaged or cut off ({cause}). Write or copy it again."
    )
