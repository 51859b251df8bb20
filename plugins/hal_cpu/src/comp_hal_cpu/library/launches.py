"""A kernel takes a struct of words that starts with the number of rows and the rows in a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, Op, TensorType, Value
from comp_hal.ops import Dispatch
from comp_hal.storage import element_bytes
from comp_shape.extents import Extent, as_value


def dispatch(
    b: Builder,
    kernel: str,
    tasks: Extent,
    scratch: Extent,
    arguments: Sequence[Extent],
    like: Sequence[Value],
    extents: Sequence[Value],
    flops: int = 0,
) -> Sequence[Value]:
    words = [as_value(b, argument) for argument in arguments]
    tensors: list[Any] = [value.type for value in (*words, *like) if isinstance(value.type, TensorType)]
    traffic = sum(type.size * element_bytes(type) for type in tensors if type.is_static)
    types = [value.type for value in like]
    head = as_value(b, tasks), as_value(b, scratch)
    return b.create(Dispatch, *head, words, extents, types=types, kernel=kernel, flops=flops, bytes=traffic).results


def replace_results(op: Op, results: Sequence[Value], values: Sequence[Value]) -> None:
    for result, value in zip(results, values, strict=True):
        result.replace_uses(value)
    op.erase()
