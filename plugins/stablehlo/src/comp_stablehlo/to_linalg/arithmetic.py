"""Builds elementwise arith ops on tensors of one shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, Value
from comp_linalg import build
from comp_shape.extents import Extent
from comp_stablehlo.scalars.arithmetic import Arithmetic


class TensorArithmetic(Arithmetic):
    """A Python number stands for a splat of that shape."""

    __slots__ = ("shape",)

    def __init__(self, b: Builder, shape: Sequence[Extent]) -> None:
        self.b, self.shape = b, shape

    def constant(self, number: Any, element: Any) -> Value:
        return build.splat(self.b, number, self.shape, element)
