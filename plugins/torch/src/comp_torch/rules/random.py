"""Random numbers. Each op is given the call's `seed` and a `stream` of its own, and so is a function of its operands.

An element's bits are the output of SplitMix64 at its position, so they need no state and fuse into their users.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import IntegerType, f32, f64, i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Operand, Tensor
from comp_torch.rules.table import Out, check, rule

u64 = IntegerType(64, "u")


def _splitmix(start: Tensor, turn: Operand) -> Tensor:
    x = start + (turn + 1) * t.scalar(0x9E3779B97F4A7C15, u64)  # type: ignore[operator]
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


class Draws:
    """Each call of a method gives fresh numbers, of the result's shape unless another is named."""

    def __init__(self, seed: Tensor, stream: int, out: Out) -> None:
        self.key, self.turn, self.shape = _splitmix(seed.to(u64), stream), 0, out.shape
        self.element = f64 if getattr(out.element, "element", out.element) is f64 else f32
        self.out = out

    def bits(self, shape: Sequence[Extent] | None = None) -> Tensor:
        shape, self.turn = self.shape if shape is None else shape, self.turn + 1
        return _splitmix(_splitmix(self.key, self.turn), t.arange(t.product(shape), u64)).reshape(shape)

    def uniform(self, shape: Sequence[Extent] | None = None, digits: int | None = None) -> Tensor:
        """In [0, 1)."""
        digits = digits or (53 if self.element is f64 else 24)
        return (self.bits(shape) >> 64 - digits).to(i64 if digits > 31 else i32).to(self.element) * 2.0**-digits

    def fraction(self) -> Tensor:
        """Uniform, and still below 1 in the result's type."""
        if hasattr(self.out.element, "element"):
            return t.make_complex(self.uniform(), self.uniform())
        return self.uniform(digits={"bf16": 8, "f16": 11}.get(str(self.out.element)))

    def exponential(self, shape: Sequence[Extent] | None = None) -> Tensor:
        return -t.log1p(-self.uniform(shape))

    def normal(self) -> Tensor:
        """By Box and Muller's transform."""
        energy, angle = self.exponential(), 2 * math.pi * self.uniform()
        if hasattr(self.out.element, "element"):
            return t.make_complex(t.sqrt(energy) * t.cos(angle), t.sqrt(energy) * t.sin(angle))
        return t.sqrt(2 * energy) * t.cos(angle)

    def integers(self, low: Operand, high: Operand) -> Tensor:
        return (self.bits() % (t.scalar(high, i64) - low).to(u64)).to(i64) + low

    def like(self, parameter: Operand) -> Tensor:
        return t.scalar(parameter, self.element)


def _random(names: str) -> Callable[[Callable[..., Any]], Any]:
    def add(formula: Callable[..., Any]) -> Any:
        return rule(names)(lambda *arguments, seed, stream, out: formula(Draws(seed, stream, out), *arguments))

    return add


def _normal(draws: Draws, mean: Operand = 0, deviation: Operand = 1, *_: Any) -> Tensor:
    x = draws.normal()
    return x * t.scalar(deviation, x.element) + t.scalar(mean, x.element)


_DISTRIBUTIONS: dict[str, Any] = {
    "rand rand_like": lambda draws, *_: draws.fraction(),
    "randn randn_like": lambda draws, *_: draws.normal(),
    "uniform": lambda draws, x, low=0, high=1: draws.fraction() * (high - low) + low,
    "normal": _normal,
    "normal_functional": lambda draws, x, *moments: _normal(draws, *moments),
    "log_normal": lambda draws, x, *moments: t.exp(_normal(draws, *moments)),
    "exponential": lambda draws, x, rate=1: draws.exponential() / rate,
    "geometric": lambda draws, x, p: t.floor(draws.exponential() / -math.log1p(-p)) + 1,
    "cauchy": lambda draws, x, median=0, scale=1: median + scale * t.tan(math.pi * (draws.uniform() - 0.5)),
    "bernoulli": lambda draws, x, p=None: draws.uniform() < draws.like(x if p is None else p),
    "randint.default randint.generator": lambda draws, high, _: draws.integers(0, high),
    "randint.low randint.low_generator": lambda draws, low, high, _: draws.integers(low, high),
    "randint_like.default randint_like.Tensor": lambda draws, x, high: draws.integers(0, high),
    "randint_like.low_dtype": lambda draws, x, low, high: draws.integers(low, high),
    "randperm": lambda draws, count: t.sort(draws.bits())[1],
}
for _names, _formula in _DISTRIBUTIONS.items():
    _random(_names)(_formula)


@_random("native_dropout")
def dropout(draws: Draws, x: Tensor, p: Any, training: bool | None) -> list[Tensor]:
    if training is False:
        return [x, x.like(1)]
    kept, p = draws.uniform() >= draws.like(p), draws.like(p)
    return [x.to(draws.element) * kept.to(draws.element) * t.where(p < 1, 1 / (1 - p), 0), kept]


@_random("multinomial")
def multinomial(draws: Draws, weights: Tensor, count: Extent, replacement: bool = False) -> Tensor:
    check((weights >= 0) & t.is_finite(weights), "needs weights that are finite and not negative")
    check(t.reduce_any(weights > 0, -1), "needs a positive weight in each row")
    draws.element, weights = f64, weights.to(f64)
    if not replacement:  # The first to arrive, of processes with these rates.
        return t.top_k(weights / t.maximum(draws.exponential(weights.shape), 1e-300), count)[1]
    totals = t.cumsum(weights, -1)
    return t.search_sorted(totals, draws.uniform() * totals[..., -1:], right=True)


@rule("seed")
def fresh_seed() -> Tensor:
    return t.uniform((), i64, *t.value_range(i64))
