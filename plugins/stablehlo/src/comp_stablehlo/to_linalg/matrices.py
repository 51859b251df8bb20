"""The pass `stablehlo-to-matrix`: factorisations and solves go to the matrix dialect, where its code is the faster.

They come as StableHLO's own two ops, or as JAX's calls of LAPACK. What is complex, dynamic or large stays as it is.
So does a call that is not as JAX writes it, which the plugin that serves it then judges.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from comp.context import Context
from comp.ir import Builder, NumberAttr, Op, TensorType, Value, f32, f64, i32, symbols
from comp_linalg import build, matrices
from comp_linalg.matrices import MatrixOp
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term, where
from comp_std import func

MOST_ELEMENTS: dict[type[MatrixOp], tuple[int, int, int]] = {
    matrices.Lu: (80**2, 20**2, 32**2),
    matrices.Cholesky: (768**2, 20**2, 32**2),
    matrices.TriangularSolve: (2048**2, 20**2, 32**2),
    matrices.TridiagonalSolve: (1 << 16, 1 << 14, 1 << 12),
    matrices.Qr: (96**2, 24**2, 40**2),
    matrices.Reflect: (96**2, 24**2, 40**2),
    matrices.Eigenvalues: (8**2, 16**2, 24**2),
}
"""Of any one matrix: for a single problem, a few, and enough to fill a vector. See `benchmarks/matrices.py`."""

_FULL_VECTOR = 8
_PREFIXES = {f32: "lapack_s", f64: "lapack_d"}

Results = Sequence[Value | None]  # None for one that is not computed


class _Declined(Exception):
    """The op stays as it is."""


class _Problem:
    """Builds matrix ops on tensors whose batch comes first, as in StableHLO."""

    def __init__(self, op: Op, options: Mapping[str, Any]) -> None:
        self.b, self.options = Builder.before(op), options
        self.batch = max((operand.type.shape for operand in op.operands), key=len)[:-2]

    def choice(self, key: str, *allowed: Any) -> Any:
        """An option, whose letters JAX writes as numbers."""
        found = self.options.get(key)
        number = found.value if isinstance(found, NumberAttr) else found
        for each in allowed:
            if number == (ord(each) if isinstance(each, str) else each):
                return each
        raise _Declined

    def matrix(self, value: Value, flipped: bool = False) -> Value:
        """With its batch last. A vector becomes a column."""
        shape, count = value.type.shape, len(self.batch)
        if shape[:count] != self.batch or len(shape) == count:
            raise _Declined
        own = (*shape[count:], 1)[:2]
        domain = build.Domain([*(own[::-1] if flipped else own), *self.batch])
        i, j, *batch = domain.indices
        return build.view(self.b, value, domain, [*batch, *((j, i) if flipped else (i, j))][: len(shape)])

    def restored(self, value: Value, rank: int = 2, flipped: bool = False) -> Value:
        """With its batch first, and `rank` dimensions after that."""
        own = value.type.shape[:2]
        domain = build.Domain([*self.batch, *(own[::-1] if flipped else own)[:rank]])
        batch, (i, j, *_) = domain.indices[: len(self.batch)], (*domain.indices[len(self.batch) :], 0, 0)
        return build.view(self.b, value, domain, [*((j, i) if flipped else (i, j)), *batch])

    def solve(self, kind: type[MatrixOp], *operands: Value, **attrs: Any) -> Sequence[Value]:
        sizes, count = [matrices.size_of(operand) for operand in operands], math.prod(self.batch)
        limit = MOST_ELEMENTS[kind][(count > 1) + (count >= _FULL_VECTOR)]
        if list(kind.sizes(*sizes)[0]) != sizes or max(map(math.prod, sizes)) > limit:
            raise _Declined
        return self.b.create(kind, *operands, **attrs).results

    def triangular(self, a: Value, b: Value, left: bool, lower: bool, transposed: bool, unit: bool) -> Value:
        """X A = B is Aᵀ Xᵀ = Bᵀ."""
        transposed = transposed == left
        flags = {"lower": lower != transposed, "transposed": transposed, "unit_diagonal": unit}
        (x,) = self.solve(matrices.TriangularSolve, self.matrix(a), self.matrix(b, not left), **flags)
        return self.restored(x, flipped=not left)


def _getrf(p: _Problem, a: Value) -> Results:
    factors, pivots, info, _ = p.solve(matrices.Lu, p.matrix(a))
    return p.restored(factors), p.restored(pivots, 1), p.restored(info, 0)


def _potrf(p: _Problem, a: Value) -> Results:
    lower = p.choice("uplo", "L", "U") == "L"
    factor, info = p.solve(matrices.Cholesky, p.matrix(a, lower))
    return p.restored(factor, flipped=lower), p.restored(info, 0)


def _trsm(p: _Problem, a: Value, b: Value) -> Results:
    left, lower = p.choice("side", "L", "R") == "L", p.choice("uplo", "L", "U") == "L"
    transposed, unit = p.choice("trans_x", "N", "T", "C") != "N", p.choice("diag", "N", "U") == "U"
    return [p.triangular(a, b, left, lower, transposed, unit)]


def _gtsv(p: _Problem, below: Value, diagonal: Value, above: Value, b: Value) -> Results:
    x, info = p.solve(matrices.TridiagonalSolve, *map(p.matrix, (below, diagonal, above, b)))
    return None, None, None, p.restored(x), p.restored(info, 0)


def _geqrf(p: _Problem, a: Value) -> Results:
    packed, factors = p.solve(matrices.Qr, p.matrix(a))
    return p.restored(packed), p.restored(factors, 1)


def _orgqr(p: _Problem, a: Value, factors: Value) -> Results:
    packed = Term(p.b, p.matrix(a))
    identity = packed.iota(0, i32).equals(packed.iota(1, i32)).to(packed.element)
    return [p.restored(p.solve(matrices.Reflect, packed.value, p.matrix(factors), identity.value)[0])]


def _ormqr(p: _Problem, a: Value, factors: Value, c: Value) -> Results:
    """C Q is (Qᵀ Cᵀ)ᵀ."""
    left, transposed = p.choice("left", False, True), p.choice("transpose", False, True)
    operands = p.matrix(a), p.matrix(factors), p.matrix(c, not left)
    return [p.restored(p.solve(matrices.Reflect, *operands, transposed=transposed == left)[0], flipped=not left)]


def _syevd(p: _Problem, a: Value) -> Results:
    """Eigenvectors are left to LAPACK: nothing else gives them the signs that a program's author saw."""
    (values,) = p.solve(matrices.Eigenvalues, p.matrix(a, p.choice("uplo", "L", "U") == "L"))
    return None, p.restored(values, 1), build.splat(p.b, 0, p.batch, i32)


def _cholesky(p: _Problem, a: Value) -> Results:
    lower = p.options.get("lower", False)
    u = Term(p.b, p.solve(matrices.Cholesky, p.matrix(a, lower))[0])
    return [p.restored(where(u.iota(0, i32) > u.iota(1, i32), 0, u).value, flipped=lower)]


def _triangular_solve(p: _Problem, a: Value, b: Value) -> Results:
    left, lower, unit = (p.options.get(key, False) for key in ("left_side", "lower", "unit_diagonal"))
    return [p.triangular(a, b, left, lower, p.options["transpose_a"] != "NO_TRANSPOSE", unit)]


Rule = Callable[..., Results]
_CALLS: dict[str, Rule] = {
    f"{prefix}{rule.__name__[1:]}_ffi": rule
    for prefix in _PREFIXES.values()
    for rule in (_getrf, _potrf, _trsm, _gtsv, _geqrf, _orgqr, _ormqr, _syevd)
}
_OPS: dict[type, Rule] = {hlo.Cholesky: _cholesky, hlo.TriangularSolve: _triangular_solve}


def run(module: Op, context: Context) -> None:
    table = symbols(module)
    calls = {
        name: each for name, op in table.items() if (each := op.attrs.get("comp.custom_call", {})).get("name") in _CALLS
    }
    unused = set(calls)
    for op in module.walk():
        if type(op) in _OPS:
            _replace(op, _OPS[type(op)], op.attrs, "")
        call = calls.get(op.callee) if isinstance(op, func.Call) else None
        if call and not _replace(op, _CALLS[call["name"]], call["config"], call["name"]):
            unused.discard(op.attrs["callee"])
    for name in unused:
        table[name].erase()


def _replace(op: Op, rule: Rule, options: Mapping[str, Any], name: str) -> bool:
    types = [value.type for value in op.operands]
    if len(types) != rule.__code__.co_argcount - 1 or not _is_suitable(op, types, name):
        return False
    before = op.prev
    try:
        results = rule(_Problem(op, options), *op.operands)
        pairs = [(old, new) for old, new in zip(op.results, results) if old.uses]
        if len(results) != len(op.results) or any(new is None or new.type is not old.type for old, new in pairs):
            raise _Declined
    except _Declined:
        while op.prev is not before:
            op.prev.erase()  # type: ignore[union-attr]
        return False
    for old, new in pairs:
        old.replace_uses(new)  # type: ignore[arg-type]
    op.erase()
    return True


def _is_suitable(op: Op, types: Sequence[Any], name: str) -> bool:
    if not all(isinstance(type, TensorType) and type.is_static and type.size for type in types):
        return False
    element, parent = types[0].element, op.parent_op
    while parent is not None and parent.dialect is not hlo.stablehlo:  # Regions of StableHLO's ops work on scalars.
        parent = parent.parent_op
    is_real = element in _PREFIXES and all(type.element is element for type in types)
    is_named_so = is_real and (not name or name.startswith(_PREFIXES[element]))
    return is_named_so and parent is None and max(type.rank for type in types) >= 2
