"""Comparing lanes, and reducing them to one number."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from graphgram.kernels.simd.lanes import LANES, Lanes, as_lanes, call_llvm, shuffle


@intrinsic
def minimum(_: Any, lanes: Any, ceiling: Any) -> Any:
    """Return the smaller of each lane and `ceiling`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        limit = as_lanes(context, builder, values[1], ceiling, lanes)
        return builder.select(builder.fcmp_ordered("<", vector, limit), vector, limit)

    return lanes(lanes, ceiling), emit


@intrinsic
def if_above(_: Any, lanes: Any, floor: Any, otherwise: Any) -> Any:
    """Keep each lane that exceeds `floor`, and take the rest from `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, limit, replacement = values
        return builder.select(builder.fcmp_ordered(">", vector, limit), vector, replacement)

    return lanes(lanes, lanes, lanes), emit


@intrinsic
def all_above(_: Any, lanes: Any, floor: Any) -> Any:
    """Return whether every lane exceeds `floor`, which no NaN does."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limit = as_lanes(context, builder, values[1], floor, lanes)
        above = builder.fcmp_ordered(">", values[0], limit)
        # Read as one integer with a bit for each lane, all true is -1.
        mask_type = ir.IntType(LANES)
        return builder.icmp_signed("==", builder.bitcast(above, mask_type), mask_type(-1))

    return types.boolean(lanes, floor), emit


@intrinsic
def smallest(_: Any, lanes: Any) -> Any:
    """Return the least of the lanes, which must hold no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fmin.v{LANES}f{lanes.dtype.bitwidth}"
        return call_llvm(builder, name, values[0].type.element, values, fastmath=("nnan", "nsz"))

    return lanes.dtype(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of lanes of floats, added in any order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number_type = values[0].type.element
        name = f"llvm.vector.reduce.fadd.v{LANES}f{lanes.dtype.bitwidth}"
        arguments = [number_type(-0.0), values[0]]
        return call_llvm(builder, name, number_type, arguments, fastmath=("reassoc", "nsz"))

    return lanes.dtype(lanes), emit


@intrinsic
def sum_rows(_: Any, rows: Any) -> Any:
    """Add up, lane by lane, the rows of an integer value as wide as one from `load_rows`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = values[0]
        each_row = (
            shuffle(builder, wide, wide, range(start, start + LANES))
            for start in range(0, rows.count, LANES)
        )
        return reduce(builder.add, each_row)

    return Lanes(rows.dtype)(rows), emit
