"""The operands, results and options of each routine, in the order that JAX gives them.

A tensor is written `name:type extents`. Its batch comes before those extents, unless the type is a capital letter.
A result with an operand's name starts as a copy of it. Layouts say how XLA would store a matrix, and play no part.

    types    t  the routine's own     r  its real type     c  its complex type     i  i32
    extents  m n t r  any, as long as they agree     k  min(m, n)     e  n - 1     *  of a result that is not computed
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

EXTENTS = "mntrke*"  # as `Extent` in c/problem.h


@dataclass(frozen=True)
class Variant:
    """What a signature may depend on. An option that is a letter is that letter here."""

    options: Mapping[str, str | int]
    is_complex: bool
    operand_count: int

    def vectors(self, option: str) -> str:
        return "nn" if self.options[option] == "V" else "**"

    @property
    def eigenvalues(self) -> str:
        return "w:tn" if self.is_complex else "wr:tn wi:tn"


@dataclass(frozen=True)
class Routine:
    signature: str | Callable[[Variant], str]
    options: Mapping[str, str | None] = field(default_factory=dict)  # the letters that each may be; None for a number


def _trsm(v: Variant) -> str:
    return f"a:t{'mm' if v.options['side'] == 'L' else 'nn'} b:tmn {'alpha:T' * (v.operand_count == 3)} -> b:tmn"


def _svd(v: Variant) -> str:
    u, vt = {"A": ("mm", "nn"), "S": ("mk", "kn"), "N": ("**", "**")}[str(v.options["mode"])]
    return f"a:tmn -> a:tmn s:rk u:t{u} vt:t{vt} info:i"


def _ormqr(v: Variant) -> str:
    return f"a:t{'m' if v.options['left'] else 'n'}r tau:tt c:tmn -> c:tmn"


def _geev(v: Variant) -> str:
    return f"a:tnn -> {v.eigenvalues} vl:c{v.vectors('compute_left')} vr:c{v.vectors('compute_right')} info:i"


def _gees(v: Variant) -> str:
    return f"a:tnn -> a:tnn vs:t{v.vectors('mode')} {v.eigenvalues} selected:i info:i"


_BANDS = "below:tm diagonal:tm above:tm b:tmn"

ROUTINES = {
    "getrf": Routine("a:tmn -> a:tmn pivots:ik info:i"),
    "potrf": Routine("a:tnn -> a:tnn info:i", {"uplo": "LU"}),
    "trsm": Routine(_trsm, {"side": "LR", "uplo": "LU", "trans_x": "NTC", "diag": "NU"}),
    "gtsv": Routine(f"{_BANDS} -> {_BANDS} info:i"),
    "perturbed_gtsv": Routine(f"{_BANDS} -> b:tmn"),
    "geqrf": Routine("a:tmn -> a:tmn tau:tk"),
    "geqp3": Routine("a:tmn order:in -> a:tmn order:in tau:tk"),
    "orgqr": Routine("a:tmn tau:tt -> a:tmn"),
    "ormqr": Routine(_ormqr, {"left": None, "transpose": None}),
    "syevd": Routine("a:tnn -> a:tnn w:rn info:i", {"mode": "VN", "uplo": "LU"}),
    "sytrd": Routine("a:tnn -> a:tnn d:rn e:re tau:te info:i", {"uplo": "LU"}),
    "gesdd": Routine(_svd, {"mode": "ASN"}),
    "gesvd": Routine(_svd, {"mode": "ASN"}),
    "geev": Routine(_geev, {"compute_left": "VN", "compute_right": "VN"}),
    "gees": Routine(_gees, {"mode": "VN", "sort": "N"}),
    "gehrd": Routine("a:tnn -> a:tnn tau:te info:i", {"low": None, "high": None}),
}
