"""Comparing lanes, and reducing them to one number or to a bit each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graphgram.kernels.simd.lanes import LANES, as_lanes, call_llvm


@intrinsic
def if_above(_: Any, lanes: Any, floor: Any, otherwise: Any) -> Any:
    """Keep each lane that exceeds `floor`, and take the rest from `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, limit, replacement = values
        return builder.select(builder.fcmp_ordered(">", vector, limit), vector, replacement)

    return lanes(lanes, lanes, lanes), emit


@intrinsic
def bits_below(_: Any, lanes: Any, limit: Any) -> Any:
    """Return an integer with a bit set for each lane that is below `limit`, lane 0's the lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limits = as_lanes(context, builder, values[1], limit, lanes)
        below = builder.fcmp_ordered("<", values[0], limits)
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(lanes, limit), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set. There must be one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return bits(bits), emit


@intrinsic
def smallest(_: Any, lanes: Any) -> Any:
    """Return the least of some float32 lanes, or any negative one. A NaN may or may not count.

    The lanes are compared as integers, which is quicker and keeps the order of positive floats.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.VectorType(cgutils.int32_t, LANES))
        least = call_llvm(builder, f"llvm.vector.reduce.smin.v{LANES}i32", cgutils.int32_t, [bits])
        return builder.bitcast(least, ir.FloatType())

    return types.float32(lanes), emit
