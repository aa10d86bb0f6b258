"""Picking rows of a feature table. Arrow copies lists a value at a time, which is several times slower than this."""

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Array, Ints, offsets_of, to_lists
from graphgram.support.jit import jit


def take_rows(table: pa.Table, rows: Ints) -> pa.Table:
    positions = np.ascontiguousarray(rows, np.int64)
    return pa.Table.from_arrays(
        [_take(column, positions) for column in table.columns], schema=table.schema
    )


def _take(column: pa.ChunkedArray, rows: Ints) -> pa.Array | pa.ChunkedArray:
    if not (pa.types.is_large_list(column.type) and column.num_chunks == 1):
        return column.take(rows)
    lists = column.chunk(0)
    values = lists.values
    if (
        lists.null_count
        or values.null_count
        or not pa.types.is_primitive(values.type)
        or values.type.bit_width != 64
    ):
        return column.take(rows)
    offsets = np.asarray(lists.offsets)
    starts, taken = offsets[rows], offsets_of(offsets[rows + 1] - offsets[rows])
    words = np.empty(taken[-1], np.int64)
    _copy_runs(values.view(pa.int64()).to_numpy(), starts, taken, words)
    return to_lists(taken, pa.array(words).view(values.type))


@jit(allocates=False)
def _copy_runs(values: Array, starts: Ints, offsets: Ints, out: Array) -> None:
    for run, start in enumerate(starts):
        target = out[offsets[run] : offsets[run + 1]]
        source = values[start : start + len(target)]
        for entry in range(len(target)):
            target[entry] = source[entry]
