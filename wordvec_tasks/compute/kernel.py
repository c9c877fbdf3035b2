"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros as _trailing_zeros

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    Kernels check no bounds: the Python function that calls one checks its arguments first.
    """
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel, too small to be worth a call."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def reordering_kernel(function: Function) -> Function:
    """A kernel whose float sums may be vectorised. The order is then the compiler's, but the same on every call."""
    return cast(Function, numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})(function))


@inlined
def trailing_zeros(bits: Any) -> Any:
    """The position of the lowest set bit, as a signed number: Numba makes a float of a signed plus an unsigned one."""
    return np.int64(_trailing_zeros(bits))
