"""How every Numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.cpython.unsafe.numbers import trailing_zeros as _trailing_zeros

from wordvec_tasks.core.code import code_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    Kernels check no bounds: the Python function that calls one checks its arguments first.
    """
    return _compiled(function, error_model="numpy")


def inlined(function: Function) -> Function:
    """A piece of a kernel, too small to be worth a call."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def reordering_kernel(function: Function) -> Function:
    """A kernel whose float sums may be vectorised. The order is then the compiler's, but the same on every call."""
    return _compiled(function, fastmath={"reassoc", "contract"})


class _SourceCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache does not notice a change in what a kernel takes from another file."""

    def _index_key(self, signature: object, codegen: object) -> object:
        return super()._index_key(signature, codegen), code_digest(self._py_func.__module__)


def _compiled(function: Function, **options: object) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    # Numba raises this if it can write neither beside the package nor in the home folder. Each run then compiles.
    with suppress(RuntimeError):
        dispatcher._cache = _SourceCache(function)
    return cast(Function, dispatcher)


@inlined
def trailing_zeros(bits: Any) -> Any:
    """The position of the lowest set bit, as a signed number: Numba makes a float of a signed plus an unsigned one."""
    return np.int64(_trailing_zeros(bits))
