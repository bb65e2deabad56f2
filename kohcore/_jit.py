"""How kernels are compiled, and the array types that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats32 = NDArray[np.float32]
Floats64 = NDArray[np.float64]
Ints8 = NDArray[np.int8]
Ints16 = NDArray[np.int16]
Ints32 = NDArray[np.int32]
Ints64 = NDArray[np.int64]
Bools = NDArray[np.bool_]

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Enough to vectorise sums. "nnan" and "ninf" are left out: NaN and infinity keep their meaning.
_SAFE_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Kernel, **options: Any) -> Kernel:
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    return cast(Kernel, compiler(function))


def jit(function: Kernel) -> Kernel:
    """Compiles on first use, caches on disk and releases the GIL. Sums may be reordered."""
    return _compile(function, fastmath=_SAFE_FASTMATH)


def jit_exact(function: Kernel) -> Kernel:
    """Like `jit`, but every operation rounds as written, whichever loop it ends up in."""
    return _compile(function, fastmath=False)


def jit_inline(function: Kernel) -> Kernel:
    """A step that is pasted into each kernel that calls it, and rounds as that kernel does."""
    return _compile(function, inline="always")
