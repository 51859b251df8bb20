"""New tensors. Their shapes and types are those of the results."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from comp.ir import f64, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Operand, Tensor
from comp_torch.rules.table import Out, family, rule


def _filled(value: Operand, out: Out) -> Tensor:
    return t.full(out.shape, value, out.element)


_EMPTY = "empty empty_like empty_strided empty_permuted new_empty new_empty_strided prims.empty_strided"
family(
    {
        f"zeros zeros_like new_zeros zero _efficientzerotensor {_EMPTY}": lambda *_, out: _filled(0, out),
        "ones ones_like new_ones": lambda *_, out: _filled(1, out),
        "full full_like fill copy prims.fill": lambda _, value, *rest, out: _filled(value, out),
        "new_full": lambda x, size, value, *, out: _filled(value, out),
        "scalar_tensor": lambda value, *, out: _filled(value, out),
        "eye": lambda *_, out: t.iota(out.shape, 0).equals(t.iota(out.shape, 1)),
        "arange.default": lambda end, *, out: t.arange(out.shape[0]),
        "prims.iota": lambda length, *, start, step: t.arange(length) * step + start,
    }
)


@rule("arange")
def arange(start: Any, end: Any, step: Any = 1, *, out: Out) -> Tensor:
    whole = all(isinstance(number, (int, t.Symbolic)) for number in (start, step))
    element = i64 if whole else f64
    return t.arange(out.shape[0], element) * t.scalar(step, element) + t.scalar(start, element)


@rule("fft_fftfreq")
def frequencies(count: t.Extent, spacing: float = 1) -> Tensor:
    turns = t.arange(count, f64)
    return t.where(2 * turns < count, turns, turns - count) / count / spacing


def _window(shape: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`shape` takes the place in the window, from 0 to 1."""

    def make(length: t.Extent, periodic: bool = True, *parameters: float) -> Tensor:
        place = t.arange(length, f64) / (length if periodic else length - 1)
        return t.where(t.scalar(length) > 1, shape(place, *parameters), 1)

    return make


def _wave(place: Tensor, turns: int = 1) -> Tensor:
    return t.cos(2 * math.pi * turns * place)


family(
    {
        "fft_rfftfreq": lambda count, spacing=1: t.arange(count // 2 + 1, f64) / count / spacing,
        "bartlett_window": _window(lambda place: 1 - abs(2 * place - 1)),
        "blackman_window": _window(lambda place: 0.42 - 0.5 * _wave(place) + 0.08 * _wave(place, 2)),
        "hamming_window": _window(lambda place, alpha=0.54, beta=0.46: alpha - beta * _wave(place)),
    }
)


def diagonal_distance(x: Tensor) -> Tensor:
    """How far above the diagonal each element of a matrix lies."""
    return t.iota(x.shape[-2:], 1) - t.iota(x.shape[-2:], 0)


@rule("tril")
def tril(x: Tensor, diagonal: t.Extent = 0) -> Tensor:
    return t.where(diagonal_distance(x) <= diagonal, x, 0)


@rule("triu")
def triu(x: Tensor, diagonal: t.Extent = 0) -> Tensor:
    return t.where(diagonal_distance(x) >= diagonal, x, 0)
