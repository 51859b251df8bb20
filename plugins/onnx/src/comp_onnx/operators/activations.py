"""Activations. Those that are not here, such as `Mish`, come from their function bodies."""

from __future__ import annotations

import math
from collections.abc import Callable

from comp_onnx.convert.table import choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

lowering.family({"Sigmoid": t.sigmoid})


@lowering.op("Relu")
def relu(x: Tensor) -> Tensor:
    return t.maximum(x, 0)


@lowering.op("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    return t.where(x < 0, x * slope, x)


@lowering.op("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return t.where(x < 0, alpha * x, x)


@lowering.op("ThresholdedRelu")
def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return t.where(x > alpha, x, 0)


@lowering.op("Elu")
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return t.where(x < 0, alpha * t.expm1(x), x)


@lowering.op("Selu")
def selu(x: Tensor, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805) -> Tensor:
    return gamma * elu(x, alpha=alpha)


@lowering.op("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return t.clamp(alpha * x + beta, 0, 1)


@lowering.op("HardSwish")
def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x, alpha=1 / 6)


@lowering.op("Softplus")
def softplus(x: Tensor) -> Tensor:
    return t.maximum(x, 0) + t.log1p(t.exp(-abs(x)))


@lowering.op("Softsign")
def softsign(x: Tensor) -> Tensor:
    return x / (1 + abs(x))


@lowering.op("Gelu", "com.microsoft.Gelu")
def gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    w = nn.widened(x)
    if choice("approximate", approximate, {"none": False, "tanh": True}):
        return (0.5 * w * (1 + t.tanh(math.sqrt(2 / math.pi) * (w + 0.044715 * w * w * w)))).to(x.element)
    return (0.5 * w * (1 + t.erf(w * math.sqrt(0.5)))).to(x.element)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """The largest term of the sum is 1. Keeping it apart keeps the logarithm of a near certainty from being 0."""
    wide = nn.widened(x)
    shifted = wide - t.reduce_max(wide, axis, keepdims=True)
    is_largest = shifted.equals(0)
    ties = t.reduce_sum(is_largest.to(wide.element), axis, keepdims=True) - 1
    others = t.reduce_sum(t.where(is_largest, 0, t.exp(shifted)), axis, keepdims=True)
    return (shifted - t.log1p(ties + others)).to(x.element)


def hardmax(x: Tensor, axis: int) -> Tensor:
    return t.iota(x.shape, x.axis(axis)).equals(t.argmax(x, axis, keepdims=True)).to(x.element)


def _add_along_axis(name: str, function: Callable[[Tensor, int], Tensor]) -> None:
    @lowering.op(name, since=13)
    def along_one_axis(x: Tensor, *, axis: int = -1) -> Tensor:
        return function(x, axis)

    @lowering.op(name)
    def along_all_from(x: Tensor, *, axis: int = 1) -> Tensor:
        at = x.axis(axis)
        return function(x.reshape([*x.shape[:at], t.product(x.shape[at:])]), at).reshape(x.shape)


_add_along_axis("Softmax", nn.softmax)
_add_along_axis("LogSoftmax", log_softmax)
_add_along_axis("Hardmax", hardmax)

# As recurrent cells and fused operators name them: the function, and its parameters in order.
BY_NAME: dict[str, tuple[Callable[..., Tensor], tuple[str, ...]]] = {
    "relu": (relu, ()),
    "tanh": (t.tanh, ()),
    "sigmoid": (t.sigmoid, ()),
    "softsign": (softsign, ()),
    "softplus": (softplus, ()),
    "hardswish": (hard_swish, ()),
    "leakyrelu": (leaky_relu, ("alpha",)),
    "thresholdedrelu": (thresholded_relu, ("alpha",)),
    "elu": (elu, ("alpha",)),
    "selu": (selu, ("alpha", "gamma")),
    "hardsigmoid": (hard_sigmoid, ("alpha", "beta")),
    "affine": (lambda x, alpha=1.0, beta=0.0: alpha * x + beta, ("alpha", "beta")),
    "scaledtanh": (lambda x, alpha=1.0, beta=1.0: alpha * t.tanh(beta * x), ("alpha", "beta")),
    "clip": (lambda x, alpha, beta: t.clamp(x, alpha, beta), ("alpha", "beta")),
}
