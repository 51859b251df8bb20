"""Each routine on one matrix, with operands and results in the order that JAX gives them.

A program's layouts say how XLA would store a matrix, not what it holds, so they play no part here.
A result that was not asked for is None.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from comp.errors import Error

Array = np.ndarray[Any, Any]
Results = tuple[Any, ...]

# The iterative routines may never finish on NaN or infinity. JAX turns this `info` into NaN results.
NOT_FINITE = -4
BLOCK = 64  # columns of workspace, enough for LAPACK's blocked algorithms


@dataclass(frozen=True)
class Options:
    """The name and the configuration of one custom call."""

    name: str
    config: Mapping[str, Any]

    def __getitem__(self, key: str) -> int:
        if key not in self.config:
            raise Error(f"{self.name} needs the option '{key}' in its backend_config")
        return int(self.config[key])

    def letter(self, key: str) -> str:
        return chr(self[key])

    @property
    def lower(self) -> bool:
        return self.letter("uplo") == "L"

    @property
    def symbol(self) -> str:
        """`dgetrf` for `lapack_dgetrf_ffi`."""
        return self.name.split("_")[1]

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(lapack, self.symbol)(*arguments, **keywords)


def _workspace(a: Array) -> int:
    return BLOCK * (max(a.shape) + 1)


def getrf(o: Options, a: Array) -> Results:
    lu, pivots, info = o.call(a)
    return lu, pivots + 1, info  # SciPy counts from zero, LAPACK from one


def potrf(o: Options, a: Array) -> Results:
    return tuple(o.call(a, lower=o.lower, clean=False))


def trsm(o: Options, a: Array, b: Array, alpha: Array | float = 1.0) -> Results:
    solve = getattr(blas, o.symbol)
    right, unit = o.letter("side") == "R", o.letter("diag") == "U"
    if not b.size:
        return (b,)
    return (solve(alpha, a, b, side=right, lower=o.lower, trans_a="NTC".index(o.letter("trans_x")), diag=unit),)


def geqrf(o: Options, a: Array) -> Results:
    return tuple(o.call(a, lwork=_workspace(a))[:2])


def geqp3(o: Options, a: Array, leading: Array) -> Results:
    if leading.any():
        raise Error(f"{o.name} cannot hold columns in front: pass zeros as jpvt")
    return tuple(o.call(a, lwork=_workspace(a))[:3])


def orgqr(o: Options, a: Array, tau: Array) -> Results:
    return (o.call(a, tau, lwork=_workspace(a))[0],)


def ormqr(o: Options, a: Array, tau: Array, c: Array) -> Results:
    adjoint = "C" if np.iscomplexobj(a) else "T"
    side, transpose = "L" if o["left"] else "R", adjoint if o["transpose"] else "N"
    return (o.call(side, transpose, a[:, : len(tau)], tau, c, _workspace(c))[0],)


def syevd(o: Options, a: Array) -> Results:
    values, vectors, info = o.call(a, compute_v=o.letter("mode") == "V", lower=o.lower)
    return vectors, values, info


def sytrd(o: Options, a: Array) -> Results:
    return tuple(o.call(a, lower=o.lower, lwork=_workspace(a)))


def gesdd(o: Options, a: Array) -> Results:
    if not np.isfinite(a).all():
        return a, np.zeros(min(a.shape)), None, None, NOT_FINITE
    mode = o.letter("mode")
    u, s, vt, info = o.call(a, compute_uv=mode != "N", full_matrices=mode == "A")
    return (a, s, None, None, info) if mode == "N" else (a, s, u, vt, info)


gesvd = gesdd


def geev(o: Options, a: Array) -> Results:
    left, right = o.letter("compute_left") == "V", o.letter("compute_right") == "V"
    unset = np.zeros_like(a)
    if not np.isfinite(a).all():
        return *[unset[0]] * (1 if np.iscomplexobj(a) else 2), unset, unset, NOT_FINITE
    *values, vl, vr, info = o.call(a, compute_vl=left, compute_vr=right)
    vectors = [vl if left else unset, vr if right else unset]
    if not np.iscomplexobj(a):
        vectors = [_join_conjugates(packed, values[1]) for packed in vectors]
    return *values, *vectors, info


def _join_conjugates(packed: Array, imaginary: Array) -> Array:
    """A real matrix's conjugate eigenvectors come as two adjacent columns: the real and the imaginary part."""
    vectors = packed.astype(np.result_type(packed, np.complex64))
    first = np.flatnonzero(imaginary > 0)
    vectors[:, first] += 1j * packed[:, first + 1]
    vectors[:, first + 1] = vectors[:, first].conj()
    return vectors


def gees(o: Options, a: Array) -> Results:
    if not np.isfinite(a).all():
        return a, a, *[a[0]] * (1 if np.iscomplexobj(a) else 2), 0, NOT_FINITE
    wanted = o.letter("mode") == "V"
    form, selected, *values, vectors, _, info = o.call(lambda *_: False, a, compute_v=wanted)
    return form, vectors if wanted else np.zeros_like(a), *values, selected, info


def gehrd(o: Options, a: Array) -> Results:
    return tuple(o.call(a, lo=o["low"] - 1, hi=o["high"] - 1, lwork=_workspace(a)))


def gtsv(o: Options, below: Array, diagonal: Array, above: Array, b: Array) -> Results:
    if len(diagonal) == 1:  # SciPy's wrapper needs off-diagonals
        singular = diagonal[0] == 0
        return below, diagonal, above, b if singular else b / diagonal[0], int(singular)
    *_, x, info = o.call(below[1:], diagonal, above[:-1], b)
    return below, diagonal, above, x, info
