"""Arithmetic, comparisons and activations."""

from __future__ import annotations

import math
import operator
from typing import Any

from comp.ir import IntegerType, f64, i1, i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Operand, Tensor, where
from comp_torch.rules.promotion import compared, promoted
from comp_torch.rules.table import Out, check, family, rule, widened


def scaled(x: Any, factor: Operand) -> Any:
    return x if factor == 1 else x * factor


def _nonzero_divisor(x: Tensor, y: Operand) -> Operand:
    if x.is_a(t.INT) and (y == 0 or not isinstance(y, int)):
        check(t.scalar(y).differs(0) | t.scalar(x.size).equals(0), "divides an integer by zero")
    return y


def _divide(x: Tensor, y: Operand, *, rounding_mode: str | None = None) -> Tensor:
    y = _nonzero_divisor(x, y)
    return t.floor_divide(x, y) if rounding_mode == "floor" else t.trunc(x / y) if rounding_mode else x / y


def power(x: Tensor, y: Operand) -> Tensor:
    if y in (2, 3, 1, -1, -2) and isinstance(y, (int, float)) and (y > 0 or not x.is_a(t.INT)):
        whole = math.prod([x] * (abs(int(y)) - 1), start=x)
        return whole if y > 0 else 1 / whole
    if x.is_a(t.BOOL):
        return x | ~t.scalar(y, i1)
    return t.sqrt(x) if y == 0.5 else t.rsqrt(x) if y == -0.5 else x**y


def _hypot(x: Tensor, y: Tensor) -> Tensor:
    return where(t.is_inf(x) | t.is_inf(y), math.inf, abs(t.make_complex(x, y)))


def _round(x: Tensor, *, decimals: int = 0) -> Tensor:
    scale = 10.0 ** abs(decimals)
    return t.rint(x) if not decimals else t.rint(x * scale) / scale if decimals > 0 else t.rint(x / scale) * scale


def _gcd(x: Tensor, y: Tensor) -> Tensor:
    def step(x: Tensor, y: Tensor) -> list[Tensor]:
        return [where(y.equals(0), x, y), where(y.equals(0), y, x % y)]

    return t.while_loop(lambda x, y: t.reduce_any(y.differs(0)), step, t.broadcast(abs(x), abs(y)))[0]


def _normal_share(x: Tensor, approximate: str) -> tuple[Tensor, Tensor]:
    """The normal distribution's cumulative function, and its derivative."""
    if approximate == "none":
        return 0.5 * (1 + t.erf(x * math.sqrt(0.5))), t.exp(-0.5 * x * x) * (2 * math.pi) ** -0.5
    scale, cubic = math.sqrt(2 / math.pi), 0.044715
    tanh = t.tanh(scale * (x + cubic * (x * x * x)))
    return 0.5 * (1 + tanh), 0.5 * scale * (1 - tanh * tanh) * (1 + 3 * cubic * x * x)


def _gelu_backward(grad: Tensor, x: Tensor, *, approximate: str = "none") -> Tensor:
    share, density = _normal_share(x, approximate)
    return grad * (share + x * density)


_NAMED_ALIKE = "sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh"
_NAMED_ALIKE += " atanh erf erfc floor ceil trunc maximum minimum"
family({f"{name} prims.{name}": getattr(t, name) for name in _NAMED_ALIKE.split()}, promoted)
family(
    {
        "add prims.add": lambda x, y, alpha=1: x + scaled(y, alpha),
        "sub prims.sub": lambda x, y, alpha=1: x - scaled(y, alpha),
        "rsub": lambda x, y, alpha=1: y - scaled(x, alpha),
        "mul prims.mul": operator.mul,
        "prims.fma": lambda x, y, z: x * y + z,
        "div prims.div true_divide.Tensor": _divide,
        "floor_divide": lambda x, y: _divide(x, y, rounding_mode="floor"),
        "remainder prims.remainder": lambda x, y: t.modulo(x, _nonzero_divisor(x, y)),
        "fmod prims.fmod": lambda x, y: x % _nonzero_divisor(x, y),
        "pow prims.pow": power,
        "neg prims.neg": operator.neg,
        "reciprocal prims.reciprocal": lambda x: 1 / x,
        "sign prims.sign": lambda x: x if x.is_a(t.BOOL) else (x > 0).to(x.element) - (x < 0).to(x.element),
        "round prims.round": _round,
        "log10 prims.log10": lambda x: t.log(x) * (1 / math.log(10)),
        "hypot prims.hypot": _hypot,
        "gcd prims.gcd": _gcd,
        "copysign": lambda x, y: t.copy_sign(x, t.scalar(y, x.element)),
        "ldexp": lambda x, y: x.to(f64) * t.exp2(y.to(f64)) if x.is_a(t.FLOAT) else x * 2**y,
        "fmax prims.fmax": lambda x, y: where(t.is_nan(y) | (x > y), x, y),
        "fmin prims.fmin": lambda x, y: where(t.is_nan(y) | (x < y), x, y),
        "clamp hardtanh": lambda x, low=None, high=None: t.clamp(x, low, high),
        "clamp_min": t.maximum,
        "clamp_max": t.minimum,
        "bitwise_and logical_and prims.bitwise_and": operator.and_,
        "bitwise_or logical_or prims.bitwise_or": operator.or_,
        "bitwise_xor logical_xor prims.bitwise_xor": operator.xor,
        "bitwise_not logical_not prims.bitwise_not": operator.invert,
        "bitwise_left_shift __lshift__ prims.shift_left": operator.lshift,
        "bitwise_right_shift __rshift__ prims.shift_right_arithmetic": operator.rshift,
        "sigmoid": t.sigmoid,
        "relu": lambda x: t.maximum(x, 0),
        "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
        "silu": lambda x: x * t.sigmoid(x),
        "gelu": lambda x, *, approximate="none": x * _normal_share(x, approximate)[0],
        "hardshrink_backward softshrink_backward": lambda grad, x, limit: where(abs(x) <= limit, 0, grad),
        "gelu_backward": _gelu_backward,
    },
    promoted,
)
family(
    {
        "eq prims.eq": Tensor.equals,
        "ne prims.ne": Tensor.differs,
        **{f"{name} prims.{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
        "nextafter prims.nextafter": t.next_after,
    },
    compared,
)
family(
    {
        "abs prims.abs": abs,
        "isnan": t.is_nan,
        "isinf": lambda x: t.is_inf(t.real(x)) | t.is_inf(t.imag(x)),
        "prims.isfinite": lambda x: t.is_finite(t.real(x)) & t.is_finite(t.imag(x)),
        "signbit prims.signbit": t.has_sign_bit,
        "_conj _conj_physical prims.conj prims.conj_physical": lambda x: t.conj(t.scalar(x)),
        "_neg_view": operator.neg,
        "prims.real": t.real,
        "prims.imag": t.imag,
        "complex": t.make_complex,
        "polar": lambda radius, angle: t.make_complex(radius * t.cos(angle), radius * t.sin(angle)),
    },
    widened,
)


@rule("where.self prims.where")
def choose(condition: Tensor, yes: Operand, no: Operand, *, out: Out) -> Tensor:
    return where(condition.to(i1), t.scalar(yes, out.element), t.scalar(no, out.element))


@rule("masked_fill")
def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return where(mask, t.scalar(value, x.element), x)


@rule("angle")
def angle(x: Tensor, *, out: Out) -> Tensor:
    if x.is_a(t.COMPLEX):
        return t.atan2(t.imag(x), t.real(x))
    return where(t.is_nan(x), math.nan, (x < 0).to(out.element) * math.pi)


@rule("frexp prims.frexp")
def frexp(x: Tensor) -> list[Tensor]:
    wide = x.to(f64)
    tiny = abs(wide) < 2.0**-1022
    bits = where(tiny, wide * 2.0**64, wide).bitcast(i64)
    exponent = (bits >> 52 & 0x7FF) - 1022 - tiny.to(i64) * 64
    fraction = (bits & ~(0x7FF << 52) | 1022 << 52).bitcast(f64)
    ordinary = t.is_finite(wide) & wide.differs(0)
    return [where(ordinary, fraction, wide), where(ordinary, exponent, 0).to(i32)]


@rule("_to_copy prims.convert_element_type")
def convert(x: Tensor, *_: Any, out: Out) -> Tensor:
    """A float becomes a narrow integer by way of a wide one, and so wraps around."""
    wraps = x.is_a(t.FLOAT) and isinstance(out.element, IntegerType) and 1 < out.element.width < 32
    return x.to(i32) if wraps else x.differs(0) if out.element is i1 else x
