"""Array types, and helpers for ragged data.

Ragged data is a flat array of values, divided into runs. Run i is
`values[offsets[i] : offsets[i + 1]]`.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

_STRINGS_PER_CHUNK = 1 << 16


def offsets_of(counts: ArrayLike) -> NDArray[np.int64]:
    """Return where each run of the given lengths starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])


def owners(offsets: Ints) -> Ints:
    """Return, for each value, the number of the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def take_runs(offsets: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """Return the offsets of the chosen runs laid end to end, and the positions of their values."""
    counts = offsets[runs + 1] - offsets[runs]
    new_offsets = offsets_of(counts)
    shifts = offsets[runs] - new_offsets[:-1]
    return new_offsets, np.repeat(shifts, counts) + np.arange(new_offsets[-1])


def cut_runs(offsets: Ints, longest: int) -> tuple[Ints, Ints]:
    """Cut runs into pieces of at most `longest`. Return the pieces' offsets, and each one's run."""
    piece_counts = (np.diff(offsets) + longest - 1) // longest
    first_pieces = offsets_of(piece_counts)
    runs = owners(first_pieces)
    number_within_run = np.arange(len(runs)) - first_pieces[runs]
    starts = offsets[runs] + longest * number_within_run
    return np.append(starts, offsets[-1]), runs


def sums_by_group(count: int, rows: Floats, groups: Ints) -> Floats:
    """Return the sum of the rows in each of `count` groups, in float64."""
    size = len(groups)
    membership = csr_array((np.ones(size), (groups, np.arange(size))), shape=(count, size))
    return np.asarray(membership @ rows)


def with_fixed_signs(vectors: Floats) -> Floats:
    """Flip columns so that each one's largest entry is positive, as eigenvectors have no sign."""
    largest_entries = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.sign(largest_entries)


def spans(stop: int, step: int, start: int = 0) -> Iterator[slice]:
    """Yield consecutive slices of at most `step` that cover `range(start, stop)`."""
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def cover(span: slice, step: int) -> Iterator[tuple[int, slice]]:
    """Yield the number of each block of `step` that a range touches, and the part that it covers.

    The part is counted from the start of its block.
    """
    for block in range(span.start // step, (span.stop + step - 1) // step):
        first = block * step
        yield block, slice(max(span.start - first, 0), min(span.stop - first, step))


def spread_sample(span: slice, count: int, seed: int) -> Ints:
    """Return up to `count` rising positions of a range, one from each of as many equal parts."""
    size = span.stop - span.start
    if size <= count:
        return np.arange(span.start, span.stop)
    bounds = span.start + np.arange(count + 1) * size // count
    return np.random.default_rng(seed).integers(bounds[:-1], bounds[1:])


def by_group(groups: Ints) -> list[tuple[int, Ints]]:
    """Return each number that occurs in `groups`, with the places at which it does."""
    if not len(groups):
        return []
    # NumPy sorts 16-bit numbers by radix, which is several times quicker.
    are_small = groups.min() >= 0 and groups.max() < 1 << 16
    order = np.argsort(groups.astype(np.uint16) if are_small else groups, kind="stable")
    in_order = groups[order]
    starts = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
    return [(int(groups[places[0]]), places) for places in np.split(order, starts)]


def regrouped(tables: Iterable[pa.Table], size: int) -> Iterator[Iterator[pa.Table]]:
    """Cut consecutive tables into runs of `size` rows, and yield the pieces of each run."""

    def numbered() -> Iterator[tuple[int, pa.Table]]:
        start = 0
        for table in filter(len, tables):
            for run, inside in cover(slice(start, start + len(table)), size):
                shift = run * size - start
                yield run, table[shift + inside.start : shift + inside.stop]
            start += len(table)

    return (map(itemgetter(1), pieces) for _, pieces in groupby(numbered(), itemgetter(0)))


def joined(parts: Iterable[pa.Array]) -> pa.Array:
    """Lay Arrow arrays end to end. Text becomes `large_string`, as `string` holds only 2 GiB."""
    return pa.concat_arrays(
        part.cast(pa.large_string()) if part.type == pa.string() else part for part in parts
    )


def as_strings(text: pa.Array) -> pa.ChunkedArray:
    """Return text of any size as `string`, the type that stored and returned tables have."""
    # A slice keeps the offsets of the whole, which may not fit. Those of a copy start at zero.
    copies = (pa.concat_arrays([text[rows]]) for rows in spans(len(text), _STRINGS_PER_CHUNK))
    return pa.chunked_array([copy.cast(pa.string()) for copy in copies], pa.string())


def to_lists(offsets: Ints, values: Array | pa.Array) -> pa.Array:
    """Return an Arrow column with one list for each run."""
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), values)


def from_lists(column: pa.ChunkedArray) -> tuple[Ints, Array]:
    """Return the offsets and the read-only values of an Arrow list column, or of a slice of one."""
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    offsets = np.asarray(lists.offsets, dtype=np.int64)
    values = lists.values[offsets[0] : offsets[-1]].to_numpy(zero_copy_only=False)
    return offsets - offsets[0], values
