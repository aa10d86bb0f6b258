"""How numba compiles our loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(
    *, allocates: bool = True, inline: bool = False, reorder_sums: bool = False
) -> Callable[[Function], Function]:
    """Compile serially and without the GIL: parallelism comes from workers and threads outside.

    A function that never allocates needs no reference counting, which would dominate a short
    loop. `reorder_sums` lets the compiler add in any order, so that sums can be vectorised.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"} if reorder_sums else {"contract"},
        "forceinline": inline,
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # Neither the installation nor the home folder is writable.
            return cast(Function, numba.njit(**options)(function))

    return decorate
