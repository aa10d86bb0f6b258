"""A short vector of numbers that compiled code holds in registers.

Left to itself, numba vectorises one simple loop at a time and passes results through memory.
These values become LLVM vectors, which map to AVX2, AVX-512 or NEON alike. They support `+`,
`-`, `*` and `>>` with each other and with scalars, and exist only inside compiled functions.

Each operation is a numba intrinsic, which runs at compile time. Its arguments are numba's typing
context and the types of the operands. It returns a signature and a function, `emit`, which is given
the operands' LLVM values and writes the instructions.
"""

from graphgram.kernels.simd.across import bits_below, if_above, lowest_bit, smallest
from graphgram.kernels.simd.lanes import LANES, cast, do_not_unroll, floor
from graphgram.kernels.simd.memory import aligned_zeros, load, prefetch, store, transpose
from graphgram.kernels.simd.powers import fraction, shift_down

__all__ = [
    "LANES",
    "aligned_zeros",
    "bits_below",
    "cast",
    "do_not_unroll",
    "floor",
    "fraction",
    "if_above",
    "load",
    "lowest_bit",
    "prefetch",
    "shift_down",
    "smallest",
    "store",
    "transpose",
]
