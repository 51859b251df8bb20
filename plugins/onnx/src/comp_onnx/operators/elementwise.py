"""Arithmetic, comparisons and logic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce

from comp.ir import f64, i1
from comp_onnx.convert.table import as_tensor, choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "Abs": abs, "Neg": operator.neg, "Sign": t.sign, "Reciprocal": lambda x: 1 / x, "Sqrt": t.sqrt,
    "Floor": t.floor, "Ceil": t.ceil, "Round": t.rint,
    "Exp": t.exp, "Expm1": t.expm1, "Log": t.log, "Log1p": t.log1p, "Erf": t.erf,
    "Sin": t.sin, "Cos": t.cos, "Tan": t.tan, "Asin": t.asin, "Acos": t.acos, "Atan": t.atan,
    "Sinh": t.sinh, "Cosh": t.cosh, "Tanh": t.tanh, "Asinh": t.asinh, "Acosh": t.acosh, "Atanh": t.atanh,
    "IsNaN": t.is_nan, "Not": operator.invert, "BitwiseNot": operator.invert,
}  # fmt: skip
BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Add": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Div": operator.truediv,
    "And": operator.and_, "Or": operator.or_, "Xor": operator.xor,
    "BitwiseAnd": operator.and_, "BitwiseOr": operator.or_, "BitwiseXor": operator.xor,
    "Equal": Tensor.equals, "Less": operator.lt, "LessOrEqual": operator.le,
    "Greater": operator.gt, "GreaterOrEqual": operator.ge,
}  # fmt: skip

lowering.family(UNARY)
lowering.family(BINARY)
lowering.family(
    {
        "Sum": lambda *terms: reduce(operator.add, terms),
        "Mean": lambda *terms: reduce(operator.add, terms) / len(terms),
        "Max": lambda *terms: reduce(t.maximum, terms),
        "Min": lambda *terms: reduce(t.minimum, terms),
        "Where": t.where,
    }
)


@lowering.op("Mod")
def mod(x: Tensor, y: Tensor, *, fmod: int = 0) -> Tensor:
    if fmod:
        return x % y
    rest = t.modulo(x, y)
    return t.copy_sign(rest, y) if x.is_a(t.FLOAT) else rest


@lowering.op("Pow")
def power(x: Tensor, y: Tensor) -> Tensor:
    """Exporters spell squares and cubes so."""
    if y.size == 1 and y.rank <= x.rank and y.known is not None and (count := float(y.known.item())) in (1, 2, 3):
        return reduce(operator.mul, [x] * int(count))
    if y.is_a(t.FLOAT) and not x.is_a(t.FLOAT):
        return (x.to(f64) ** y.to(f64)).to(x.element)
    return x ** y.to(x.element)


@lowering.op("Clip")
def clip(x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    return t.clamp(x, *(None if limit is None else as_tensor(limit, x.element).reshape([]) for limit in (min, max)))


@lowering.op("BitShift")
def bit_shift(x: Tensor, y: Tensor, *, direction: str) -> Tensor:
    return choice("direction", direction, {"LEFT": operator.lshift, "RIGHT": operator.rshift})(x, y)


@lowering.op("IsInf")
def is_inf(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    wide = nn.widened(x)
    wanted = [-math.inf] * bool(detect_negative) + [math.inf] * bool(detect_positive)
    return reduce(operator.or_, map(wide.equals, wanted), x.like(False, i1))
