"""Random numbers. Each call of the program draws anew, from the seed of the process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.extents import Extent
from comp_stablehlo.tensors.tensor import Operand, Tensor, emit, scalar, shape_operand


def _draw(distribution: str, shape: Sequence[Extent], element: Any, a: Operand, b: Operand) -> Tensor:
    operands = scalar(a, element), scalar(b, element), shape_operand(shape)
    return emit(hlo.Rng, *operands, shape=shape, distribution=distribution)


def uniform(shape: Sequence[Extent], element: Any, low: Operand = 0, high: Operand = 1) -> Tensor:
    """`high` itself is never drawn."""
    return _draw("UNIFORM", shape, element, low, high)


def normal(shape: Sequence[Extent], element: Any, mean: Operand = 0, deviation: Operand = 1) -> Tensor:
    return _draw("NORMAL", shape, element, mean, deviation)
