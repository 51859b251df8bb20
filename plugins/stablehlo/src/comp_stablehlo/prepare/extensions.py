"""The pass `stablehlo-expand-extensions`: options that StableHLO gave to its older ops become ops of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.context import Context
from comp.ir import Builder, FloatType, Op, Value, f32, f64, i64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import NAN, Term, is_nan, where
from comp_stablehlo.prepare.building import cast


def run(root: Op, context: Context) -> None:
    for op in [op for op in root.walk() if type(op) in _EXPANSIONS]:
        if (value := _EXPANSIONS[type(op)](op)) is not None:
            op.replace_with([cast(Builder.before(op), value, op.results[0].type)])


def _weak_order(op: hlo.Compare) -> Value | None:
    """It is the total order, once there is one zero and one NaN."""
    if op.compare_type != "WEAKORDER":
        return None
    b = Builder.before(op)
    terms = [Term(b, operand) for operand in op.operands]
    if isinstance(terms[0].element, FloatType):
        terms = [x.to(f32) if x.element.width < 16 else x for x in terms]
        terms = [where(is_nan(x), NAN, where(x.equals(0), 0, x)) for x in terms]
    return b.emit(hlo.Compare, *(x.value for x in terms), direction=op.direction, compare_type="TOTALORDER")


def _narrow_fma(op: hlo.Fma) -> Value | None:
    """Targets compute narrow floats in f32, where the sum would be rounded a first time."""
    element = op.result.type.element
    if element.width >= 32:
        return None
    first, *rest = (Term(Builder.before(op), operand).to(f64) for operand in op.operands)
    return first.apply(hlo.Fma, *rest).to(element).value


def _plain_dot(op: hlo.DotGeneral) -> Value | None:
    if not op.extras:
        return None
    b, element, factors = Builder.before(op), op.result.type.element, []
    if op.scaling and isinstance(element, FloatType) and element.width < 32:
        element = f32
    for stored, scaling, sparsity in op.sides():
        x = Term(b, stored).to(element)
        if scaling and scaling.zero_idx is not None:
            x -= _per_element(op, stored, scaling, Term(b, op.operands[scaling.zero_idx]).to(element))
        if scaling:
            x *= _per_element(op, stored, scaling, Term(b, op.operands[scaling.scale_idx]).to(element))
        factors.append(_dense(x, Term(b, op.operands[sparsity.idx]), sparsity) if sparsity else x)
    attrs: Any = {"numbers": op.numbers, "precision_config": op.precision_config, "algorithm": op.algorithm}
    return b.emit(hlo.DotGeneral, factors[0].value, factors[1].value, type=op.result.type, **attrs)


def _per_element(op: hlo.DotGeneral, stored: Value, scaling: hlo.BlockScaling, x: Term) -> Term:
    """`x` has a number for each block of `stored`."""
    if 0 in stored.type.shape:
        return Term(x.b, stored).like(0, x.element)
    for dim, size, step, stride in op.blocks(stored, scaling):
        extent, interleaved = stored.type.shape[dim], stride // step
        count = -(-extent // size)
        x = _repeated(_repeated(x.slice(dim, 0, count), dim, interleaved, size // step), dim, 1, step)
        x = x.slice(dim, 0, extent)
    return x


def _repeated(x: Term, dim: int, run: int, times: int) -> Term:
    """Each run of elements along `dim`, several times over."""
    before, after, runs = x.shape[:dim], x.shape[dim + 1 :], x.value.type.shape[dim] // run
    kept = [d for d in range(len(x.shape) + 2) if d != dim + 1]
    spread = x.reshape([*before, runs, run, *after]).broadcast([*before, runs, times, run, *after], kept)
    return spread.reshape([*before, runs * times * run, *after])


def _dense(x: Term, positions: Term, sparsity: hlo.Sparsity) -> Term:
    dim, stride, size = sparsity.dimension, sparsity.stride, sparsity.block_size
    x, positions = (_repeated(each, dim, stride, size) for each in (x, positions.to(i64)))
    return where((x.iota(dim, i64) / stride % size).equals(positions), x, 0)


_EXPANSIONS: dict[type, Callable[[Any], Value | None]] = {
    hlo.Compare: _weak_order,
    hlo.DotGeneral: _plain_dot,
    hlo.Fma: _narrow_fma,
}
