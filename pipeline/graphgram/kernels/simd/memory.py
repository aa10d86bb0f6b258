"""Lanes to and from arrays."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from graphgram.kernels.simd.lanes import LANES, ROWS, Lanes
from graphgram.support.arrays import Array

_CACHE_LINE = 64


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros of `shape` x LANES, placed so that no load straddles two cache lines."""
    size = int(np.prod(shape)) * LANES * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(*shape, LANES)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-contiguous array, taken as rows of LANES. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return (Lanes(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def load_rows(_: Any, array: Any, row: Any) -> Any:
    """ROWS rows as one value. Its instructions then take turns, which hides how long a chain of them takes."""
    lanes = Lanes(array.dtype, ROWS * LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, array, *values), context.get_value_type(lanes).as_pointer()
        )
        return builder.load(address, align=1)

    return (lanes(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return (
        (types.none(array, types.intp, Lanes(array.dtype)), emit) if array.layout == "C" else None
    )


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row into the cache. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [start.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for offset in range(0, LANES * array.dtype.bitwidth // 8, _CACHE_LINE):
            builder.call(
                function,
                [builder.gep(start, [cgutils.int32_t(offset)]), *map(cgutils.int32_t, (0, 3, 1))],
            )

    return types.none(array, types.intp), emit


@intrinsic
def transpose(_: Any, square: Any, target: Any, first: Any) -> Any:
    """Store the columns of LANES x LANES as the rows of `target` from `first` on. It goes by blocks of 8 x 8."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        eight, zero = ir.VectorType(context.get_value_type(square.dtype), 8), values[2].type(0)
        source, goal = (
            builder.bitcast(_address(context, builder, kind, array, row), eight.as_pointer())
            for kind, array, row in ((square, values[0], zero), (target, values[1], values[2]))
        )
        halves = [
            ir.VectorType(cgutils.int32_t, 8)([n // 2 + 8 * (n % 2) + half for n in range(8)])
            for half in (0, 4)
        ]
        for down, across in product(range(LANES // 8), repeat=2):
            rows = [
                builder.load(
                    builder.gep(source, [zero.type((8 * down + n) * LANES // 8 + across)]), align=1
                )
                for n in range(8)
            ]
            for _ in range(3):
                rows = [
                    builder.shuffle_vector(rows[n], rows[n + 4], half)
                    for n in range(4)
                    for half in halves
                ]
            for n, row in enumerate(rows):
                builder.store(
                    row,
                    builder.gep(goal, [zero.type((8 * across + n) * LANES // 8 + down)]),
                    align=1,
                )

    return types.none(square, target, types.intp), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, context.get_value_type(Lanes(array_type.dtype)).as_pointer())
