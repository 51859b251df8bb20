"""Reductions and running reductions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from comp.ir import TensorType, i64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.windows import DynamicReduceWindow
from comp_stablehlo.tensors.arranging import iota, vector
from comp_stablehlo.tensors.control import Body, scalar_region
from comp_stablehlo.tensors.extents import Extent, declared, is_static, larger, product
from comp_stablehlo.tensors.functions import is_nan, maximum, minimum, value_range, where
from comp_stablehlo.tensors.scope import builder
from comp_stablehlo.tensors.tensor import Operand, Tensor, scalar

Axes: TypeAlias = "int | Iterable[int] | None"


def folding(
    op: Any, xs: Sequence[Tensor], initial: Sequence[Operand], combine: Body, shape: Any, *more: Any, **attrs: Any
) -> list[Tensor]:
    starts = [scalar(start, x.element).value for start, x in zip(initial, xs, strict=True)]
    body = scalar_region(combine, [x.element for x in xs] * 2)
    types = [TensorType(declared(shape), x.element) for x in xs]
    made = builder().create(op, [x.value for x in xs], starts, *more, types=types, regions=[body], **attrs)
    return [Tensor(result, shape) for result in made.results]


def reduce(
    xs: Sequence[Tensor], initial: Sequence[Operand], combine: Body, axes: Axes = None, keepdims: bool = False
) -> list[Tensor]:
    """`combine` takes a scalar for each of `xs`, then another for each."""
    dims, shape = xs[0].axes(axes), xs[0].shape
    if not dims:
        return list(xs)
    results = folding(hlo.Reduce, xs, initial, combine, [n for d, n in enumerate(shape) if d not in dims], dims=dims)
    return [result.unsqueeze(*dims) for result in results] if keepdims else results


def _reduction(combine: Body, initial: Callable[[Any], Any]) -> Callable[..., Tensor]:
    def apply(x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return reduce([x], [initial(x.element)], combine, axes, keepdims)[0]

    return apply


reduce_sum = _reduction(operator.add, lambda element: 0)
reduce_prod = _reduction(operator.mul, lambda element: 1)
reduce_max = _reduction(maximum, lambda element: value_range(element)[0])
reduce_min = _reduction(minimum, lambda element: value_range(element)[1])
reduce_any = _reduction(operator.or_, lambda element: False)
reduce_all = _reduction(operator.and_, lambda element: True)


def count_of(x: Tensor, axes: Axes = None) -> Extent:
    """How many elements a reduction joins in each of its results."""
    return product(x.shape[d] for d in x.axes(axes))


def mean(x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
    dims = x.axes(axes)
    return reduce_sum(x, dims, keepdims) / count_of(x, dims)


def better_of(largest: bool, last: bool) -> Body:
    """Of two pairs of a value and its position. NaN beats every number."""

    def combine(x: Tensor, i: Tensor, y: Tensor, j: Tensor) -> list[Tensor]:
        wins, ties = x > y if largest else x < y, x.equals(y)
        if x.is_a(hlo.FLOAT):
            wins, ties = wins | (is_nan(x) & ~is_nan(y)), ties | (is_nan(x) & is_nan(y))
        chosen = wins | (ties & (i > j if last else i < j))
        return [where(chosen, x, y), where(chosen, i, j)]

    return combine


def arg_extreme(x: Tensor, axis: int, largest: bool, keepdims: bool = False, last: bool = False) -> list[Tensor]:
    """The largest or smallest elements along an axis, and the first or `last` position of each."""
    initial = [value_range(x.element)[not largest], value_range(i64)[not last]]
    return reduce([x, iota(x.shape, x.axis(axis))], initial, better_of(largest, last), axis, keepdims)


def argmax(x: Tensor, axis: int, keepdims: bool = False, last: bool = False) -> Tensor:
    return arg_extreme(x, axis, True, keepdims, last)[1]


def argmin(x: Tensor, axis: int, keepdims: bool = False, last: bool = False) -> Tensor:
    return arg_extreme(x, axis, False, keepdims, last)[1]


def cumulative(
    xs: Sequence[Tensor], initial: Sequence[Operand], combine: Body, axis: int, reverse: bool = False
) -> list[Tensor]:
    """Each element reduced with all before it along an axis, or with all after it."""
    shape, axis = xs[0].shape, xs[0].axis(axis)
    if shape[axis] == 0:
        return list(xs)
    window = tuple([larger(n, 1) if d == axis else 1 for d, n in enumerate(shape)])
    padding = tuple([(0, n - 1) if reverse else (n - 1, 0) for n in window])
    if is_static(window):
        return folding(hlo.ReduceWindow, xs, initial, combine, shape, window_dimensions=window, given_padding=padding)
    ones, sides = vector([1] * len(shape)).value, vector([n for pair in padding for n in pair]).reshape([-1, 2]).value
    return folding(DynamicReduceWindow, xs, initial, combine, shape, vector(window).value, ones, ones, ones, sides)


def cumsum(x: Tensor, axis: int, reverse: bool = False) -> Tensor:
    return cumulative([x], [0], operator.add, axis, reverse)[0]


def cumprod(x: Tensor, axis: int, reverse: bool = False) -> Tensor:
    return cumulative([x], [1], operator.mul, axis, reverse)[0]


def running_extreme(x: Tensor, axis: int, largest: bool) -> list[Tensor]:
    """The largest or smallest element so far along an axis, and its last position."""
    initial = [value_range(x.element)[not largest], -1]
    return cumulative([x, iota(x.shape, x.axis(axis))], initial, better_of(largest, last=True), axis)
