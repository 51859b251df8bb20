"""For each op, the sizes of its results, and what it requires of the sizes of its operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import DYNAMIC, DenseAttr, Op, TensorType
from comp_shape.polynomial import Size, exact_quotient, product
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.windows import DynamicReduceWindow
from comp_stablehlo.shapes.facts import Facts, Shape
from comp_std import tensor

Rule = Callable[[Any, Facts], Sequence[Shape | None]]
"""Gives a shape for each result, or None for one that is known only once the op has run."""

_RULES: dict[type, Rule] = {}


def rule_for(cls: type[Op]) -> Rule | None:
    return _RULES.get(cls) or (_elementwise if "elementwise" in cls.traits else None)


def _rule(*classes: type) -> Callable[[Rule], Rule]:
    def add(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(classes, rule))
        return rule

    return add


def _without(shape: Sequence[Size], dims: Sequence[int]) -> Shape:
    return [size for dim, size in enumerate(shape) if dim not in dims]


def _largest(type: TensorType) -> Shape:
    return [max(pair) for pair in zip(type.shape, hlo.bounds_of(type), strict=True)]


def _elementwise(op: Op, a: Facts) -> list[Shape]:
    return [a.common([operand for operand in op.operands if getattr(operand.type, "rank", 0)])] * len(op.results)


@_rule(hlo.Reverse, hlo.OptimizationBarrier, tensor.Cast, hlo.AllReduce, hlo.CollectivePermute)
def _unchanged(op: Op, a: Facts) -> list[Shape]:
    return [a.shape(operand) for operand in op.operands]


@_rule(hlo.Sort)
def _sort(op: hlo.Sort, a: Facts) -> list[Shape]:
    return [a.common(op.operands)] * len(op.results)


@_rule(hlo.BitcastConvert)
def _bitcast(op: hlo.BitcastConvert, a: Facts) -> list[Shape]:
    shape, source, target = a.shape(op.operand), op.operand.type.element.width, op.result.type.element.width
    if source < target:
        a.equal(shape[-1], target // source, "needs a last extent of {1}, got {0}")
        return [shape[:-1]]
    return [shape + [source // target] * (source > target)]


@_rule(hlo.Transpose)
def _transpose(op: hlo.Transpose, a: Facts) -> list[Shape]:
    shape = a.shape(op.operand)
    return [[shape[dim] for dim in op.dims]]


@_rule(hlo.Iota)
def _bounded_iota(op: hlo.Iota, a: Facts) -> list[Shape]:
    return [_largest(op.result.type)]


@_rule(hlo.DynamicIota, hlo.Rng)
def _given_shape(op: Op, a: Facts) -> list[Shape]:
    return [a.new_shape(a.sizes(op.operands[-1]))]


@_rule(tensor.Empty, tensor.Reshape)
def _given_extents(op: tensor.Empty | tensor.Reshape, a: Facts) -> list[Shape]:
    given = iter(op.extents)
    return [a.new_shape([a.sizes(next(given))[0] if n == DYNAMIC else n for n in op.result.type.shape])]


@_rule(hlo.BroadcastInDim, hlo.DynamicBroadcastInDim)
def _broadcast(op: Any, a: Facts) -> list[Shape]:
    source, s = a.shape(op.operand), a.solver
    if isinstance(op, hlo.DynamicBroadcastInDim):
        shape = a.new_shape(a.sizes(op.output_shape))
    else:
        placed = dict(zip(op.dims, source, strict=True))
        largest = _largest(op.result.type)
        shape = [placed.get(d, largest[d]) if n == DYNAMIC else n for d, n in enumerate(op.result.type.shape)]
    for position, (size, dim) in enumerate(zip(source, op.dims, strict=True)):
        fits = s.equal if position in op.attrs.get("known_nonexpanding_dimensions", ()) else s.stretches
        a.require(fits(size, shape[dim]), "cannot broadcast an extent of {0} to {1}", size, shape[dim])
    return [shape]


@_rule(hlo.Reshape, hlo.DynamicReshape)
def _reshape(op: Any, a: Facts) -> list[Shape]:
    count = product(a.shape(op.operand))
    if isinstance(op, hlo.DynamicReshape):
        shape = a.new_shape(a.sizes(op.output_shape))
    else:
        rest = product([n for n in op.result.type.shape if n != DYNAMIC])
        shape = [a.solver.divide(count, rest or 1) if n == DYNAMIC else n for n in op.result.type.shape]
    a.equal(count, product(shape), "cannot fit {0} elements in a shape that has {1}")
    return [shape]


@_rule(hlo.Slice)
def _slice(op: hlo.Slice, a: Facts) -> Any:
    a.within(op.limit_indices, a.shape(op.operand))
    return [list(op.infer()[0].shape)]  # type: ignore[attr-defined]


@_rule(hlo.RealDynamicSlice)
def _real_dynamic_slice(op: hlo.RealDynamicSlice, a: Facts) -> list[Shape]:
    """A window with no gaps is moved inside the operand, as that of dynamic_slice is."""
    shape, s, source = [], a.solver, a.shape(op.operand)
    for extent, start, limit, stride in zip(source, *map(a.sizes, op.operands[1:]), strict=True):
        a.require(s.at_least(stride, 1), "needs a positive stride, got {0}", stride)
        inside = (
            s.at_least(extent, limit - start)
            if stride == 1
            else s.both(s.at_least(start, 0), s.at_least(extent, limit))
        )
        message = "cannot take the range {0}:{1} of an extent of {2}"
        a.require(s.both(s.at_least(limit, start), inside), message, start, limit, extent)
        shape.append(s.divide(limit - start + stride - 1, stride))
    return [shape]


@_rule(hlo.DynamicSlice)
def _dynamic_slice(op: hlo.DynamicSlice, a: Facts) -> list[Shape]:
    a.within(op.sizes, a.shape(op.operand))
    return [list(op.sizes)]


@_rule(hlo.DynamicUpdateSlice)
def _dynamic_update_slice(op: hlo.DynamicUpdateSlice, a: Facts) -> list[Shape]:
    a.within(a.shape(op.update), a.shape(op.operand))
    return [a.shape(op.operand)]


def _padded(a: Facts, extent: Size, low: Size, high: Size, gap: Size) -> Size:
    return low + extent + high + (a.solver.maximum(extent - 1, 0) * gap if gap != 0 else 0)


@_rule(hlo.Pad, hlo.DynamicPad)
def _pad(op: Any, a: Facts) -> list[Shape]:
    amounts = (op.low, op.high, op.interior) if isinstance(op, hlo.Pad) else tuple(map(a.sizes, op.operands[2:]))
    for gap in amounts[2]:
        a.require(a.solver.at_least(gap, 0), "cannot have the negative interior padding {0}", gap)
    return [a.new_shape([_padded(a, *sizes) for sizes in zip(a.shape(op.operand), *amounts, strict=True)])]


@_rule(hlo.Concatenate)
def _concatenate(op: hlo.Concatenate, a: Facts) -> list[Shape]:
    shapes = [a.shape(operand) for operand in op.operands]
    shape = _without(shapes[0], [op.dim])
    for other in shapes[1:]:
        shape = a.same(shape, _without(other, [op.dim]))
    shape.insert(op.dim, sum(other[op.dim] for other in shapes))
    return [shape]


@_rule(hlo.Reduce)
def _reduce(op: hlo.Reduce, a: Facts) -> list[Shape]:
    return [_without(a.common(op.inputs), op.dims)] * len(op.results)


def _window_counts(a: Facts, shape: Sequence[Size], *geometry: Sequence[Any]) -> Shape:
    """The geometry is the window, strides, base dilations, window dilations and pairs of padding."""
    counts, s = [], a.solver
    for extent, size, stride, base, spread, (low, high) in zip(shape, *geometry, strict=True):
        for factor in (size, stride, base, spread):
            a.require(s.at_least(factor, 1), "needs positive windows, strides and dilations, got {0}", factor)
        room = _padded(a, extent, low, high, base - 1) - ((size - 1) * spread + 1)
        counts.append(s.divide(s.maximum(room + stride, 0), stride))
    return a.new_shape(counts)


def window_geometry(op: DynamicReduceWindow, a: Facts) -> list[list[Any]]:
    *steps, padding = map(a.sizes, op.operands[-5:])
    return [*steps, list(zip(padding[::2], padding[1::2], strict=True))]


@_rule(hlo.ReduceWindow, DynamicReduceWindow)
def _reduce_window(op: Any, a: Facts) -> list[Shape]:
    fixed = op.window_dimensions, op.window_strides, op.base_dilations, op.window_dilations, op.padding
    geometry = fixed if isinstance(op, hlo.ReduceWindow) else window_geometry(op, a)
    return [_window_counts(a, a.common(op.inputs), *geometry)] * len(op.results)


@_rule(hlo.SelectAndScatter)
def _select_and_scatter(op: hlo.SelectAndScatter, a: Facts) -> list[Shape]:
    shape, ones = a.shape(op.operand), (1,) * op.window_rank
    counts = _window_counts(a, shape, op.window_dimensions, op.window_strides, ones, ones, op.padding)
    a.same(counts, a.shape(op.source))
    return [shape]


def _index_batch(
    a: Facts, operand: Shape, indices: Shape, batching: Any, shared: Any, index_map: Any, dim: int
) -> Shape:
    a.same([operand[d] for d in batching], [indices[d] for d in shared])
    a.same(indices[dim : dim + 1] or [1], [len(index_map)])
    return _without(indices, [dim])


@_rule(hlo.Gather, hlo.DynamicGather)
def _gather(op: Any, a: Facts) -> list[Shape]:
    source, n = a.shape(op.operand), op.numbers
    sizes = list(op.slice_sizes) if isinstance(op, hlo.Gather) else a.new_shape(a.sizes(op.slice_sizes))
    dropped = n.collapsed_slice_dims + n.operand_batching_dims
    a.within([sizes[d] for d in dropped], [1] * len(dropped))
    a.within(_without(sizes, n.operand_batching_dims), _without(source, n.operand_batching_dims))
    pairing = n.operand_batching_dims, n.start_indices_batching_dims, n.start_index_map, n.index_vector_dim
    batch, window = iter(_index_batch(a, source, a.shape(op.start_indices), *pairing)), iter(_without(sizes, dropped))
    return [[next(window if d in n.offset_dims else batch) for d in range(op.result.type.rank)]]


@_rule(hlo.Scatter)
def _scatter(op: hlo.Scatter, a: Facts) -> list[Shape]:
    shape, updates, n = a.common(op.inputs), a.common(op.updates), op.numbers
    pairing = n.input_batching_dims, n.scatter_indices_batching_dims, n.scatter_dims_to_operand_dims, n.index_vector_dim
    a.same(_index_batch(a, shape, a.shape(op.scatter_indices), *pairing), _without(updates, n.update_window_dims))
    a.within(
        [updates[d] for d in n.update_window_dims], _without(shape, n.inserted_window_dims + n.input_batching_dims)
    )
    return [shape] * len(op.results)


@_rule(hlo.DotGeneral)
def _dot(op: hlo.DotGeneral, a: Facts) -> list[Shape]:
    lhs, rhs, n = a.shape(op.lhs), a.shape(op.rhs), op.numbers
    left = n.lhs_batching_dimensions + n.lhs_contracting_dimensions
    right = n.rhs_batching_dimensions + n.rhs_contracting_dimensions
    paired = a.same([lhs[d] for d in left], [rhs[d] for d in right])
    return [paired[: len(n.lhs_batching_dimensions)] + _without(lhs, left) + _without(rhs, right)]


def _share(a: Facts, size: Size, groups: int) -> Size:
    if (exact := exact_quotient(size, groups)) is not None:
        return exact
    a.require(a.solver.equal(a.solver.remainder(size, groups), 0), f"cannot split {{0}} in {groups} groups", size)
    return a.solver.divide(size, groups)


@_rule(hlo.Convolution)
def _convolution(op: hlo.Convolution, a: Facts) -> list[Shape]:
    lhs, rhs, n = a.shape(op.lhs), a.shape(op.rhs), op.numbers
    batch, features, *image = (lhs[d] for d in n.input)
    inputs, outputs, *window = (rhs[d] for d in n.kernel)
    a.equal(features, inputs * op.feature_group_count, "has {0} input features, but a kernel for {1}")
    _share(a, outputs, op.feature_group_count * op.batch_group_count)
    counts = _window_counts(a, image, window, op.window_strides, op.lhs_dilation, op.rhs_dilation, op.padding)
    placed = dict(zip(n.output, [_share(a, batch, op.batch_group_count), outputs, *counts], strict=True))
    return [[placed[d] for d in range(len(placed))]]


@_rule(hlo.Fft)
def _fft(op: hlo.Fft, a: Facts) -> list[Shape]:
    shape, full = a.shape(op.operand), list[Size](op.fft_length)
    last = op.fft_length[-1]
    half = [*full[:-1], last and last // 2 + 1]
    a.same(shape[-len(full) :], half if op.fft_type == "IRFFT" else full)
    return [shape[: -len(full)] + (half if op.fft_type == "RFFT" else full)]


@_rule(hlo.Cholesky)
def _cholesky(op: hlo.Cholesky, a: Facts) -> list[Shape]:
    shape = a.shape(op.a)
    a.equal(shape[-2], shape[-1], "needs square matrices, got {0} by {1}")
    return [shape]


@_rule(hlo.TriangularSolve)
def _triangular_solve(op: hlo.TriangularSolve, a: Facts) -> list[Shape]:
    sides = a.shape(op.b)
    a.same(a.shape(op.a), [*sides[:-2], *[sides[-2 if op.left_side else -1]] * 2])
    return [sides]


@_rule(hlo.RngBitGenerator)
def _random_bits(op: hlo.RngBitGenerator, a: Facts) -> list[Shape]:
    return [a.shape(op.initial_state), _largest(op.output.type)]


@_rule(chlo.TopK)
def _top_k(op: chlo.TopK, a: Facts) -> list[Shape]:
    *batch, last = a.shape(op.operand)
    a.within([op.k], [last])
    return [[*batch, op.k]] * 2


@_rule(hlo.CustomCall)
def _custom_call(op: hlo.CustomCall, a: Facts) -> Sequence[Shape | None]:
    """JAX passes the shape of each result as a further operand, which the called code does not get."""
    given = op.attrs.pop("indices_of_shape_operands", None)
    if isinstance(given, DenseAttr):
        positions = [int(position) for position in given.array.flat]
        if len(positions) != len(op.results) or not all(0 <= i < len(op.operands) for i in positions):
            raise op.error("needs one operand per result in indices_of_shape_operands")
        shapes = [a.new_shape(a.sizes(op.operands[i])) for i in positions]
        op.set_operands(value for i, value in enumerate(op.operands) if i not in positions)
        if op.operand_layouts:
            op.operand_layouts = tuple(layout for i, layout in enumerate(op.operand_layouts) if i not in positions)
        return shapes
    aliased = {sum(alias.output_tuple_indices): op.operands[alias.operand_index] for alias in op.output_operand_aliases}
    return [a.shape(aliased[i]) if i in aliased else None for i in range(len(op.results))]
