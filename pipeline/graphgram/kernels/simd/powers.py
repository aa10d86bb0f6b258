"""The two ends of a power of two. With AVX-512 each is one instruction."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graphgram.kernels.simd.lanes import Lanes, as_lanes, has_avx512

_ROUND_DOWN, _USUAL_ROUNDING = 9, 4


@intrinsic
def fraction(_: Any, exponents: Any) -> Any:
    """x - floor(x), for float32 exponents that are not positive. Under -31 it is anything in [0, 1]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_avx512(context):
            return _avx512(builder, "reduce", values, cgutils.int32_t(_ROUND_DOWN))
        return builder.fsub(*_halvings(context, builder, values[0], exponents))

    return exponents(exponents), emit


@intrinsic
def halved(_: Any, lanes: Any, exponents: Any) -> Any:
    """The int32 part of lanes * 2^floor(exponents), for lanes from 0 to 2^31."""
    whole = Lanes(types.int32, lanes.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = context.get_value_type(whole)
        if has_avx512(context):
            return builder.fptosi(_avx512(builder, "scalef", values), integers)
        shifts = builder.fptosi(_halvings(context, builder, values[1], exponents)[0], integers)
        return builder.lshr(builder.fptosi(values[0], integers), shifts)

    return whole(lanes, exponents), emit


def _halvings(context: Any, builder: Any, exponents: Any, lanes: Lanes) -> tuple[Any, Any]:
    """-exponents up to 31, rounded up and as they are. The sign folds into the product that made them."""
    value, most = (
        builder.fneg(exponents),
        as_lanes(context, builder, ir.FloatType()(31), types.float32, lanes),
    )
    value = builder.select(builder.fcmp_ordered("<", value, most), value, most)
    shape = ir.FunctionType(value.type, [value.type])
    ceiling = cgutils.get_or_insert_function(builder.module, shape, f"llvm.ceil.v{lanes.count}f32")
    return builder.call(ceiling, [value]), value


def _avx512(builder: Any, name: str, operands: Any, *constants: Any) -> Any:
    """An instruction that LLVM would not choose by itself, on one register of float32 after another."""

    def pick(first: Any, second: Any, places: range) -> Any:
        return builder.shuffle_vector(
            first, second, ir.VectorType(cgutils.int32_t, len(places))(list(places))
        )

    parts = []
    for start in range(0, operands[0].type.count, 16):
        registers = [pick(operand, operand, range(start, start + 16)) for operand in operands]
        arguments = [
            *registers,
            *constants,
            registers[0],
            ir.IntType(16)(-1),
            cgutils.int32_t(_USUAL_ROUNDING),
        ]
        shape = ir.FunctionType(registers[0].type, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(
            builder.module, shape, f"llvm.x86.avx512.mask.{name}.ps.512"
        )
        parts.append(builder.call(function, arguments))
    while len(parts) > 1:
        parts = [
            pick(a, b, range(2 * a.type.count))
            for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]
