"""The type, its conversions and its operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES, ROWS = 32, 4


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


@intrinsic
def cast(_: Any, value: Any, number: Any) -> Any:
    """Lanes of another type, such as `np.int32`. A scalar fills every lane."""
    target = Lanes(number.dtype, getattr(value, "count", LANES))
    return target(value, number), lambda context, builder, _, values: as_lanes(
        context, builder, values[0], value, target
    )


@intrinsic
def wide_registers(_: Any) -> Any:
    """Whether this is compiled for AVX-512, whose registers hold four times as much as AVX2's. A constant."""
    return types.boolean(), lambda context, *_: cgutils.bool_t(has_avx512(context))


def has_avx512(context: Any) -> bool:
    return "+avx512dq" in context.codegen().magic_tuple()[2]


def as_lanes(context: Any, builder: Any, value: Any, source: Any, target: Lanes) -> Any:
    vector = context.get_value_type(target)
    if not isinstance(source, Lanes):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, source, target.dtype), cgutils.int32_t(0)
        )
        return builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, target.count)(None)
        )
    if source == target:
        return value
    if isinstance(source.dtype, types.Integer):
        return builder.sitofp(value, vector)
    if isinstance(target.dtype, types.Integer):
        return builder.fptosi(value, vector)
    return (builder.fpext if target.dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc)(
        value, vector
    )


def _define(operation: Callable[[Any, Any], Any], on_integers: str, on_floats: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                as_lanes(context, builder, *pair, lanes)
                for pair in zip(values, (left, right), strict=True)
            ]
            if isinstance(lanes.dtype, types.Integer):
                return getattr(builder, on_integers)(*operands)
            return getattr(builder, on_floats)(*operands, flags=("contract",))

        return lanes(left, right), emit

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba compares annotations with the lambda's.
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
