"""The floating-point mode that the compiler computes in, whatever other libraries have set on the thread."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_LIBC = ctypes.CDLL(None)
_DEFAULT = ctypes.c_void_p(-1)  # FE_DFL_ENV
_Environment = ctypes.c_uint64 * 8  # room for an fenv_t


@contextmanager
def ieee_mode() -> Iterator[None]:
    """Keep subnormals and round to nearest. The thread gets its own mode back."""
    callers = _Environment()
    _LIBC.fegetenv(callers)
    _LIBC.fesetenv(_DEFAULT)
    try:
        yield
    finally:
        _LIBC.fesetenv(callers)
