"""A 3×3 convolution by tiles.

A tile of m×m outputs is `A (G w Gᵀ ∘ B x Bᵀ) Aᵀ` (Lavin and Gray, after Toom and Cook), so the sum over the channels
becomes (m + 2)² matrix products. The transforms are small products too.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.ir import Block, Builder, Region, f32
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Tensor, nn
from comp_std import scf, tensor

_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2)}  # by m, beside infinity; these leave the least rounding error
_LARGEST_INPUT = 2.0**60  # with less, no transform overflows


def rewrite(op: hlo.Convolution, size: int, weights: Any) -> None:
    with t.building(Builder.before(op)):
        op.replace_with([_convolved(op, size, weights).value])


def _transforms(size: int) -> list[Any]:
    """A, G and B: two polynomials are evaluated at the points, and their product is interpolated."""

    def evaluation(terms: int) -> Any:
        return np.vstack([np.vander(_POINTS[size], terms, increasing=True), np.eye(terms)[-1]])

    interpolation = np.linalg.inv(evaluation(size + 2)).T
    scales = 1 / abs(np.where(abs(interpolation) > 1e-9, interpolation, np.inf)).min(1, keepdims=True)
    exact = np.round(interpolation * scales * 2) / 2  # G takes the fractions that a float cannot hold.
    return [evaluation(size).T, evaluation(3) / scales, exact]


def _convolved(op: hlo.Convolution, size: int, known: Any) -> Tensor:
    numbers, (a, g, b) = op.numbers, _transforms(size)
    x = Tensor(op.lhs).transpose([numbers.input[0], *numbers.input[2:], numbers.input[1]])
    order = [*numbers.kernel[2:], *numbers.kernel[:2]]
    a, b, taps = t.constant(a, f32), t.constant(b, f32), known.transpose(order)
    batch, outputs, height, width = (op.result.type.shape[d] for d in numbers.output)
    counts, span = [-(-extent // size) for extent in (height, width)], size + 2

    tiles = x.unsqueeze(1)
    for axis, (count, (low, _)) in enumerate(zip(counts, op.padding, strict=True)):
        high = count * size + 2 - low - x.shape[1 + axis]
        sizes, strides, *edges = (
            [n if d == axis else rest for d in range(3)] for n, rest in ((span, 1), (size, 1), (low, 0), (high, 0))
        )
        tiles = nn.convolve(tiles, b.reshape([span, 1, *sizes]), nn.Window.of(sizes, strides, (), *edges))
        tiles = tiles.reshape([-1, 1, *tiles.shape[2:]])
    tiles = tiles.reshape([batch, span, span, *tiles.shape[2:]])
    spread = t.constant((np.kron(g, g) @ taps.reshape(9, -1)).reshape(span, span, *taps.shape[2:]), f32)
    products = t.contract(tiles, spread, [(5, 2)], [(1, 0), (2, 1)])
    y = t.contract(a, t.contract(a, products, [(1, 0)]), [(1, 1)])  # by column and row in a tile, and then by tile
    y = y.transpose([2, 3, 1, 4, 0, 5]).reshape([batch, counts[0] * size, counts[1] * size, outputs])[
        :, :height, :width
    ]

    # The transforms would spread an infinity or a NaN over its whole tile.
    is_moderate = t.reduce_max(abs(x)) < _LARGEST_INPUT
    y = t.where(is_moderate, y, _unless(is_moderate, lambda: _direct(op, x, Tensor(op.rhs).transpose(order))))
    return y.transpose(np.argsort([numbers.output[0], *numbers.output[2:], numbers.output[1]]).tolist())


def _direct(op: hlo.Convolution, x: Tensor, weights: Tensor) -> Tensor:
    window = nn.Window.of([3, 3], (), (), *zip(*op.padding, strict=True))
    return nn.convolve(x.move_axis(3, 1), weights.transpose([3, 2, 0, 1]), window).move_axis(1, 3)


def _unless(condition: Tensor, compute: Any) -> Tensor:
    """Its elements are arbitrary where the condition holds."""
    b, blocks = t.builder(), [Block(), Block()]
    with t.building(b.at(blocks[1])):
        result = compute()
        t.builder().create(scf.Yield, [result.value])
    with t.building(b.at(blocks[0])):
        t.builder().create(scf.Yield, [t.builder().emit(tensor.Empty, (), type=result.value.type)])
    holds = b.emit(tensor.Extract, condition.value, ())
    return Tensor(
        b.create(scf.If, holds, types=[result.value.type], regions=[Region([each]) for each in blocks]).results[0]
    )
