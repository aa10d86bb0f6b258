"""A short vector of numbers that compiled code holds in registers.

Left to itself, numba vectorises one simple loop at a time and passes results through memory.
These values become LLVM vectors, which map to AVX2, AVX-512 or NEON alike. They support `+`,
`-` and `*` with each other and with scalars, and exist only inside compiled functions.
"""

from graphgram.kernels.simd.across import all_above, if_above, minimum, smallest, sum_rows, total
from graphgram.kernels.simd.lanes import LANES, ROWS, cast, wide_registers
from graphgram.kernels.simd.memory import aligned_zeros, load, load_rows, prefetch, store, transpose
from graphgram.kernels.simd.powers import fraction, halved

__all__ = [
    "LANES",
    "ROWS",
    "aligned_zeros",
    "all_above",
    "cast",
    "fraction",
    "halved",
    "if_above",
    "load",
    "load_rows",
    "minimum",
    "prefetch",
    "smallest",
    "store",
    "sum_rows",
    "total",
    "transpose",
    "wide_registers",
]
