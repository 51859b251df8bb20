"""Convolution, and its transpose. `element` is the type of the sums, if it is wider than the operands'."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor
from comp_stablehlo.tensors.nn.windows import Window

_FEW_OUTPUTS = 4
"""With fewer in a group no register tile packs the kernel, so it is stored with the channels last, for vectors."""


def convolve(x: Tensor, kernel: Tensor, window: Window, groups: int = 1, element: Any = None) -> Tensor:
    """`kernel` is [outputs, inputs / groups, *taps]."""
    _check(x, kernel, window, groups)
    places = window.counts(x.shape[2:])
    if not t.is_static(window.low + window.high):
        x, window = window.pad(x), window.unpadded
    return _emit(x, kernel, window, groups, places, element)


def convolve_transposed(x: Tensor, kernel: Tensor, window: Window, groups: int = 1, element: Any = None) -> Tensor:
    """`kernel` is [inputs, outputs / groups, *taps]. Padding is cut from the result; less than none adds to it."""
    _check(x, kernel, window, groups)
    if not t.is_static(window.low + window.high):
        cut = replace(window, low=tuple(-n for n in window.low), high=tuple(-n for n in window.high))
        return cut.pad(convolve_transposed(x, kernel, window.unpadded, groups, element))
    inputs, outputs, *taps = kernel.shape
    by_group = kernel.reshape([groups, inputs // groups, outputs, *taps]).move_axis(1, 2)
    mirrored = by_group.reshape([groups * outputs, inputs // groups, *taps]).flip(*range(2, x.rank))
    low, high = (tuple(span - 1 - n for span, n in zip(window.spans, side)) for side in (window.low, window.high))
    dense = replace(window, strides=(1,) * window.rank, low=low, high=high)
    spread = [t.larger((n - 1) * stride + 1, 0) for n, stride in zip(x.shape[2:], window.strides, strict=True)]
    return _emit(x, mirrored, dense, groups, dense.counts(spread), element, window.strides)


def _check(x: Tensor, kernel: Tensor, window: Window, groups: int) -> None:
    if not x.rank == kernel.rank == window.rank + 2 or kernel.shape[2:] != window.sizes or groups < 1:
        shapes = f"{list(x.shape)} with {list(kernel.shape)}"
        raise t.refuse(f"cannot convolve {shapes}, in {groups} groups and windows of {list(window.sizes)}")


def _emit(
    x: Tensor, kernel: Tensor, window: Window, groups: int, places: Sequence[Extent], element: Any, spread: Any = None
) -> Tensor:
    t.require_equal(x.shape[1], kernel.shape[1] * groups, "a convolution has {0} input channels, but a kernel for {1}")
    spatial, outputs = tuple(range(2, x.rank)), kernel.shape[0]
    inputs_at, outputs_at, taps_at = 1, 0, spatial
    if outputs in range(groups * _FEW_OUTPUTS):
        turned = kernel.transpose([*spatial, 1, 0])
        kernel = t.emit(hlo.OptimizationBarrier, [turned], shape=turned.shape)
        inputs_at, outputs_at, taps_at = window.rank, window.rank + 1, tuple(range(window.rank))
    return t.emit(
        hlo.Convolution,
        x,
        kernel,
        shape=[x.shape[0], outputs, *places],
        element=element,
        numbers=hlo.ConvNumbers(0, 1, spatial, inputs_at, outputs_at, taps_at, 0, 1, spatial),
        feature_group_count=groups,
        batch_group_count=1,
        given_strides=window.strides,
        given_lhs_dilation=spread,
        given_rhs_dilation=window.dilations,
        given_padding=tuple(zip(window.low, window.high, strict=True)),
    )
