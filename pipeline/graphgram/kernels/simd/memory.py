"""Moving lanes to and from arrays.

An array must be C-contiguous, and whatever its shape it is taken as rows of LANES numbers. Bounds
are not checked.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from graphgram.kernels.simd.lanes import LANES, Lanes, call_llvm, shuffle
from graphgram.support.arrays import Array

_CACHE_LINE = 64
# These arguments of llvm.prefetch mean: for reading, into every level of the cache, and as data.
_PREFETCH_OPTIONS = (0, 3, 1)
# These pairs of shuffles interleave two vectors of 8 by ones, by twos and by fours. The first two
# pairs keep every number within its half of the register, which makes them quick.
_BY_ONES = ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15))
_BY_TWOS = ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15))
_BY_FOURS = ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Return zeros of `shape` x LANES, placed so that no load straddles two cache lines."""
    size = int(np.prod(shape)) * LANES * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(*shape, LANES)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return one row of an array."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write lanes to one row of an array."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row into the cache. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in _PREFETCH_OPTIONS]
        row_bytes = LANES * array.dtype.bitwidth // 8
        for offset in range(0, row_bytes, _CACHE_LINE):
            line = builder.gep(start, [cgutils.int32_t(offset)])
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [line, *options])

    return types.none(array, types.intp), emit


@intrinsic
def transpose(_: Any, square: Any, target: Any, first: Any) -> Any:
    """Store the columns of `square`, LANES x LANES, as the rows of `target` from `first` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        square_value, target_value, first_value = values
        index_type = first_value.type
        eight_numbers = ir.VectorType(context.get_value_type(square.dtype), 8)
        blocks_per_row = LANES // 8
        source = _address(context, builder, square, square_value, index_type(0))
        destination = _address(context, builder, target, target_value, first_value)

        def address_in(matrix: Any, row: int, block: int) -> Any:
            start = builder.bitcast(matrix, eight_numbers.as_pointer())
            return builder.gep(start, [index_type(row * blocks_per_row + block)])

        # It goes by blocks of 8 x 8, which fit in registers.
        for down, across in product(range(blocks_per_row), repeat=2):
            rows = [
                builder.load(address_in(source, 8 * down + row, across), align=1)
                for row in range(8)
            ]
            for row, vector in enumerate(_transposed_block(builder, rows)):
                builder.store(vector, address_in(destination, 8 * across + row, down), align=1)

    return types.none(square, target, types.intp), emit


def _transposed_block(builder: Any, rows: list[Any]) -> list[Any]:
    """Emit the transpose of 8 x 8 numbers, by interleaving pairs of rows three times."""

    def interleaved(rows: list[Any], gap: int, shuffles: Any) -> list[Any]:
        uppers = [row for row in range(8) if not row & gap]
        return [shuffle(builder, rows[r], rows[r + gap], each) for r in uppers for each in shuffles]

    rows = interleaved(interleaved(interleaved(rows, 1, _BY_ONES), 2, _BY_TWOS), 4, _BY_FOURS)
    return rows[::2] + rows[1::2]


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    """Emit a pointer to one row of an array."""
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, context.get_value_type(Lanes(array_type.dtype)).as_pointer())
