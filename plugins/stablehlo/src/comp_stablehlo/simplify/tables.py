"""Works out the small tables that a program builds from constants, such as the indices of a robot's joints.

`canonicalize` folds elementwise ops and plain movement. These are the other ops that such tables are made with.
Only integers are combined here, so the order cannot matter.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from comp.ir import Builder, Op, Value
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.prepare.constants import ARITHMETIC, MAX_FOLDED_ELEMENTS, emit_constant
from comp_stablehlo.simplify.known import Array, arrays_of, is_static, positions
from comp_stablehlo.to_linalg.commuting import combiners_of

patterns = PatternSet()


def _operands(op: Op) -> list[Array] | None:
    arrays = arrays_of(op.operands)
    if arrays is None or not is_static(op) or op.results[0].type.size > MAX_FOLDED_ELEMENTS:
        return None
    return arrays


def _combiner(op: Any, array: Array) -> Any:
    """The NumPy function that the body of an op on one tensor of integers applies."""
    kinds = combiners_of(op.body) if len(op.results) == 1 and array.dtype.kind in "biu" else None
    return ARITHMETIC[kinds[0]][1] if kinds and op.results[0].type.element is op.operands[0].type.element else None


@patterns.on(*ARITHMETIC, hlo.Compare, hlo.Convert)
def spell_out_iotas(op: Op, b: Builder) -> bool:
    """A small iota among constants becomes one of them, so that the op folds."""
    if hlo.Iota not in [type(x.owner) for x in op.operands] or (arrays := arrays_of(op.operands)) is None:
        return False
    op.set_operands(
        [building.constant(b, a, x.type.element, a.shape) for x, a in zip(op.operands, arrays, strict=True)]
    )
    return True


@patterns.on(hlo.IsFinite)
def is_finite(op: Op, b: Builder) -> Value | None:
    arrays = _operands(op)
    return None if arrays is None else emit_constant(op, b, np.isfinite(arrays[0]))


@patterns.pattern
def reduce(op: hlo.Reduce, b: Builder) -> Value | None:
    if (arrays := _operands(op)) is None or (combine := _combiner(op, arrays[0])) is None:
        return None
    x, init = arrays
    return emit_constant(op, b, combine.reduce(x, op.dims, x.dtype, initial=init[()]))


@patterns.pattern
def reduce_window(op: hlo.ReduceWindow, b: Builder) -> Value | None:
    if (arrays := _operands(op)) is None or (combine := _combiner(op, arrays[0])) is None:
        return None
    x, init = arrays
    is_dense = {*op.window_strides, *op.base_dilations, *op.window_dilations} == {1}
    if not is_dense or not all(0 <= side < n for pair, n in zip(op.padding, x.shape, strict=True) for side in pair):
        return None
    if combine(init, init) != init:  # The targets are free to fold the init in once, or once for each padded place.
        return None
    windows = sliding_window_view(np.pad(x, op.padding, constant_values=init), op.window_dimensions)
    return emit_constant(op, b, combine.reduce(windows, tuple(range(x.ndim, 2 * x.ndim)), x.dtype, initial=init[()]))


@patterns.pattern
def sort(op: hlo.Sort, b: Builder) -> list[Value] | None:
    """Rising, by the first operand."""
    arrays, body = _operands(op), op.comparator.entry
    test = body.terminator.operands[0].owner
    if arrays is None or arrays[0].dtype.kind not in "iu" or not isinstance(test, hlo.Compare):
        return None
    if test.direction != "LT" or list(test.operands) != body.args[:2]:
        return None
    order = np.argsort(arrays[0], op.dimension, kind="stable")
    moved = [np.take_along_axis(array, order, op.dimension) for array in arrays]
    return [building.constant(b, a, x.type.element, a.shape) for x, a in zip(op.results, moved, strict=True)]


def _coordinates(numbers: Any, indices: Array, shape: Sequence[int], lasts: Sequence[int] | None = None) -> list[Array]:
    """Where each element of a gather's result, or of a scatter's updates, lies. Starts are clamped to `lasts`."""
    window_dims, dropped, batching, index_batching, index_map, vector_dim = vars(numbers).values()
    starts = positions(indices)
    starts = starts[np.newaxis] if vector_dim == starts.ndim else np.moveaxis(starts, vector_dim, 0)
    grid, rank = np.indices(shape), len(window_dims + dropped + batching)
    batch = [grid[d] for d in range(len(shape)) if d not in window_dims]
    window = iter(window_dims)
    at = [np.zeros(shape, np.int64) if d in dropped + batching else grid[next(window)] for d in range(rank)]
    for d, i in zip(batching, index_batching, strict=True):
        at[d] = batch[i - (i > vector_dim)]
    for d, start in zip(index_map, starts, strict=True):
        at[d] = at[d] + (start if lasts is None else np.clip(start, 0, lasts[d]))[tuple(batch)]
    return [np.asarray(each) for each in at]


@patterns.pattern
def gather(op: hlo.Gather, b: Builder) -> Value | None:
    if (arrays := _operands(op)) is None or 0 in op.slice_sizes or not arrays[0].ndim:
        return None
    x, indices = arrays
    lasts = [extent - size for extent, size in zip(x.shape, op.slice_sizes, strict=True)]
    return emit_constant(op, b, x[tuple(_coordinates(op.numbers, indices, op.result.type.shape, lasts))])


@patterns.pattern
def scatter(op: hlo.Scatter, b: Builder) -> Value | None:
    if (arrays := _operands(op)) is None or len(op.results) != 1 or not arrays[0].ndim:
        return None
    (x, indices, updates), body = arrays, op.body.entry
    combine = _combiner(op, x)
    if (combine is None and body.terminator.operands[0] is not body.args[1]) or updates.dtype != x.dtype:
        return None
    at = _coordinates(op.numbers, indices, updates.shape)
    inside = np.logical_and.reduce([(each >= 0) & (each < n) for each, n in zip(at, x.shape, strict=True)])
    result, places = x.copy(), tuple(each[inside] for each in at)
    if combine is None:
        result[places] = updates[inside]
    else:
        combine.at(result, places, updates[inside])
    return emit_constant(op, b, result)
