"""Convolutions, as contractions over windows.

A transposed convolution (`lhs_dilation` s, stride 1) would multiply mostly by the zeros between its elements. Instead,
outputs that lie s apart, which meet the same taps of the kernel, form a phase. The phases with equally many taps are
the channels of one plain convolution, and views interleave the results.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.ir import Value
from comp_affine.index import Expr
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import Extent
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.to_linalg.contraction import contract
from comp_stablehlo.to_linalg.movement import padded_extent, read, signed
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


class _Axis(NamedTuple):
    """One spatial dimension of a contraction. With `phases`, output o is at divmod(o + shift, period)."""

    outputs: Extent
    taps: Extent
    padded: Extent
    low: Extent
    spread: int = 1
    phases: range | None = None
    period: int = 1
    shift: int = 0


def _axes(op: Any, t: Translation, i: int, low: Extent, high: Extent) -> list[_Axis]:
    numbers, period = op.numbers, op.lhs_dilation[i]
    outputs = t.shape(op.result)[numbers.output_spatial_dimensions[i]]
    taps = t.shape(op.rhs)[numbers.kernel_spatial_dimensions[i]]
    is_transposed = period > 1 and op.window_strides[i] == op.rhs_dilation[i] == 1
    if not (is_transposed and isinstance(taps, int) and isinstance(low, int)):
        extent = t.shape(op.lhs)[numbers.input_spatial_dimensions[i]]
        return [_Axis(outputs, taps, padded_extent(t, extent, low, high, period), low, period)]
    first, shift = divmod(taps - 1 - low, period)
    count, (fewest, longer) = _divided(t, padded_extent(t, outputs, shift, period - 1, 1), period), divmod(taps, period)
    groups = ((range(longer), fewest + 1), (range(longer, period), fewest))
    return [
        _Axis(count, n, padded_extent(t, count, n - 1, 0, 1), n - 1 - first, 1, phases, period, shift)
        for phases, n in groups
        if phases and n
    ]


def _divided(t: Translation, extent: Extent, by: int) -> Extent:
    return extent // by if isinstance(extent, int) else t.b.emit(arith.DivSI, extent, arith.constant(t.b, by))


def _convolve(op: Any, t: Translation, axes: Sequence[_Axis]) -> list[Value]:
    """The result has a dimension for the phases of each axis that has some, just before its features."""
    numbers, image, kernel, shape = op.numbers, t.shape(op.lhs), t.shape(op.rhs), t.shape(op.result)
    for axis, dim in zip(axes, numbers.output_spatial_dimensions, strict=True):
        shape[dim] = axis.outputs
    at, counts = numbers.output_feature_dimension, [len(axis.phases) for axis in axes if axis.phases]
    channels, rank = kernel[numbers.kernel_input_feature_dimension], len(shape) + len(counts)
    domain = Domain([*shape[:at], *counts, *shape[at:], *(axis.taps for axis in axes), channels])
    output, phases = domain.indices[:at] + domain.indices[at + len(counts) : rank], iter(domain.indices[at:])
    *taps, channel = domain.indices[rank:]
    batch, feature = output[numbers.output_batch_dimension], output[at]
    groups = op.feature_group_count * op.batch_group_count
    group = feature // (domain.extent(shape[at]) // groups) if groups > 1 else 0
    if op.batch_group_count > 1:
        batch += domain.extent(shape[numbers.output_batch_dimension]) * group
    first_channel = domain.extent(channels) * group if op.feature_group_count > 1 else 0
    left = {numbers.input_batch_dimension: batch, numbers.input_feature_dimension: channel + first_channel}
    right = {numbers.kernel_output_feature_dimension: feature, numbers.kernel_input_feature_dimension: channel}
    lows: list[Extent] = [0] * len(image)
    spreads = [1] * len(image)
    for i, (axis, tap) in enumerate(zip(axes, taps, strict=True)):
        dim, kernel_dim = numbers.input_spatial_dimensions[i], numbers.kernel_spatial_dimensions[i]
        image[dim], lows[dim], spreads[dim] = axis.padded, axis.low, axis.spread
        left[dim] = output[numbers.output_spatial_dimensions[i]] * op.window_strides[i] + tap * op.rhs_dilation[i]
        last = domain.extent(kernel[kernel_dim]) - 1
        if axis.phases:
            tap = last - (next(phases) + axis.phases.start) - (signed(domain, axis.taps) - 1 - tap) * axis.period
        right[kernel_dim] = last - tap if op.window_reversal[i] else tap
    lhs, rhs = ([indices[dim] for dim in sorted(indices)] for indices in (left, right))
    return contract(op, t, domain, rank, lhs, rhs, (image, lows, spreads))


def _interleave(op: Any, t: Translation, axes: Sequence[_Axis], part: Value, others: Value) -> Value:
    domain = Domain(t.shape(op.result))
    indices, phases = list(domain.indices), []
    guards: list[Expr] = []
    for axis, dim in zip(axes, op.numbers.output_spatial_dimensions, strict=True):
        if axis.phases:
            position = indices[dim] + axis.shift
            indices[dim], phase = position // axis.period, position % axis.period - axis.phases.start
            phases.append(phase)
            guards += [phase, len(axis.phases) - 1 - phase]
    at = op.numbers.output_feature_dimension
    return read(t, part, domain, [*indices[:at], *phases, *indices[at:]], guards, others)


@rules.pattern
def convolution(op: hlo.Convolution | hlo.DynamicConv, t: Translation) -> list[Value]:
    edges = t.integers(op.padding) if isinstance(op.padding, Value) else [edge for pair in op.padding for edge in pair]
    choices = [_axes(op, t, i, edges[2 * i], edges[2 * i + 1]) for i in range(len(edges) // 2)]
    if all(axes and axes[0].phases is None for axes in choices):
        return _convolve(op, t, [axes[0] for axes in choices])
    result = [build.splat(t.b, 0, t.shape(op.result), type.element) for type in t.types(op.results)]
    for axes in itertools.product(*choices):
        pairs = zip(_convolve(op, t, axes), result, strict=True)
        result = [_interleave(op, t, axes, part, others) for part, others in pairs]
    return result
