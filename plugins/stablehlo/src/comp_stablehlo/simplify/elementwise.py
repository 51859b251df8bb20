"""Elementwise ops that take fewer steps once an operand is known."""

from __future__ import annotations

import math

from comp.ir import Builder, Op, Value, f32, f64
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term, where
from comp_stablehlo.prepare.constants import splat_of
from comp_stablehlo.simplify.known import is_static

patterns = PatternSet()


@patterns.on(chlo.NextAfter)
def next_toward_infinity(op: Op, b: Builder) -> Value | None:
    """The direction is known, so the bits step by their own sign. Solvers take a hundred such steps in a row."""
    toward = splat_of(op.operands[1])
    if toward is None or op.results[0].type.element not in (f32, f64) or not math.isinf(toward) or not is_static(op):
        return None
    x, is_up = Term(b, op.operands[0]), toward > 0
    bits = (x + 0.0 if is_up else 0.0 - x).bits()  # Either zero becomes +0.
    above = (bits + (bits.apply(hlo.ShiftRightArithmetic, x.element.width - 1) | 1)).bitcast(x.element)
    return (where(x < math.inf, above, x) if is_up else where(x > -math.inf, -above, x)).value
