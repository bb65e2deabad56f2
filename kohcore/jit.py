"""Decorators that compile a kernel with numba, and the array types that kernels take."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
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


class _SourceCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which by itself does not notice a change to a callee in another file."""

    def __init__(self, function: Kernel) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _sources_digest(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only numba's runtime. numba would first load its whole compiler, and
        SciPy with it, which takes as long as importing pandas."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _sources_digest(folder: Path) -> bytes:
    """Of all of kohcore, and of the folder that holds a kernel."""
    sources = sorted({*Path(__file__).parent.rglob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _compile(function: Kernel, **options: Any) -> Kernel:
    compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    kernel = compiler(function)
    kernel._cache = _SourceCache(function)
    return cast(Kernel, kernel)


def jit(function: Kernel) -> Kernel:
    """Compiles on first use, caches on disk and releases the GIL. Sums may be reordered."""
    return _compile(function, fastmath=_SAFE_FASTMATH)


def jit_exact(function: Kernel) -> Kernel:
    """Like `jit`, but every operation rounds as written, whichever loop it ends up in."""
    return _compile(function, fastmath=False)


def jit_fused(function: Kernel) -> Kernel:
    """Like `jit_exact`, but a multiplication and an addition may be fused, and so round once."""
    return _compile(function, fastmath={"contract"})


def jit_inline(function: Kernel) -> Kernel:
    """A step that is pasted into each kernel that calls it, and rounds as that kernel does."""
    return _compile(function, inline="always")
