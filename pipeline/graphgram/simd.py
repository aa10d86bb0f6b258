"""A short vector of numbers that compiled code holds in registers.

Left to itself, numba vectorises one simple loop at a time and passes results through memory.
These values become LLVM vectors, which map to AVX2, AVX-512 or NEON alike. They support `+`,
`-`, `*` and `>>` with each other and with scalars, and exist only inside compiled functions.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike

from graphgram.arrays import Array

LANES = 32
_CACHE_LINE = 64


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros of `shape` x LANES, placed so that no load straddles two cache lines."""
    size = int(np.prod(shape)) * LANES * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(*shape, LANES)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-contiguous array, taken as rows of LANES. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return (_Lanes(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return (types.none(array, types.intp, _Lanes(array.dtype)), emit) if array.layout == "C" else None


@intrinsic
def cast(_: Any, value: Any, number: Any) -> Any:
    """Lanes of another type, such as `np.int32`. A scalar fills every lane."""
    target = _Lanes(number.dtype)
    return target(value, number), lambda context, builder, _, values: _as(context, builder, values[0], value, target)


@intrinsic
def minimum(_: Any, lanes: Any, ceiling: Any) -> Any:
    """The smaller of each lane and `ceiling`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limit = _as(context, builder, values[1], ceiling, lanes)
        return builder.select(builder.fcmp_ordered("<", values[0], limit), values[0], limit)

    return lanes(lanes, ceiling), emit


@intrinsic
def smallest(_: Any, lanes: Any) -> Any:
    """The least of lanes that hold no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(values[0].type.element, [values[0].type])
        name = f"llvm.vector.reduce.fmin.v{LANES}f{lanes.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shape, name), values, fastmath=("nnan", "nsz")
        )

    return lanes.dtype(lanes), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, context.get_value_type(_Lanes(array_type.dtype)).as_pointer())


def _as(context: Any, builder: Any, value: Any, source: Any, target: _Lanes) -> Any:
    vector = context.get_value_type(target)
    if not isinstance(source, _Lanes):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, source, target.dtype), cgutils.int32_t(0)
        )
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
    if source == target:
        return value
    if isinstance(source.dtype, types.Integer):
        return builder.sitofp(value, vector)
    if isinstance(target.dtype, types.Integer):
        return builder.fptosi(value, vector)
    return (builder.fpext if target.dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc)(value, vector)


def _define(operation: Callable[[Any, Any], Any], on_integers: str, on_floats: str = "") -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [_as(context, builder, *pair, lanes) for pair in zip(values, (left, right), strict=True)]
            if isinstance(lanes.dtype, types.Integer):
                return getattr(builder, on_integers)(*operands)
            return getattr(builder, on_floats)(*operands, flags=("contract",))

        return lanes(left, right), emit

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba compares annotations with the lambda's.
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.rshift, "lshr")
