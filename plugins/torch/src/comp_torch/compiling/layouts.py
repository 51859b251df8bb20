"""How a tensor with PyTorch's strides crosses into a program, whose arrays are row-major, without being copied.

A layout has the `examples` of its arguments. `read` and `write` are its side in the program, and `arrays` and
`result` its side in a call.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from comp.ir import DTYPES, Value
from comp_torch.fx import nodes
from comp_torch.fx.writer import Like, Writer, permuted_like, type_of
from comp_torch.tensors import Array, borrow, to_array, to_tensor


class Dense:
    """A tensor without gaps is an array of its dimensions in the order that they have in memory.

    One that arrives with other strides than its example had is still read rightly, at the price of a copy.
    """

    def __init__(self, like: torch.Tensor, order: Sequence[int]) -> None:
        self.like, self.order, self.inverse = Like(like.shape, like.dtype), order, np.argsort(order).tolist()
        self.is_plain = list(order) == sorted(order)
        self.examples = [permuted_like(like, order)]

    def read(self, writer: Writer, values: Sequence[Value]) -> Value:
        return writer.permuted(values[0], self.examples[0], self.inverse)

    def write(self, writer: Writer, value: Value) -> Value:
        return writer.permuted(value, self.like, self.order)

    def arrays(self, x: torch.Tensor) -> list[Array]:
        if self.is_plain and x.is_contiguous():
            return [borrow(x, x.shape)]
        return [borrow(x, x.shape, x.stride()).transpose(self.order)]

    def result(self, array: Array) -> Any:
        return to_tensor(array if self.is_plain else array.transpose(self.inverse))


class Strided(Dense):
    """Any other is the stretch of memory that it spans, and its strides."""

    def __init__(self, like: torch.Tensor, order: Sequence[int]) -> None:
        super().__init__(like, order)
        self.has_runs = nodes.typical(like.stride())[order[-1]] == 1
        self.examples = [Like([None], like.dtype), Like([like.ndim], torch.int64)]

    def read(self, writer: Writer, values: Sequence[Value]) -> Value:
        (span, listed), ordered = values, permuted_like(self.like, self.order)
        strides: list[Any] = [writer.item(writer.call("select", [listed, 0, d], 0)) for d in self.order]
        strides[-1] = 1 if self.has_runs else strides[-1]
        return writer.permuted(
            writer.call("as_strided", [span, ordered.shape, strides], ordered), ordered, self.inverse
        )

    def arrays(self, x: torch.Tensor) -> list[Array]:
        shape, strides, last = x.shape, x.stride(), self.order[-1]
        if self.has_runs and strides[last] != 1 and shape[last] > 1:
            dense = np.ascontiguousarray(borrow(x, shape, strides).transpose(self.order))
            return [dense.reshape(-1), np.array(dense.strides)[self.inverse] // dense.itemsize]
        length = x.numel() and 1 + sum([(n - 1) * stride for n, stride in zip(shape, strides, strict=True)])
        return [borrow(x, [length]), np.array(strides, np.int64)]


class Resolved(Dense):
    """PyTorch's lazy conjugate or negative is computed first. Examples do not always show the conjugate."""

    def arrays(self, x: torch.Tensor) -> list[Array]:
        return [to_array(x).transpose(self.order)]


class Number:
    def __init__(self, like: Any) -> None:
        self.examples, self.dtype = [like], DTYPES[type_of(like).element]

    def read(self, writer: Writer, values: Sequence[Value]) -> Value:
        return values[0]

    def write(self, writer: Writer, value: Value) -> Value:
        return value

    def arrays(self, x: Any) -> list[Array]:
        return [np.array(x, self.dtype)]

    def result(self, array: Array) -> Any:
        return array.item()


Layout = Dense | Number


def layout_of(like: Any) -> Layout:
    if not isinstance(like, torch.Tensor):
        return Number(like)
    order, is_dense = nodes.memory_order(like)
    return (Resolved if like.is_complex() or like.is_neg() else Dense if is_dense else Strided)(like, order)
