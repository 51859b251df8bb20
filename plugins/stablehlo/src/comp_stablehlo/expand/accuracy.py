"""Meets an op's `result_accuracy` by the fastest means that can, or refuses it.

The specification allows an error of max(|y| max(rtol, ulps epsilon), atol) in a result y.
One ULP is at most |y| epsilon.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from comp.ir import DTYPES, Builder, ComplexType, Value, f32, f64, float_limits
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand import doubled
from comp_stablehlo.expand.terms import Term

ROUNDED_ULPS = 0.51  # of a result that is computed in more digits, and then rounded
COMPLEX_ULPS = 8


class Promise(NamedTuple):
    """What every target keeps to for real arguments, when nothing is asked for."""

    ulps: float
    largest_result: float = math.inf


PROMISES: dict[Any, Promise] = {
    hlo.Sqrt: Promise(0.5),
    hlo.Rsqrt: Promise(2),
    hlo.Cbrt: Promise(3),
    hlo.Exponential: Promise(3),
    hlo.ExponentialMinusOne: Promise(3),
    hlo.Log: Promise(3, 745),
    hlo.LogPlusOne: Promise(3, 710),
    hlo.Logistic: Promise(4, 1),
    hlo.Sine: Promise(3, 1),
    hlo.Cosine: Promise(3, 1),
    hlo.Tan: Promise(4),
    hlo.Tanh: Promise(4, 1),
}


def meet(op: Any, b: Builder) -> Value | None:
    asked = op.result_accuracy
    if asked is None or asked.mode.case == "DEFAULT":
        return None
    x = Term(b, op.operand)
    is_complex = isinstance(x.element, ComplexType)
    part = x.element.element if is_complex else x.element
    promise = Promise(COMPLEX_ULPS) if is_complex else PROMISES[type(op)]
    ordinary = promise.ulps if part in (f32, f64) else min(promise.ulps, ROUNDED_ULPS)  # The others work in f32.
    best = ordinary if is_complex and part is f64 else min(ordinary, ROUNDED_ULPS)
    epsilon = float(float_limits(DTYPES[part]).eps)
    allowed = max(asked.ulps, asked.rtol / epsilon, asked.atol / (promise.largest_result * epsilon))
    if asked.mode.case == "HIGHEST":
        allowed = best
    if allowed < best:
        raise op.error(
            f"cannot meet its result_accuracy, which allows an error of {allowed:.2g} ULP in some results",
            hint=f"for {x.element}, ask for ulps = {math.ceil(best)} or for the mode HIGHEST",
        )
    if allowed >= ordinary:
        return None
    if x.element is f64:
        return doubled.evaluate(type(op), x).value
    return x.to(ComplexType(f64) if is_complex else f64).apply(type(op)).to(x.element).value
