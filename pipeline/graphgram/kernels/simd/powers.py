"""The first and last steps of computing 2^x, which is 2^fraction(x) shifted by floor(x) bits.

With AVX-512 each step is one instruction.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graphgram.kernels.simd.lanes import LANES, Lanes, as_lanes, call_llvm, has_avx512, shuffle

# These are the codes by which AVX-512 instructions are told how to round.
_ROUND_DOWN = 9
_USUAL_ROUNDING = 4
_FLOATS_PER_REGISTER = 16


@intrinsic
def fraction(_: Any, exponents: Any) -> Any:
    """Return x - floor(x), for float32 exponents that are not positive.

    For an exponent under -31, the result is anything in [0, 1].
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_avx512(context):
            return _avx512(builder, "reduce", values, cgutils.int32_t(_ROUND_DOWN))
        rounded_up, halvings = _halvings(context, builder, values[0], exponents)
        return builder.fsub(rounded_up, halvings)

    return exponents(exponents), emit


@intrinsic
def shift_down(_: Any, lanes: Any, exponents: Any) -> Any:
    """Return the whole part of lanes * 2^floor(exponents) as int32, for lanes from 0 to 2^31."""
    result = Lanes(types.int32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = context.get_value_type(result)
        if has_avx512(context):
            return builder.fptosi(_avx512(builder, "scalef", values), integers)
        rounded_up, _ = _halvings(context, builder, values[1], exponents)
        shifts = builder.fptosi(rounded_up, integers)
        return builder.lshr(builder.fptosi(values[0], integers), shifts)

    return result(lanes, exponents), emit


def _halvings(context: Any, builder: Any, exponents: Any, lanes: Lanes) -> tuple[Any, Any]:
    """Emit min(-exponents, 31), both rounded up and as it is.

    The change of sign is free, as LLVM folds it into the product that made the exponents.
    """
    halvings = builder.fneg(exponents)
    most = as_lanes(context, builder, ir.FloatType()(31), types.float32, lanes)
    halvings = builder.select(builder.fcmp_ordered("<", halvings, most), halvings, most)
    rounded_up = call_llvm(builder, f"llvm.ceil.v{LANES}f32", halvings.type, [halvings])
    return rounded_up, halvings


def _avx512(builder: Any, instruction: str, operands: Any, *constants: Any) -> Any:
    """Emit an instruction that LLVM would not choose, for one register of float32 after another."""
    name = f"llvm.x86.avx512.mask.{instruction}.ps.512"
    every_lane = ir.IntType(_FLOATS_PER_REGISTER)(-1)
    rounding = cgutils.int32_t(_USUAL_ROUNDING)
    parts = []
    for start in range(0, LANES, _FLOATS_PER_REGISTER):
        positions = range(start, start + _FLOATS_PER_REGISTER)
        registers = [shuffle(builder, operand, operand, positions) for operand in operands]
        # The instruction wants values for the lanes that its mask leaves out, though none is.
        unused = registers[0]
        arguments = [*registers, *constants, unused, every_lane, rounding]
        parts.append(call_llvm(builder, name, registers[0].type, arguments))
    # The results are joined in pairs until they are one vector again.
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]
