"""LAPACK's routines, called as JAX calls them. The compiler generates code for those on small matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import ComplexType, DictAttr, IntegerType, NumberAttr, TensorType, f32, f64, i32
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor

_PREFIXES = {f32: "s", f64: "d", ComplexType(f32): "c", ComplexType(f64): "z"}
_COMPLEX_NAMES = {"orgqr": "ungqr", "ormqr": "unmqr", "syevd": "heevd"}
Result = tuple[Sequence[Extent], Any]


def _call(routine: str, operands: Sequence[Tensor], results: Sequence[Result], **options: Any) -> list[Tensor]:
    """Each result is its extents after the batch, and its element type."""
    first = operands[0]
    if first.element not in _PREFIXES:
        raise t.refuse(f"cannot factorise a matrix of {first.element}")
    name = _COMPLEX_NAMES.get(routine, routine) if first.is_a(t.COMPLEX) else routine
    shapes = [(*first.shape[:-2], *own) for own, _ in results]
    if first.size == 0:
        return [t.full(shape, 0, element) for shape, (_, element) in zip(shapes, results, strict=True)]
    types = [TensorType(t.declared(shape), element) for shape, (_, element) in zip(shapes, results, strict=True)]
    config = {key: NumberAttr(ord(x), IntegerType(8, "u")) if isinstance(x, str) else x for key, x in options.items()}
    target, values = f"lapack_{_PREFIXES[first.element]}{name}_ffi", [x.value for x in operands]
    call = t.builder().create(
        hlo.CustomCall, values, types=types, target=target, backend_config=DictAttr(config), api_version=4
    )
    return list(map(Tensor, call.results, shapes))


def _like(a: Tensor) -> Result:
    return a.shape[-2:], a.element


_INFO: Result = (), i32


def lu(a: Tensor) -> list[Tensor]:
    """The factors in one matrix, the pivots counted from 1, and the place of a zero on the diagonal."""
    return _call("getrf", [a], [_like(a), ([t.smaller(*a.shape[-2:])], i32), _INFO])


def cholesky(a: Tensor, upper: bool) -> list[Tensor]:
    """The other triangle keeps its elements."""
    return _call("potrf", [a], [_like(a), _INFO], uplo="U" if upper else "L")


def qr(a: Tensor) -> list[Tensor]:
    """R with the reflectors below it, and their factors."""
    return _call("geqrf", [a], [_like(a), ([t.smaller(*a.shape[-2:])], a.element)])


def multiply_reflectors(a: Tensor, factors: Tensor) -> Tensor:
    return _call("orgqr", [a, factors], [_like(a)])[0]


def reflect(a: Tensor, factors: Tensor, c: Tensor, left: bool, transpose: bool) -> Tensor:
    return (
        c if 0 in a.shape + c.shape else _call("ormqr", [a, factors, c], [_like(c)], left=left, transpose=transpose)[0]
    )


def eigh(a: Tensor, triangle: str, vectors: bool) -> list[Tensor]:
    """The vectors, the values, and whether it failed."""
    results = [_like(a), (a.shape[-1:], t.real(a).element), _INFO]
    return _call("syevd", [a], results, mode="V" if vectors else "N", uplo=triangle)


def eig(a: Tensor) -> list[Tensor]:
    """The values, the vectors, and whether it failed."""
    square: Result = a.shape[-2:], ComplexType(t.real(a).element)
    parts = [(a.shape[-1:], a.element)] * (1 if a.is_a(t.COMPLEX) else 2)
    *values, _, vectors, info = _call("geev", [a], [*parts, square, square, _INFO], compute_left="N", compute_right="V")
    return [values[0] if a.is_a(t.COMPLEX) else t.make_complex(*values), vectors, info]


def svd(a: Tensor, mode: str) -> list[Tensor]:
    """S, U, Vᴴ, and whether it failed. The mode is A for square U and V, S for thin ones, and N for none."""
    (m, n), k = a.shape[-2:], t.smaller(*a.shape[-2:])
    u, v = ([m, m], [n, n]) if mode == "A" else ([m, k], [k, n])
    results = [_like(a), ([k], t.real(a).element), (u, a.element), (v, a.element), _INFO]
    return _call("gesdd", [a], results, mode=mode)[1:]
