"""Comparing lanes, and reducing them."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graphgram.kernels.simd.lanes import LANES, Lanes, as_lanes


@intrinsic
def minimum(_: Any, lanes: Any, ceiling: Any) -> Any:
    """The smaller of each lane and `ceiling`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limit = as_lanes(context, builder, values[1], ceiling, lanes)
        return builder.select(builder.fcmp_ordered("<", values[0], limit), values[0], limit)

    return lanes(lanes, ceiling), emit


@intrinsic
def if_above(_: Any, lanes: Any, floor: Any, otherwise: Any) -> Any:
    """Each lane that exceeds `floor`, and in place of the rest those of `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", values[0], values[1]), values[0], values[2])

    return lanes(lanes, lanes, lanes), emit


@intrinsic
def all_above(_: Any, lanes: Any, floor: Any) -> Any:
    """Whether every lane exceeds `floor`, which no NaN does."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(
            ">", values[0], as_lanes(context, builder, values[1], floor, lanes)
        )
        return builder.icmp_signed(
            "==", builder.bitcast(above, bits := ir.IntType(LANES)), bits(-1)
        )

    return types.boolean(lanes, floor), emit


@intrinsic
def smallest(_: Any, lanes: Any) -> Any:
    """The least of lanes that hold no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(values[0].type.element, [values[0].type])
        name = f"llvm.vector.reduce.fmin.v{LANES}f{lanes.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shape, name),
            values,
            fastmath=("nnan", "nsz"),
        )

    return lanes.dtype(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of lanes of floats, in any order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = values[0].type.element
        shape = ir.FunctionType(number, [number, values[0].type])
        name = f"llvm.vector.reduce.fadd.v{LANES}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(function, [number(-0.0), values[0]], fastmath=("reassoc", "nsz"))

    return lanes.dtype(lanes), emit


@intrinsic
def sum_rows(_: Any, rows: Any) -> Any:
    """Of integers that came from `load_rows`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = (
            ir.VectorType(cgutils.int32_t, LANES)(list(range(n, n + LANES)))
            for n in range(0, rows.count, LANES)
        )
        return reduce(
            builder.add, (builder.shuffle_vector(values[0], values[0], row) for row in places)
        )

    return Lanes(rows.dtype)(rows), emit
