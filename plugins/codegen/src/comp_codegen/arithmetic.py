"""Index expressions as `arith` ops: on the host, and on vectors whose lanes hold different indices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from comp.ir import Builder, DenseAttr, Value, VectorType, i32, i64, index
from comp_affine.index import Atom, Expr, FloorDiv, Max, Min, Mod, Product, Var, expr, maximum
from comp_codegen.kernel import Function
from comp_std import arith

_FOLDS = {Product: arith.MulI, Min: arith.MinSI, Max: arith.MaxSI}
_I32_RANGE = range(-(1 << 31), 1 << 31)


def _lower(value: Expr, leaf: Callable[[Expr], Value | None], emit: Callable[..., Value]) -> Value:
    """`leaf` gives the constants and variables, and anything else that it would rather do itself."""
    known = leaf(value)
    if known is not None:
        return known
    whole = partial(_lower, leaf=leaf, emit=emit)
    if value.atom is not None:
        return _compound(value.atom, whole, emit)
    terms = [whole(a.expr) if n == 1 else emit(arith.MulI, whole(a.expr), whole(expr(n))) for a, n in value.terms]
    return reduce(partial(emit, arith.AddI), terms + [whole(expr(value.offset))] * bool(value.offset))


def _compound(atom: Atom, whole: Callable[[Expr], Value], emit: Callable[..., Value]) -> Value:
    if type(atom) in _FOLDS:
        return reduce(partial(emit, _FOLDS[type(atom)]), map(whole, atom.parts))
    dividend, divisor = whole(atom.parts[0]), whole(maximum(atom.parts[1], 1))
    if atom.parts[0].low >= 0:
        return emit(arith.RemUI if type(atom) is Mod else arith.DivUI, dividend, divisor)
    quotient = emit(arith.FloorDivSI, dividend, divisor)
    return quotient if type(atom) is FloorDiv else emit(arith.SubI, dividend, emit(arith.MulI, quotient, divisor))


def on_host(b: Builder, value: Expr, values: dict[Var, Value]) -> Value:
    def leaf(part: Expr) -> Value | None:
        found = values.get(part.atom) if part.terms else arith.constant(b, part.offset)
        return found if found is None or found.type is index else b.emit(arith.IndexCast, found, type=index)

    return _lower(value, leaf, b.emit)


def _pieces(value: Expr) -> Iterator[Expr]:
    yield value
    for atom, _ in value.terms:
        for part in atom.parts:
            yield from _pieces(part)


def on_lanes(f: Function, value: Expr, lane: Var) -> Value:
    """A vector of i32 if its range allows, or else of i64."""
    element = i32 if all(piece.low in _I32_RANGE and piece.high in _I32_RANGE for piece in _pieces(value)) else i64
    kind: Any = VectorType((lane.high + 1,), element)
    return _lower(value, partial(_lanes_of, f, lane, kind), f.pure)


def _lanes_of(f: Function, lane: Var, kind: Any, part: Expr) -> Value | None:
    if not part.terms:
        return f.constant(part.offset, kind)
    if f.varying.isdisjoint(part.variables):
        return f.broadcast(f.pure(arith.IndexCast, f.index(part), type=kind.element), kind.size)
    if part.variables == {lane}:
        step = part.factor(lane)
        if step is not None:
            numbers: Any = np.arange(kind.size) * step + part.offset
        else:
            numbers = [part.substitute({lane: expr(i)}).offset for i in range(kind.size)]
        return f.pure(arith.Constant, type=kind, value=DenseAttr(kind, numbers))
    if type(part.atom) is Var:
        return resized(f, f.values[part.atom], kind)
    moving, fixed = part.split(f.varying)
    if fixed.terms:  # Summed apart, it is computed once and as a scalar.
        leaf = partial(_lanes_of, f, lane, kind)
        return f.pure(arith.AddI, _lower(moving, leaf, f.pure), _lower(fixed, leaf, f.pure))
    return None


def resized(f: Function, value: Value, kind: Any) -> Value:
    """A signed integer, or a vector of them, in another width."""
    old, new = (getattr(each, "element", each) for each in (value.type, kind))
    if old is new:
        return value
    cast = arith.IndexCast if index in (old, new) else arith.ExtSI if old.width < new.width else arith.TruncI
    return f.pure(cast, value, type=kind)
