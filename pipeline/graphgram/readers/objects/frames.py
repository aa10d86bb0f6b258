"""Tables in memory, from pandas or from any library that speaks Arrow, as Parquet files."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.errors import InputError

_ROWS_AT_ONCE = 1 << 16


def is_table(item: Any) -> bool:
    """A lone column is a table of SMILES, unless it holds graphs or the names of files."""
    if _is_pandas(item) and item.ndim == 1:
        first = next(iter(item.dropna()), None)
        return isinstance(first, str) and not os.path.lexists(first)
    return hasattr(item, "__arrow_c_stream__") or _is_pandas(item) or isinstance(item, pa.Array)


def named_index(table: Any) -> str | None:
    """Return the name of a pandas table's index, if it has one name."""
    return None if not _is_pandas(table) or table.index.name is None else str(table.index.name)


def write_parquet(table: Any, path: Path) -> None:
    if _is_pandas(table):
        table = _from_pandas(table)
    elif isinstance(table, pa.Array | pa.ChunkedArray):
        table = pa.table({"smiles": table})
    try:
        reader = pa.RecordBatchReader.from_stream(table)
        with pq.ParquetWriter(path, reader.schema.remove_metadata()) as writer:
            for batch in reader:
                writer.write_batch(batch, _ROWS_AT_ONCE)
    except pa.ArrowException as error:
        raise InputError(
            f"The {type(table).__name__} cannot be read as a table ({error}). Give a table whose "
            "columns hold text, numbers or lists of those."
        ) from None


def _is_pandas(item: Any) -> bool:
    return hasattr(item, "iloc") and hasattr(item, "reset_index")


def _from_pandas(frame: Any) -> pa.Table:
    """Return the columns, and any index that has a name."""
    if frame.ndim == 1:
        frame = frame.to_frame("smiles")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = {str(name): frame.index.get_level_values(name) for name in levels}
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The table has two columns named '{name}'. Rename one, or drop it.")
    columns |= {str(name): values for name, values in frame.items()}
    arrays = {name: _as_array(values) for name, values in columns.items()}
    return pa.table({name: array for name, array in arrays.items() if array is not None})


def _as_array(values: Any) -> pa.Array | None:
    """A column of mixed numbers and text becomes text. One of other objects is left out."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        if not all(isinstance(value, str | int | float) for value in values.dropna()):
            return None
        return pa.array([str(value) for value in values], mask=pa.array(values.isna()))
