"""Array types, and helpers for ragged data held as flat values with offsets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def offsets_of(counts: ArrayLike) -> NDArray[np.int64]:
    """Where each run of the given lengths starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])


def owners(offsets: Ints) -> Ints:
    """For each value, the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def take_runs(offsets: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen runs laid end to end, and the positions of their values."""
    counts = offsets[runs + 1] - offsets[runs]
    taken = offsets_of(counts)
    return taken, np.repeat(offsets[runs] - taken[:-1], counts) + np.arange(taken[-1])


def cut_runs(offsets: Ints, longest: int) -> tuple[Ints, Ints]:
    """The offsets of the runs once none is longer than `longest`, and the run that each was cut from."""
    firsts = offsets_of(-(-np.diff(offsets) // longest))
    origins = owners(firsts)
    return np.append(
        offsets[origins] + longest * (np.arange(len(origins)) - firsts[origins]), offsets[-1]
    ), origins


def sums_by_group(count: int, rows: Floats, groups: Ints) -> Floats:
    """The sum of the rows in each of `count` groups, in float64."""
    members = csr_array(
        (np.ones(len(groups)), (groups, np.arange(len(groups)))), shape=(count, len(groups))
    )
    return np.asarray(members @ rows)


def spans(size: int, step: int) -> Iterator[slice]:
    """Consecutive slices of at most `step` that cover `range(size)`."""
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def cover(span: slice, step: int) -> Iterator[tuple[int, slice]]:
    """The blocks of `step` that a range touches, each by its number, with the part of it that is inside."""
    for block in range(span.start // step, -(-span.stop // step)):
        first = block * step
        yield block, slice(max(span.start - first, 0), min(span.stop - first, step))


def to_lists(offsets: Ints, values: Array | pa.Array) -> pa.Array:
    """An Arrow column with one list for each run."""
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), values)


def from_lists(column: pa.ChunkedArray) -> tuple[Ints, Array]:
    """The offsets and the flat values of an Arrow list column, which may be a slice. The values are read-only."""
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    offsets = np.asarray(lists.offsets, dtype=np.int64)
    values = lists.values[offsets[0] : offsets[-1]].to_numpy(zero_copy_only=False)
    return offsets - offsets[0], values
