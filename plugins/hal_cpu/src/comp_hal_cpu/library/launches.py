"""A kernel takes a struct of words: a number or a tensor's address for each argument, and then for each result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.ir import Builder, Op, TensorType, Type, Value
from comp_hal.ops import Dispatch
from comp_hal.storage import static_bytes
from comp_shape.extents import Extent, as_value, static_shape

NULL = 0
"""The argument for a tensor that is left out."""


class Output(NamedTuple):
    shape: Sequence[Extent]
    element: Type


def dispatch(
    b: Builder,
    kernel: str,
    tasks: Extent,
    scratch: Extent,
    arguments: Sequence[Extent],
    outputs: Sequence[Output],
    **attrs: Any,
) -> Sequence[Value]:
    words = [as_value(b, argument) for argument in arguments]
    types = [TensorType(static_shape(shape), element) for shape, element in outputs]
    extents = [extent for shape, _ in outputs for extent in shape if isinstance(extent, Value)]
    tensors = [*(word.type for word in words if isinstance(word.type, TensorType)), *types]
    traffic = sum(static_bytes(type) for type in tensors if type.is_static)
    head = as_value(b, tasks), as_value(b, scratch)
    return b.create(Dispatch, *head, words, extents, types=types, kernel=kernel, bytes=traffic, **attrs).results


def replace_results(op: Op, results: Sequence[Value], values: Sequence[Value]) -> None:
    for result, value in zip(results, values, strict=True):
        result.replace_uses(value)
    op.erase()
