"""Picking rows of a feature table."""

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Array, Ints, offsets_of, to_lists
from graphgram.support.jit import jit


def take_rows(table: pa.Table, rows: Ints) -> pa.Table:
    """Return `table.take(rows)`, but several times sooner: Arrow copies lists a value at a time."""
    positions = np.ascontiguousarray(rows, np.int64)
    columns = [_take(column, positions) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _take(column: pa.ChunkedArray, rows: Ints) -> pa.Array | pa.ChunkedArray:
    if not _holds_lists_of_64_bit_values(column):
        return column.take(rows)
    lists = column.chunk(0)
    offsets = np.asarray(lists.offsets)
    starts = offsets[rows]
    new_offsets = offsets_of(offsets[rows + 1] - starts)
    # Seen as int64, values of any 64-bit type need only one compiled loop.
    taken = np.empty(new_offsets[-1], np.int64)
    _copy_runs(lists.values.view(pa.int64()).to_numpy(), starts, new_offsets, taken)
    return to_lists(new_offsets, pa.array(taken).view(lists.values.type))


def _holds_lists_of_64_bit_values(column: pa.ChunkedArray) -> bool:
    """Return whether the column is one chunk of such lists, with no nulls."""
    if not pa.types.is_large_list(column.type) or column.num_chunks != 1:
        return False
    lists = column.chunk(0)
    if lists.null_count or lists.values.null_count:
        return False
    return pa.types.is_primitive(lists.values.type) and lists.values.type.bit_width == 64


@jit(allocates=False)
def _copy_runs(values: Array, starts: Ints, offsets: Ints, out: Array) -> None:
    """Copy the runs of `values` that begin at `starts` to their `offsets` in `out`."""
    for run, start in enumerate(starts):
        target = out[offsets[run] : offsets[run + 1]]
        source = values[start : start + len(target)]
        for entry in range(len(target)):
            target[entry] = source[entry]
