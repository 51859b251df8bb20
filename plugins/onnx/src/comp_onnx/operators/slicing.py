"""Operators that take or add parts of a tensor, by extents."""

from __future__ import annotations

from comp.ir import i64
from comp_onnx.convert.table import Extents, Ints, as_tensor, choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


@lowering.op("Slice")
def slice_(x: Tensor, starts: Extents, ends: Extents, axes: Ints | None = None, steps: Ints | None = None) -> Tensor:
    key = [slice(None)] * x.rank
    axes = range(len(starts)) if axes is None else axes
    for axis, start, end, step in zip(axes, starts, ends, steps or [1] * len(starts), strict=True):
        extent = x.shape[x.axis(axis)]
        if step < 0 and isinstance(start, int) and isinstance(extent, int):
            start = max(start, -extent)  # Going backwards, a start before the first element is the first.
        key[axis] = slice(start, end, step)
    return x[tuple(key)]


@lowering.op("Split")
def split(x: Tensor, split: Extents = (), *, axis: int = 0, num_outputs: int = 0, outputs: int) -> tuple[Tensor, ...]:
    extent = x.shape[x.axis(axis)]
    if not split:
        each = t.ceil_divide(extent, outputs) if num_outputs else extent // outputs
        split = [*[each] * (outputs - 1), extent - each * (outputs - 1) if num_outputs else each]
    t.require_equal(sum(split), extent, "Split has parts of {0} elements in all, for an extent of {1}")
    return tuple(t.split(x, split, axis))


@lowering.op("Pad")
def pad(
    x: Tensor, pads: Extents, value: Tensor | float = 0, axes: Ints | None = None, *, mode: str = "constant"
) -> Tensor:
    dims = range(x.rank) if axes is None else [x.axis(axis) for axis in axes]
    sides = (dict(zip(dims, side, strict=True)) for side in (pads[: len(dims)], pads[len(dims) :]))
    low, high = ([side.get(d, 0) for d in range(x.rank)] for side in sides)
    if choice("mode", mode, {"constant": True, "reflect": False, "edge": False, "wrap": False}):
        filler = as_tensor(value, x.element)
        return t.pad(x, low, high, 0 if filler.size == 0 else filler.reshape([]))
    cut = t.pad(x, [t.smaller(n, 0) for n in low], [t.smaller(n, 0) for n in high])
    return nn.pad_with(cut, [t.larger(n, 0) for n in low], [t.larger(n, 0) for n in high], mode)


@lowering.op("Trilu")
def trilu(x: Tensor, k: Extent = 0, *, upper: int = 1) -> Tensor:
    diagonal = t.iota(x.shape[-2:], 1) - t.iota(x.shape[-2:], 0)
    return t.where(diagonal >= k if upper else diagonal <= k, x, 0)


@lowering.op("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0) -> Tensor:
    t.require(
        t.reduce_all((lengths >= 0) & (lengths <= x.shape[time_axis])), "ReverseSequence got a length that does not fit"
    )
    time, length = t.iota(x.shape, time_axis), lengths.broadcast_to(x.shape, [batch_axis])
    return t.take_along(x, t.where(time < length, length - 1 - time, time), time_axis)


@lowering.op("TensorScatter")
def tensor_scatter(
    cache: Tensor, update: Tensor, starts: Tensor | None = None, *, mode: str = "linear", axis: int = -2
) -> Tensor:
    axis = cache.axis(axis)
    batch, length, room = update.shape[0], update.shape[axis], cache.shape[axis]
    places = t.iota([batch, length], 1) + (0 if starts is None else starts.to(i64)[:, None])
    if choice("mode", mode, {"linear": False, "circular": True}):
        places = t.modulo(places, room)
    t.require(t.reduce_all((places >= 0) & (places < room)), "TensorScatter writes outside a cache of {0}", room)
    rows = t.scatter(cache.move_axis(axis, 1), [t.iota([batch, length], 0), places], update.move_axis(axis, 1))
    return rows.move_axis(1, axis)
