"""How every numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress

import numba

# All of LLVM's fast-math flags but those that assume no infinity: distances start at infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "nnan", "afn"}


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache the machine code on disk.

    Kernels check no bounds, so their callers check shapes. The cache misses an edit to a callee in
    another file, so a kernel calls only kernels of its own file.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled.enable_caching()
    return compiled
