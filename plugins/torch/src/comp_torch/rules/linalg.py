"""Factorisations and solves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from comp.ir import DTYPES, ComplexType, f64, i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor
from comp_torch.rules import lapack
from comp_torch.rules.creation import tril, triu
from comp_torch.rules.table import Out, check, family, rule, widened


def _adjoint(a: Tensor) -> Tensor:
    return t.conj(a.mT)


def _identity(shape: t.Shape, element: Any) -> Tensor:
    return t.iota(shape, -1).equals(t.iota(shape, -2)).to(element)


def _diagonal(a: Tensor) -> Tensor:
    along = t.arange(t.smaller(*a.shape[-2:]))
    return t.gather(a, [*[None] * (a.rank - 2), along, along])


def _same_batch(*matrices: Tensor) -> list[Tensor]:
    batch = t.broadcast_shapes(*(x.shape[:-2] for x in matrices))
    return [x.broadcast_to(batch + x.shape[-2:]) for x in matrices]


def _nothing(out: Out) -> Tensor:
    """A result that was not asked for."""
    return t.full([0 if n is None else n for n in out.shape], 0, out.element)


@rule("_linalg_check_errors")
def succeeded(info: Tensor, name: str) -> None:
    cause = "is not positive-definite" if "cholesky" in name else "is singular, or not finite"
    check(info.equals(0), f"fails in {name}: a matrix {cause}")


@rule("linalg_solve_triangular")
def solve_triangular(a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Tensor:
    a, b = _same_batch(a, b)
    options = {"left_side": left, "lower": not upper, "unit_diagonal": unitriangular, "transpose_a": "NO_TRANSPOSE"}
    return b if b.size == 0 else t.emit(hlo.TriangularSolve, a, b, shape=b.shape, **options)


@rule("triangular_solve")
def triangular_solve(b: Tensor, a: Tensor, upper: bool, transpose: bool, unit: bool) -> list[Tensor]:
    a, b = _same_batch(a, b)
    return [solve_triangular(a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unit), a]


@rule("linalg_cholesky_ex")
def cholesky_ex(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> list[Tensor]:
    factor, info = lapack.cholesky(a, upper)
    if check_errors:
        succeeded(info, "linalg.cholesky")
    return [triu(factor) if upper else tril(factor), info]


@rule("cholesky")
def cholesky(a: Tensor, upper: bool = False) -> Tensor:
    return cholesky_ex(a, upper=upper, check_errors=True)[0]


@rule("cholesky_solve")
def cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = _adjoint(factor) if upper else factor
    return solve_triangular(_adjoint(lower), solve_triangular(lower, b, upper=False), upper=True)


def _row_order(pivots: Tensor, rows: Extent) -> Tensor:
    """Which row of A each row of LU is."""

    def swap(i: Tensor, order: Tensor) -> Tensor:
        other, place = t.take(pivots, i, -1).to(i64)[..., None] - 1, t.iota(order.shape, -1)
        return t.take_along(order, t.where(place.equals(i), other, t.where(place.equals(other), i, place)), -1)

    return t.for_loop(pivots.shape[-1], swap, [t.iota(pivots.shape_with(-1, rows), -1)])[0]


@rule("lu_unpack")
def lu_unpack(
    factors: Tensor, pivots: Tensor, data: bool = True, permutation: bool = True, *, outs: Any
) -> list[Tensor]:
    rows, k = factors.shape[-2], t.smaller(*factors.shape[-2:])
    lower = tril(factors.narrow(-1, 0, k), -1)
    p = _row_order(pivots, rows)[..., None, :].equals(t.arange(rows)[:, None]) if permutation else _nothing(outs[0])
    triangles = [lower + _identity(lower.shape, lower.element), triu(factors.narrow(-2, 0, k))]
    return [p, *(triangles if data else map(_nothing, outs[1:]))]


@rule("linalg_lu")
def plu(a: Tensor, *, pivot: bool = True, outs: list[Out]) -> list[Tensor]:
    if not pivot:
        raise t.refuse("needs pivoting")
    factors, pivots, _ = lapack.lu(a)
    return lu_unpack(factors, pivots, outs=outs)


@rule("linalg_lu_solve")
def lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    if not left:
        return _adjoint(lu_solve(factors, pivots, _adjoint(b), adjoint=not adjoint))
    factors, b = _same_batch(factors, b)
    order = _row_order(pivots, b.shape[-2])[..., None].broadcast_to(b.shape)
    if adjoint:
        y = solve_triangular(_adjoint(factors), b, upper=False)
        return t.scatter_along(b, order, solve_triangular(_adjoint(factors), y, upper=True, unitriangular=True), -2)
    y = solve_triangular(factors, t.take_along(b, order, -2), upper=False, unitriangular=True)
    return solve_triangular(factors, y, upper=True)


def _lu(a: Tensor, name: str, checked: bool) -> list[Tensor]:
    factors, pivots, info = lapack.lu(a)
    if checked:
        succeeded(info, name)
    return [factors, pivots, info]


@rule("_linalg_solve_ex")
def solve(a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False) -> list[Tensor]:
    factors, pivots, info = _lu(a, "linalg.solve", check_errors)
    is_vector = b.rank == 1 or b.shape == a.shape[:-1]
    x = lu_solve(factors, pivots, b[..., None] if is_vector else b, left=left)
    return [x.squeeze(-1) if is_vector else x, factors, pivots, info]


@rule("linalg_inv_ex")
def inverse(a: Tensor, *, check_errors: bool = False) -> list[Tensor]:
    factors, pivots, info = _lu(a, "linalg.inv", check_errors)
    return [lu_solve(factors, pivots, _identity(a.shape, a.element)), info]


def _determinant_factors(a: Tensor) -> list[Tensor]:
    factors, pivots, _ = lapack.lu(a)
    diagonal = _diagonal(factors)
    return [t.where(pivots.equals(t.iota(pivots.shape, -1, i32) + 1), diagonal, -diagonal), factors, pivots]


@rule("_linalg_det")
def determinant(a: Tensor) -> list[Tensor]:
    diagonal, *factorisation = _determinant_factors(a)
    return [t.reduce_prod(diagonal, -1), *factorisation]


@rule("_linalg_slogdet")
def log_determinant(a: Tensor) -> list[Tensor]:
    diagonal, *factorisation = _determinant_factors(a)
    return [t.reduce_prod(t.sign(diagonal), -1), t.reduce_sum(t.log(abs(diagonal)), -1), *factorisation]


@rule("linalg_qr")
def qr(a: Tensor, mode: str = "reduced", *, outs: list[Out]) -> list[Tensor]:
    packed, factors = lapack.qr(a)
    r = triu(packed.narrow(-2, 0, outs[1].shape[-2]))
    if mode == "r" or a.size == 0:
        return [_nothing(outs[0]) if mode == "r" else _identity(outs[0].shape, a.element), r]
    return [lapack.multiply_reflectors(t.pad_along(packed, -1, 0, outs[0].shape[-1] - a.shape[-1]), factors), r]


@rule("_linalg_eigh")
def eigh(a: Tensor, triangle: str = "L", compute_vectors: bool = True, *, outs: list[Out]) -> list[Tensor]:
    vectors, values, info = lapack.eigh(a, triangle.upper(), compute_vectors)
    succeeded(info, "linalg.eigh")
    return [values, vectors if compute_vectors else _nothing(outs[1])]


@rule("linalg_eig")
def eig(a: Tensor) -> list[Tensor]:
    values, vectors, info = lapack.eig(a)
    succeeded(info, "linalg.eig")
    return [values, vectors]


@rule("_linalg_svd")
def svd(a: Tensor, full: bool = False, vectors: bool = True, *, outs: list[Out]) -> list[Tensor]:
    s, u, v, info = lapack.svd(a, "N" if not vectors else "A" if full else "S")
    succeeded(info, "linalg.svd")
    if vectors and a.size == 0:
        u, v = (_identity(x.shape, x.element) for x in (u, v))
    return [u, s, v] if vectors else [_nothing(outs[0]), s, _nothing(outs[2])]


def _truncated_inverse(a: Tensor, atol: Any, rtol: Any) -> list[Tensor]:
    """The pseudoinverse, the rank and the singular values."""
    s, u, v, _ = lapack.svd(a, "S")
    if rtol is None:
        usual = t.scalar(t.larger(*a.shape[-2:]), s.element) * float(np.finfo(DTYPES[s.element]).eps)
        rtol = usual if atol is None else t.where(t.scalar(atol, s.element) > 0, 0, usual)
    least = t.maximum(t.scalar(0 if atol is None else atol, s.element), t.scalar(rtol, s.element) * t.reduce_max(s, -1))
    kept = s > least[..., None]
    scaled = _adjoint(v) * t.where(kept, 1 / s, 0).to(a.element)[..., None, :]
    return [scaled @ _adjoint(u), t.reduce_sum(kept.to(i64), -1), s]


@rule("linalg_pinv.atol_rtol_tensor")
def pseudoinverse(a: Tensor, *, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> Tensor:
    return _truncated_inverse(tril(a) + _adjoint(tril(a, -1)) if hermitian else a, atol, rtol)[0]


@rule("linalg_lstsq")
def least_squares(a: Tensor, b: Tensor, rcond: Any = None, *, driver: str = "gelsy", outs: list[Out]) -> list[Tensor]:
    """The solution, the residuals, the rank and the singular values. Which of them are empty depends on the driver."""
    is_vector = b.rank == 1 or b.shape == a.shape[:-1]
    a, b = _same_batch(a, b[..., None] if is_vector else b)
    inverse, rank, s = _truncated_inverse(a, None, 0 if driver == "gels" else rcond)
    x = inverse @ b
    error = abs(a @ x - b)
    results = [x.squeeze(-1) if is_vector else x, t.reduce_sum(error * error, -2), rank, s]
    tall = t.never_negative(a.shape[-2] - a.shape[-1] - 1)
    given = [True, tall and driver != "gelsy", driver != "gels", driver in ("gelsd", "gelss")]
    return [x if is_given else _nothing(out) for x, is_given, out in zip(results, given, outs, strict=True)]


@rule("linalg_matrix_exp", widened)
def matrix_exponential(a: Tensor) -> Tensor:
    """Taylor's series of A / 2ⁿ, whose norm is at most 1, squared n times."""
    a = a.to(ComplexType(f64) if a.is_a(t.COMPLEX) else f64)
    norm = t.reduce_max(t.reduce_sum(abs(a), -2, keepdims=True), -1, keepdims=True)
    halvings = t.where((norm > 1) & (norm < math.inf), t.ceil(t.log2(norm)), 0)
    small, one = a * t.exp2(-halvings).to(a.element), _identity(a.shape, a.element)
    total = t.for_loop(18, lambda k, x: one + small @ x / (18 - k).to(a.element), [one])
    most = t.maximum(t.reduce_max(halvings), 0).to(i64)
    return t.for_loop(most, lambda k, x: t.where(k.to(f64) < halvings, x @ x, x), total)[0]


family(
    {
        "cholesky_inverse": lambda a, upper=False: cholesky_solve(_identity(a.shape, a.element), a, upper),
        "linalg_lu_factor_ex": lambda a, *, check_errors=False: _lu(a, "linalg.lu_factor", check_errors),
        "geqrf": lapack.qr,
        "linalg_householder_product": lapack.multiply_reflectors,
        "ormqr": lapack.reflect,
        "_linalg_eigvals": lambda a: eig(a)[0],
    }
)
