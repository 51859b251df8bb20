"""Ops that read or write at indices that are data. No index ever reaches outside its tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Value, i32, i64
from comp_affine.index import UNBOUNDED, Expr, maximum, minimum
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import Extent
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, is_unsigned
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.bodies import Body
from comp_stablehlo.to_linalg.movement import read, read_parts
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith

_FAR = UNBOUNDED >> 4  # Beyond any extent, and safe to add to.


def _as_signed(e: Arithmetic, value: Value, element: Any, low: int, high: int) -> tuple[Value, int, int]:
    """An i32 or i64 that is clamped to the bounds, and the bounds that it then has."""
    unsigned = is_unsigned(element)
    least = 0 if unsigned else -(1 << element.width - 1)
    most = least + (1 << element.width) - 1
    value = e.convert(value, element, i32 if most < 1 << 31 else i64)
    if low > least:
        value = e(arith.MaxSI, value, low)
    if high < most:
        value = e(arith.MinUI if unsigned else arith.MinSI, value, high)
    return value, max(low, least), min(high, most)


class _IndexVectors:
    """The tensor of start indices of a gather or scatter, whose `batch` indices are among those of `domain`."""

    def __init__(self, t: Translation, old: Value, vector_dim: int, domain: Domain, window_dims: Sequence[int]) -> None:
        self.t, self.old, self.vector_dim, self.domain = t, old, vector_dim, domain
        self.batch_dims = [dim for dim in range(len(domain.shape)) if dim not in window_dims]

    def batch_index(self, dim: int) -> Expr:
        return self.domain.indices[self.batch_dims[dim - (dim > self.vector_dim)]]

    def component(self, position: int, low: int, high: int) -> Expr:
        t, small = self.t, Domain([self.domain.shape[dim] for dim in self.batch_dims])
        indices: list[Any] = list(small.indices)
        if self.vector_dim < self.old.type.rank:
            indices.insert(self.vector_dim, position)
        column = read(t, t[self.old], small, indices)
        column, low, high = _as_signed(TensorArithmetic(t.b, small.shape), column, self.old.type.element, low, high)
        if small.shape:
            column = build.broadcast(t.b, column, self.domain.shape, self.batch_dims)
        return self.domain.symbol(column, low, high)


def _last_start(domain: Domain, extent: Extent, size: Extent) -> Expr:
    return domain.extent(extent) - domain.extent(size)


@rules.pattern
def gather(op: hlo.Gather | hlo.DynamicGather, t: Translation) -> list[Value]:
    numbers, shape, domain = op.numbers, t.shape(op.operand), Domain(t.shape(op.result))
    sizes = t.integers(op.slice_sizes) if isinstance(op.slice_sizes, Value) else op.slice_sizes
    vectors = _IndexVectors(t, op.start_indices, numbers.index_vector_dim, domain, numbers.offset_dims)
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    offsets = iter(numbers.offset_dims)
    indices: list[Any] = [0 if dim in dropped else domain.indices[next(offsets)] for dim in range(len(shape))]
    for dim, batch_dim in zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True):
        indices[dim] = vectors.batch_index(batch_dim)
    for position, dim in enumerate(numbers.start_index_map):
        last = _last_start(domain, shape[dim], 1 if dim in dropped else sizes[dim])
        if last.high > 0:
            indices[dim] += minimum(vectors.component(position, 0, min(last.high, _FAR)), last)
    # A collapsed dimension may have a slice size of 0, and so be empty while the result is not.
    guards = [domain.extent(shape[dim]) - 1 for dim in numbers.collapsed_slice_dims if sizes[dim] != 1]
    zero = build.splat(t.b, 0, (), t[op.operand].type.element) if guards else None
    return [read(t, part, domain, indices, guards, zero) for part in t.parts(op.operand)]


def _window(t: Translation, domain: Domain, shape: Sequence[Extent], starts: Sequence[Value]) -> list[Expr]:
    """The indices of a window of the domain's shape, moved as little as it takes to fit inside `shape`."""
    indices = []
    for index, size, extent, old in zip(domain.indices, domain.shape, shape, starts, strict=True):
        last = _last_start(domain, extent, size)
        if last.high > 0:
            start = t[old]
            if old.type.element not in (i32, i64):
                start = _as_signed(TensorArithmetic(t.b, ()), start, old.type.element, -_FAR, _FAR)[0]
            index += minimum(maximum(domain.symbol(start), 0), last)
        indices.append(index)
    return indices


@rules.pattern
def dynamic_slice(op: hlo.DynamicSlice, t: Translation) -> list[Value]:
    domain = Domain(op.sizes)
    return read_parts(t, op.operand, domain, _window(t, domain, t.shape(op.operand), op.start_indices))


@rules.pattern
def dynamic_update_slice(op: hlo.DynamicUpdateSlice, t: Translation) -> Sequence[Value]:
    domain, shape = Domain(t.shape(op.update)), t.shape(op.operand)
    if 0 in domain.shape or domain.shape == shape:
        return t.parts(op.update if domain.shape == shape else op.operand)
    indices = _window(t, domain, shape, op.start_indices)
    return build.scatter(t.b, t.parts(op.operand), t.parts(op.update), domain, indices, unique=True)


@rules.pattern
def scatter(op: hlo.Scatter, t: Translation) -> list[Value]:
    numbers, shape, domain = op.numbers, t.shape(op.inputs[0]), Domain(t.shape(op.updates[0]))
    targets, updates = (
        [
            part
            for value, result in zip(values, op.results, strict=True)
            for part in t.converted(value, result.type.element)
        ]
        for values in (op.inputs, op.updates)
    )
    if 0 in domain.shape or 0 in shape:
        return targets
    vectors = _IndexVectors(t, op.scatter_indices, numbers.index_vector_dim, domain, numbers.update_window_dims)
    dropped = (*numbers.inserted_window_dims, *numbers.input_batching_dims)
    window = iter(numbers.update_window_dims)
    indices: list[Any] = [0 if dim in dropped else domain.indices[next(window)] for dim in range(len(shape))]
    for dim, batch_dim in zip(numbers.input_batching_dims, numbers.scatter_indices_batching_dims, strict=True):
        indices[dim] = vectors.batch_index(batch_dim)
    for position, dim in enumerate(numbers.scatter_dims_to_operand_dims):
        indices[dim] += vectors.component(position, -_FAR, _FAR)
    bounded = {*numbers.scatter_dims_to_operand_dims, *numbers.inserted_window_dims}
    guards = [g for dim in sorted(bounded) for g in (indices[dim], domain.extent(shape[dim]) - 1 - indices[dim])]
    distinct = {vectors.batch_index(dim) for dim in numbers.scatter_indices_batching_dims}
    unique = op.unique_indices or all(domain.shape[d] == 1 or domain.indices[d] in distinct for d in vectors.batch_dims)
    if list(op.body.entry.terminator.operands) == op.body.entry.args[len(op.inputs) :]:
        return build.scatter(t.b, targets, updates, domain, indices, guards, unique=unique)
    return Body.of(t, op.body).scatter(targets, updates, domain, indices, guards, unique)
