"""Dot products and convolutions, as the sum of a product of two views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import ComplexType, FloatType, Value
from comp_affine.index import Expr
from comp_linalg import build
from comp_linalg.build import Domain
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.to_linalg.elementwise import table_for
from comp_stablehlo.to_linalg.lanes import Lanes, computed, stored
from comp_stablehlo.to_linalg.movement import padded, padded_extent, read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


def _contract(
    op: Any, t: Translation, domain: Domain, left: Sequence[Any], right: Sequence[Any], padding: Any = None
) -> list[Value]:
    """The domain's first dimensions are the result's. `padding` is the shape, lows and steps of a padded lhs."""
    element, rank = op.result.type.element, op.result.type.rank
    is_complex, part = isinstance(element, ComplexType), stored(element)
    if 0 in domain.shape:
        return [build.splat(t.b, 0, domain.shape[:rank], part)] * (1 + is_complex)
    wide = part
    if isinstance(part, FloatType):
        floats = [stored(value.type.element) for value in (op.result, op.lhs, op.rhs)]
        wide = max((computed(each) for each in floats if isinstance(each, FloatType)), key=lambda each: each.width)
    table, zero = table_for(wide), build.splat(t.b, 0, (), wide)
    target = ComplexType(wide) if is_complex else wide if isinstance(wide, FloatType) else element
    lhs = [padded(t, x, *padding, zero) if padding else x for x in t.converted(op.lhs, target)]
    lhs = [read(t, x, domain, left) for x in lhs]
    rhs = [read(t, x, domain, right) for x in t.converted(op.rhs, target)]
    e = Lanes(t.b, domain.shape[:rank])

    def total(x: Value, y: Value) -> Value:
        product = t.b.emit(table[hlo.Multiply], x, y)
        if rank == len(domain.shape):
            return product
        return build.reduce(
            t.b, [product], [zero], len(domain.shape) - rank, build.combiner(t.b, table[hlo.Add], wide)
        )[0]

    sums = [total(lhs[0], rhs[0])]
    if is_complex:
        sums = [e(arith.SubF, sums[0], total(lhs[1], rhs[1])), e(arith.AddF, *map(total, lhs, reversed(rhs)))]
    return [e.convert(value, wide, part) for value in sums]


@rules.pattern
def dot_general(op: hlo.DotGeneral, t: Translation) -> list[Value]:
    numbers, lhs_shape, shape = op.numbers, t.shape(op.lhs), t.shape(op.result)
    domain = Domain([*shape, *(lhs_shape[dim] for dim in numbers.lhs_contracting_dimensions)])
    free = iter(domain.indices[len(numbers.lhs_batching_dimensions) :])

    def indices(rank: int, batching: Sequence[int], contracting: Sequence[int]) -> list[Expr]:
        known = dict(zip(batching, domain.indices, strict=False))
        known.update(zip(contracting, domain.indices[len(shape) :], strict=True))
        return [known[dim] if dim in known else next(free) for dim in range(rank)]

    left = indices(op.lhs.type.rank, numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions)
    right = indices(op.rhs.type.rank, numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions)
    return _contract(op, t, domain, left, right)


@rules.pattern
def convolution(op: hlo.Convolution | hlo.DynamicConv, t: Translation) -> list[Value]:
    numbers, image, kernel, shape = op.numbers, t.shape(op.lhs), t.shape(op.rhs), t.shape(op.result)
    summed = (*numbers.kernel_spatial_dimensions, numbers.kernel_input_feature_dimension)
    domain = Domain([*shape, *(kernel[dim] for dim in summed)])
    *taps, channel = domain.indices[len(shape) :]
    batch, feature = domain.indices[numbers.output_batch_dimension], domain.indices[numbers.output_feature_dimension]
    groups = op.feature_group_count * op.batch_group_count
    group = feature // (domain.extent(shape[numbers.output_feature_dimension]) // groups) if groups > 1 else 0
    if op.batch_group_count > 1:
        batch += domain.extent(shape[numbers.output_batch_dimension]) * group
    first_channel = domain.extent(domain.shape[-1]) * group if op.feature_group_count > 1 else 0
    left = {numbers.input_batch_dimension: batch, numbers.input_feature_dimension: channel + first_channel}
    right = {numbers.kernel_output_feature_dimension: feature, numbers.kernel_input_feature_dimension: channel}
    edges = t.integers(op.padding) if isinstance(op.padding, Value) else [edge for pair in op.padding for edge in pair]
    lows: list[Any] = [0] * len(image)
    steps = [1] * len(image)
    for i, tap in enumerate(taps):
        dim, kernel_dim = numbers.input_spatial_dimensions[i], numbers.kernel_spatial_dimensions[i]
        lows[dim], steps[dim] = edges[2 * i], op.lhs_dilation[i]
        image[dim] = padded_extent(t, image[dim], lows[dim], edges[2 * i + 1], steps[dim])
        left[dim] = (
            domain.indices[numbers.output_spatial_dimensions[i]] * op.window_strides[i] + tap * op.rhs_dilation[i]
        )
        right[kernel_dim] = domain.extent(kernel[kernel_dim]) - 1 - tap if op.window_reversal[i] else tap
    ordered = ([indices[dim] for dim in sorted(indices)] for indices in (left, right))
    return _contract(op, t, domain, next(ordered), next(ordered), (image, lows, steps))
