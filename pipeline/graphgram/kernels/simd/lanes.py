"""The `Lanes` type, its conversions and operators, and helpers for writing instructions."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32  # A value holds this many numbers, which take several registers.


class Lanes(types.Type):
    """Numba's type for a vector of LANES numbers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """Tells numba to represent `Lanes` as an LLVM vector."""

    def __init__(self, manager: Any, lanes: Lanes) -> None:
        number_type = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number_type, LANES))


@intrinsic
def cast(_: Any, value: Any, number: Any) -> Any:
    """Convert to lanes of another type, such as `np.int32`. A scalar fills every lane."""
    target = Lanes(number.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_lanes(context, builder, values[0], value, target)

    return target(value, number), emit


@intrinsic
def floor(_: Any, lanes: Any) -> Any:
    """Round each lane down, in float32 or float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.floor.v{LANES}f{lanes.dtype.bitwidth}"
        return call_llvm(builder, name, values[0].type, values)

    return lanes(lanes), emit


@intrinsic
def do_not_unroll(_: Any) -> Any:
    """Keep the enclosing loop as it is. Unrolled, a loop that fills the registers would spill.

    LLVM does not unroll a loop that holds assembly code, even if that code is empty.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.none(), emit


def has_avx512(context: Any) -> bool:
    _, _, cpu_features = context.codegen().magic_tuple()
    return "+avx512dq" in cpu_features


def as_lanes(context: Any, builder: Any, value: Any, source: Any, target: Lanes) -> Any:
    """Emit the conversion of `value` from the type `source`, which may be a scalar, to `target`."""
    vector_type = context.get_value_type(target)
    if not isinstance(source, Lanes):
        number = context.cast(builder, value, source, target.dtype)
        in_first_lane = builder.insert_element(vector_type(None), number, cgutils.int32_t(0))
        return shuffle(builder, in_first_lane, in_first_lane, [0] * LANES)
    if source == target:
        return value
    if isinstance(source.dtype, types.Integer):
        return builder.sitofp(value, vector_type)
    if isinstance(target.dtype, types.Integer):
        return builder.fptosi(value, vector_type)
    if target.dtype.bitwidth > source.dtype.bitwidth:
        return builder.fpext(value, vector_type)
    return builder.fptrunc(value, vector_type)


def shuffle(builder: Any, first: Any, second: Any, positions: Sequence[int]) -> Any:
    """Emit a vector of the lanes at `positions` in `first` followed by `second`."""
    mask = ir.VectorType(cgutils.int32_t, len(positions))(list(positions))
    return builder.shuffle_vector(first, second, mask)


def call_llvm(
    builder: Any, name: str, result_type: Any, arguments: Sequence[Any], **options: Any
) -> Any:
    """Emit a call to one of LLVM's own functions."""
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments, **options)


def _define_operator(
    operation: Callable[[Any, Any], Any], integer_instruction: str, float_instruction: str = ""
) -> None:
    """Make a binary operator work where either operand is `Lanes`."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a = as_lanes(context, builder, values[0], left, lanes)
            b = as_lanes(context, builder, values[1], right, lanes)
            if isinstance(lanes.dtype, types.Integer):
                return getattr(builder, integer_instruction)(a, b)
            # The flag lets LLVM fuse a product and a sum into one instruction.
            return getattr(builder, float_instruction)(a, b, flags=("contract",))

        return lanes(left, right), emit

    # This has no annotations, because numba requires the same ones as the lambda has.
    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.rshift, "lshr")
