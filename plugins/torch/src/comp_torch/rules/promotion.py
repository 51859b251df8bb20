"""PyTorch's type promotion. Most operators need only the type of their result, which the op declares."""

from __future__ import annotations

from functools import reduce
from typing import Any

from comp.ir import ComplexType, FloatType, IntegerType, f32, f64, i1, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_torch.rules.table import Out

_OF_NUMBERS = {bool: i1, int: i64, t.Symbolic: i64, float: f32, complex: ComplexType(f32)}


def computed_as(element: Any) -> Any:
    return f32 if isinstance(element, FloatType) and element.width < 32 else element


def _category(element: Any) -> int:
    return 3 if isinstance(element, ComplexType) else 2 if isinstance(element, FloatType) else int(element is not i1)


def _join(x: Any, y: Any) -> Any:
    low, high = sorted((x, y), key=lambda element: (_category(element), element.width))
    if isinstance(high, ComplexType):
        return ComplexType(f64) if low is f64 else high
    if low is high or _category(low) < _category(high):
        return high
    if isinstance(high, FloatType):
        return f32 if low.width == high.width else high
    return IntegerType(min(64, max(2 * e.width if e.sign else e.width for e in (low, high))))


def common_type(operands: list[Any]) -> Any:
    """Tensors with dimensions decide. Those without, and then numbers, count only if they are of a higher category."""
    tiers = (
        [x.element for x in operands if isinstance(x, Tensor) and x.rank],
        [x.element for x in operands if isinstance(x, Tensor) and not x.rank],
        [_OF_NUMBERS[type(x)] for x in operands if not isinstance(x, Tensor)],
    )
    joined = [reduce(_join, tier) for tier in tiers if tier]
    return reduce(lambda found, weaker: _join(found, weaker) if _category(weaker) > _category(found) else found, joined)


def _converted(arguments: list[Any], element: Any) -> list[Any]:
    first, *others = arguments
    return [t.scalar(first, element), *(x.to(element) if isinstance(x, Tensor) else x for x in others)]


def promoted(arguments: list[Any], out: Out) -> list[Any]:
    """The tensors, and the first argument whatever it is, in the type that the result is computed in."""
    return _converted(arguments, computed_as(out.element))


def compared(arguments: list[Any], out: Out) -> list[Any]:
    return _converted(arguments, common_type(arguments))


def in_double(arguments: list[Any], out: Out) -> list[Any]:
    """For series that lose digits."""
    return [t.scalar(x, f64) for x in arguments]
