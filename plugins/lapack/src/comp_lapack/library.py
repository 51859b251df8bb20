"""The addresses of the LAPACK and BLAS that come with SciPy."""

from __future__ import annotations

import ctypes
import sys
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from comp.errors import Error
from comp_lapack import _calls

# How to read and set the number of threads, in each library that SciPy may be built with.
_THREAD_CONTROLS = (
    ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    ("flexiblas_get_num_threads", "flexiblas_set_num_threads"),
)


def address(routine: str) -> int:
    """Of a routine such as `dgetrf`."""
    return _calls.address_of(_routines()[routine])


@cache
def _routines() -> dict[str, Any]:
    blas, lapack = _extension("cython_blas"), _extension("cython_lapack")
    _require_narrow_integers(lapack.__pyx_capi__["ilaver"])
    library = ctypes.CDLL(lapack.__file__)  # Its symbols include those of what it links to.
    for names in _THREAD_CONTROLS:
        if all(hasattr(library, name) for name in names):
            _calls.control_threads(*(ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names))
            break
    return {**blas.__pyx_capi__, **lapack.__pyx_capi__}


def _extension(name: str) -> Any:
    """A module of `scipy.linalg` without the rest of that package, which takes longer to import than most compiles."""
    full_name = f"scipy.linalg.{name}"
    if full_name in sys.modules:
        return sys.modules[full_name]
    package: Any = find_spec("scipy.linalg")
    spec: Any = PathFinder.find_spec(full_name, package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    if "scipy.linalg" not in sys.modules:  # It lists itself, and the package would then never get it as an attribute.
        sys.modules.pop(full_name, None)
    return module


def _require_narrow_integers(ilaver: object) -> None:
    version = ctypes.c_int64(-1)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(_calls.address_of(ilaver))(*[ctypes.byref(version)] * 3)
    if version.value >= 0:
        raise Error("this SciPy's LAPACK takes 64-bit integers", hint="install SciPy's usual build, from PyPI")
