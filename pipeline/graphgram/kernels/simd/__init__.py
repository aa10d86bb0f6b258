"""A short vector of numbers that compiled code holds in registers.

Left to itself, numba vectorises one simple loop at a time and passes results through memory.
These values become LLVM vectors, which map to AVX2, AVX-512 or NEON alike. They support `+`,
`-` and `*` with each other and with scalars, and exist only inside compiled functions.

Each operation is a numba intrinsic, which runs at compile time. Its arguments are numba's typing
context and the types of the operands. It returns a signature and a function, `emit`, which is given
the operands' LLVM values and writes the instructions.
"""

from graphgram.kernels.simd.across import all_above, if_above, minimum, smallest, sum_rows, total
from graphgram.kernels.simd.lanes import LANES, ROWS, cast, floor, wide_registers
from graphgram.kernels.simd.memory import aligned_zeros, load, load_rows, prefetch, store, transpose
from graphgram.kernels.simd.powers import fraction, shift_down

__all__ = [
    "LANES",
    "ROWS",
    "aligned_zeros",
    "all_above",
    "cast",
    "floor",
    "fraction",
    "if_above",
    "load",
    "load_rows",
    "minimum",
    "prefetch",
    "shift_down",
    "smallest",
    "store",
    "sum_rows",
    "total",
    "transpose",
    "wide_registers",
]
