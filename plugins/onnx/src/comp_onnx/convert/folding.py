"""Computes elementwise operators and reductions of small known tensors, so that shape arithmetic emits no op."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from comp.ir import i1
from comp_onnx.convert.known import SMALL, Known
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent


class Fold(NamedTuple):
    """Either function may give None, where the result is not known or is not NumPy's."""

    numbers: Callable[..., Any]
    extents: Callable[..., Any] | None = None
    gives_truth: bool = False


def _divide(x: Any, y: Any) -> Any:
    if x.dtype.kind == "f":
        return x / y
    return (x - np.fmod(x, y)) // y if y.all() else None


def _at_least(x: Extent, y: Extent) -> bool | None:
    return True if t.never_negative(x - y) else False if t.never_negative(y - x - 1) else None


def _equal(x: Extent, y: Extent) -> bool | None:
    return True if x == y else False if _at_least(x, y + 1) or _at_least(y, x + 1) else None


def _chain(binary: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *operands: reduce(binary, operands)


FOLDS = {
    "Add": Fold(np.add, operator.add),
    "Sub": Fold(np.subtract, operator.sub),
    "Mul": Fold(np.multiply, operator.mul),
    "Div": Fold(_divide, t.divide_toward_zero),
    "Mod": Fold(lambda x, y: x % y if y.all() else None, lambda x, y: None if y == 0 else x % y),
    "Pow": Fold(lambda x, y: x**y if x.dtype.kind == "f" or (y >= 0).all() else None),
    "Neg": Fold(np.negative, operator.neg),
    "Abs": Fold(np.abs, lambda x: t.larger(x, -x)),
    "Sqrt": Fold(np.sqrt),
    "Reciprocal": Fold(np.reciprocal),
    "Floor": Fold(np.floor, lambda x: x),
    "Ceil": Fold(np.ceil, lambda x: x),
    "Round": Fold(np.rint, lambda x: x),
    "Sum": Fold(_chain(np.add), _chain(operator.add)),
    "Max": Fold(_chain(np.maximum), _chain(t.larger)),
    "Min": Fold(_chain(np.minimum), _chain(t.smaller)),
    "Where": Fold(np.where, lambda truth, x, y: x if truth else y),
    "Not": Fold(np.logical_not),
    "And": Fold(np.logical_and),
    "Or": Fold(np.logical_or),
    "Xor": Fold(np.logical_xor),
    "Equal": Fold(np.equal, _equal, True),
    "Less": Fold(np.less, lambda x, y: _at_least(y, x + 1), True),
    "Greater": Fold(np.greater, lambda x, y: _at_least(x, y + 1), True),
    "LessOrEqual": Fold(np.less_equal, lambda x, y: _at_least(y, x), True),
    "GreaterOrEqual": Fold(np.greater_equal, _at_least, True),
}


def fold(name: str, inputs: Sequence[Any]) -> Known | None:
    """The result of an operator without attributes, if it can be had now."""
    if name not in FOLDS or not all(isinstance(x, Known) and x.is_small for x in inputs):
        return None
    numbers, extents, gives_truth = FOLDS[name]
    typical = inputs[name == "Where"]
    element = i1 if gives_truth else typical.element
    if t.product(t.broadcast_shapes(*(x.shape for x in inputs))) > SMALL:  # type: ignore[operator]
        return None
    if all(x.known is not None for x in inputs):
        if any(x.array.dtype.isbuiltin != 1 for x in inputs):
            return None
        with np.errstate(all="ignore"):
            result = numbers(*(x.array for x in inputs))
        return None if result is None else Known(result, element)
    arrays = [x.extents for x in inputs]
    if extents is None or any(array is None for array in arrays) or (name == "Div" and typical.is_a(t.FLOAT)):
        return None
    result = np.asarray(np.frompyfunc(extents, len(arrays), 1)(*arrays), object)
    return None if any(item is None for item in result.flat) else Known(result, element)


def fold_reduction(name: str, x: t.Tensor, keepdims: bool) -> t.Tensor | None:
    """All of a short vector, joined by the operator `name`."""
    if not (isinstance(x, Known) and x.is_small and x.rank == 1 and x.array.size and x.is_a(t.INT)):
        return None
    total = reduce(lambda a, b: fold(name, [a, b]), [x[i] for i in range(x.array.size)])  # type: ignore
    return total.reshape([1] * keepdims)
