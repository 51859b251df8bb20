"""Rewrites the ops that take or give extents, once those are known: to static ops, or to read host scalars."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import Builder, Op, Value, i32
from comp_shape.extents import Extent
from comp_shape.polynomial import Size
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.prepare.windows import DynamicReduceWindow
from comp_stablehlo.shapes.analysis import Analysis
from comp_stablehlo.shapes.rules import window_geometry
from comp_std import arith, tensor

ENDLESS_WINDOW = 1 << 40
"""A cumulative window along a dynamic dimension: it is wider than any extent."""


def _are_static(*groups: Sequence[Any]) -> bool:
    return all(isinstance(size, int) for group in groups for size in group)


class Refiner:
    """Each method gives what replaces an op's results, or None to keep the op. Types are already refined.

    Replacements wait until `finish`, so that the analysis knows every operand meanwhile.
    """

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.solver = analysis.solver
        self.made_untied_tensors = False
        self._replacements: list[tuple[Op, Sequence[Value]]] = []

    def refine(self, op: Op) -> None:
        method = _METHODS.get(type(op))
        if method is not None:
            self.solver.op = op
            values = method(self, op, Builder.before(op))
            if values is not None:
                self._replacements.append((op, [values] if isinstance(values, Value) else values))

    def finish(self) -> None:
        # Backwards, since an op may be replaced by its own operand, whose op may be replaced too.
        for op, values in reversed(self._replacements):
            op.replace_with(values)

    def extents(self, sizes: Sequence[Size]) -> list[Extent]:
        resolved = map(self.solver.resolve, sizes)
        return [size if isinstance(size, int) else self.solver.value(size) for size in resolved]

    def _operands(self, *groups: Sequence[Size]) -> list[Value]:
        return [self._operand(list(map(self.solver.resolve, group))) for group in groups]

    def _operand(self, sizes: Sequence[Size]) -> Value:
        return self.solver.shared("operand", sizes, lambda b: building.shape_operand(b, self.extents(sizes)))

    def _result(self, op: Any) -> list[Extent]:
        return self.extents(self.analysis.shape(op.result))

    def dim(self, op: tensor.Dim, b: Builder) -> Value | None:
        dim = arith.integer_of(op.index)
        known = dim is not None and hasattr(op.source.type, "shape")
        return self.solver.value(self.analysis.shape(op.source)[dim or 0]) if known else None

    def dimension_size(self, op: hlo.GetDimensionSize, b: Builder) -> Value:
        size = self.analysis.shape(op.operand)[op.dim]
        self.analysis.require(self.solver.at_least(2**31 - 1, size), "overflows: {0} does not fit in an i32", size)
        if isinstance(size, int):
            return building.constant(b, size, i32)
        return b.emit(
            tensor.FromElements, [b.emit(arith.IndexCast, self.solver.value(size), type=i32)], type=op.result.type
        )

    def cast(self, op: tensor.Cast, b: Builder) -> Value | None:
        return op.source if op.source.type is op.result.type else None

    def listed_extents(self, op: tensor.Empty | tensor.Reshape, b: Builder) -> None:
        dynamic = [extent for extent in self._result(op) if not isinstance(extent, int)]
        op.set_operands([*op.operands[: isinstance(op, tensor.Reshape)], *dynamic])

    def iota(self, op: hlo.Iota | hlo.DynamicIota, b: Builder) -> Value:
        return building.iota(b, self._result(op), op.dim, op.result.type.element)

    def reshape(self, op: hlo.Reshape | hlo.DynamicReshape, b: Builder) -> Value:
        if self.analysis.shape(op.operand) == self.analysis.shape(op.result):
            return op.operand
        if op.result.type.is_static:
            return b.emit(hlo.Reshape, op.operand, type=op.result.type)
        return b.emit(
            hlo.DynamicReshape, op.operand, self._operand(self.analysis.shape(op.result)), type=op.result.type
        )

    def broadcast(self, op: hlo.BroadcastInDim | hlo.DynamicBroadcastInDim, b: Builder) -> Value:
        operand, dims, shape = op.operand, op.dims, self.analysis.shape(op.result)
        if self.analysis.shape(operand) == shape and dims == tuple(range(len(shape))):
            return operand
        if operand.type.is_static and op.result.type.is_static:
            return b.emit(hlo.BroadcastInDim, operand, dims=dims, type=op.result.type)
        return b.emit(hlo.DynamicBroadcastInDim, operand, *self._operands(shape), dims=dims, type=op.result.type)

    def random(self, op: hlo.Rng, b: Builder) -> None:
        op.set_operand(2, building.shape_operand(b, self._result(op)))

    def pad(self, op: hlo.DynamicPad, b: Builder) -> Value:
        low, high, interior = amounts = [tuple(self.analysis.sizes(operand)) for operand in op.operands[2:]]
        if _are_static(*amounts):
            return b.emit(hlo.Pad, *op.operands[:2], low=low, high=high, interior=interior, type=op.result.type)
        return b.emit(hlo.DynamicPad, *op.operands[:2], *self._operands(*amounts), type=op.result.type)

    def gather(self, op: hlo.DynamicGather, b: Builder) -> Value:
        sizes, type = tuple(self.analysis.sizes(op.slice_sizes)), op.result.type
        if _are_static(sizes):
            return b.emit(hlo.Gather, *op.operands[:2], slice_sizes=sizes, type=type, **op.attrs)
        return b.emit(hlo.DynamicGather, *op.operands[:2], *self._operands(sizes), type=type, **op.attrs)

    def slice(self, op: hlo.RealDynamicSlice, b: Builder) -> Value:
        s, type = self.solver, op.result.type
        source, shape = self.analysis.shape(op.operand), self.analysis.shape(op.result)
        starts, limits, strides = (self.analysis.sizes(operand) for operand in op.operands[1:])
        for dim in (dim for dim, stride in enumerate(strides) if stride == 1):
            starts[dim] = 0 if starts[dim] == 0 else s.maximum(s.minimum(starts[dim], source[dim] - shape[dim]), 0)
            limits[dim] = s.resolve(starts[dim] + shape[dim])
        if _are_static(starts, limits, strides):
            ranges: Any = {"start_indices": tuple(starts), "limit_indices": tuple(limits), "strides": tuple(strides)}
            return b.emit(hlo.Slice, op.operand, type=type, **ranges)
        if set(strides) == {1} and source == shape:
            return op.operand
        if set(strides) == {1} and type.is_static:
            positions = [building.scalar_tensor(b, start) for start in self.extents(starts)]
            return b.emit(hlo.DynamicSlice, op.operand, positions, sizes=type.shape, type=type)
        return b.emit(hlo.RealDynamicSlice, op.operand, *self._operands(starts, limits, strides), type=type)

    def reduce_window(self, op: DynamicReduceWindow, b: Builder) -> Sequence[Value]:
        window, strides, bases, spreads, padding = window_geometry(op, self.analysis)
        for dim, extent in enumerate(self.analysis.shape(op.inputs[0])):
            adjacent = (window[dim], strides[dim], bases[dim], spreads[dim]) == (extent, 1, 1, 1)
            if adjacent and not isinstance(extent, int) and set(padding[dim]) == {0, extent - 1}:
                window[dim] = ENDLESS_WINDOW
                padding[dim] = tuple(0 if side == 0 else ENDLESS_WINDOW - 1 for side in padding[dim])
        if not _are_static(window, strides, bases, spreads, *padding):
            return self._reduce_gathered_windows(op, b)
        names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding")
        attrs: Any = dict(zip(names, map(tuple, (window, strides, bases, spreads, padding)), strict=True))
        types, regions = hlo.types_of(op.results), [op.body.take()]
        return b.create(hlo.ReduceWindow, op.inputs, op.init_values, types=types, regions=regions, **attrs).results

    def _reduce_gathered_windows(self, op: DynamicReduceWindow, b: Builder) -> Sequence[Value]:
        """Any geometry: pad, gather every element of every window, and reduce."""
        self.made_untied_tensors = True
        window, strides, bases, spreads, padding = window_geometry(op, self.analysis)
        rank = len(window)
        sizes = self.extents([*self.analysis.shape(op.results[0]), *window, 1])

        def scaled(dim: int, factor: Size) -> Value:
            step = building.broadcast(b, building.scalar_tensor(b, *self.extents([factor])), sizes)
            return b.emit(hlo.Multiply, building.iota(b, sizes, dim), step)

        places = [b.emit(hlo.Add, scaled(d, strides[d]), scaled(rank + d, spreads[d])) for d in range(rank)]
        indices, dims = b.emit(hlo.Concatenate, places, dim=2 * rank), tuple(range(rank))
        # One more element at each end keeps the gather valid where there is no window at all.
        lows, highs = [low for low, _ in padding], [self.solver.maximum(high, 0) + 1 for _, high in padding]
        amounts = self._operands(lows, highs, [base - 1 for base in bases])
        numbers = hlo.GatherNumbers(collapsed_slice_dims=dims, start_index_map=dims, index_vector_dim=2 * rank)
        padded = [b.emit(hlo.DynamicPad, *pair, *amounts) for pair in zip(op.inputs, op.init_values, strict=True)]
        gathered = [b.emit(hlo.Gather, value, indices, numbers=numbers, slice_sizes=(1,) * rank) for value in padded]
        types, regions, inner = hlo.types_of(op.results), [op.body.take()], tuple(range(rank, 2 * rank))
        return b.create(hlo.Reduce, gathered, op.init_values, dims=inner, types=types, regions=regions).results


_METHODS: dict[type, Callable[[Refiner, Any, Builder], Any]] = {
    tensor.Dim: Refiner.dim,
    tensor.Cast: Refiner.cast,
    tensor.Empty: Refiner.listed_extents,
    tensor.Reshape: Refiner.listed_extents,
    hlo.GetDimensionSize: Refiner.dimension_size,
    hlo.Iota: Refiner.iota,
    hlo.DynamicIota: Refiner.iota,
    hlo.Reshape: Refiner.reshape,
    hlo.DynamicReshape: Refiner.reshape,
    hlo.BroadcastInDim: Refiner.broadcast,
    hlo.DynamicBroadcastInDim: Refiner.broadcast,
    hlo.Rng: Refiner.random,
    hlo.DynamicPad: Refiner.pad,
    hlo.DynamicGather: Refiner.gather,
    hlo.RealDynamicSlice: Refiner.slice,
    DynamicReduceWindow: Refiner.reduce_window,
}
