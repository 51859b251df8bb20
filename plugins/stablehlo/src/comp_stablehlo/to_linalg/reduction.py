"""Reductions over dimensions and over windows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import DYNAMIC, FloatType, Region, Value, constant_of
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Scan
from comp_shape.extents import Extent, tie, untied
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.to_linalg.bodies import Body, is_scalar
from comp_stablehlo.to_linalg.elementwise import table_for
from comp_stablehlo.to_linalg.lanes import Lanes, computed
from comp_stablehlo.to_linalg.movement import padded, padded_extent, read
from comp_stablehlo.to_linalg.translation import Translation, part_types, rules
from comp_std import arith

_NEUTRAL = {hlo.Add: 0, hlo.Multiply: 1, hlo.Xor: 0}  # For the other combiners, repeating the init changes nothing.
_COMBINERS = (*_NEUTRAL, hlo.Maximum, hlo.Minimum, hlo.And, hlo.Or)
_CHOOSING = (hlo.Compare, hlo.Select, hlo.And, hlo.Or, hlo.Not, hlo.Maximum, hlo.Minimum, hlo.Return)
_SHORT_WINDOW = 32


def combiner_of(region: Region) -> Any:
    """The class of the region's op, if it is just one commutative op on its two arguments."""
    block = region.entry
    op, returned = block.first, block.terminator
    assert op is not None
    is_plain = op.next is returned and returned.operands == op.results and set(op.operands) == set(block.args)
    return type(op) if is_plain and type(op) in _COMBINERS else None


class _Fold:
    """The inputs, inits and body of a reduction, as parts of the types in which they are accumulated."""

    def __init__(self, op: Any, t: Translation) -> None:
        self.t, self.op = t, op
        self.elements = [arg.type.element for arg in op.body.entry.args[: len(op.inputs)]]
        self.combiner = table_for(self.elements[0]).get(combiner_of(op.body))
        wide = [computed(element) if self.combiner else element for element in self.elements]
        self.inputs, self.inits = (
            [part for value, element in zip(values, wide, strict=True) for part in t.converted(value, element)]
            for values in (op.inputs, op.init_values)
        )

    def _combining(self) -> Region:
        return build.combiner(self.t.b, self.combiner, self.inits[0].type.element)

    def scan(self, dimension: int, reverse: bool) -> list[Value]:
        b, shape = self.t.b, self.t.shape(self.op.inputs[0])

        def emit(inputs: list[Value], inits: list[Value], region: Region, captured: Sequence[Value]) -> list[Value]:
            types = [value.type for value in inputs]
            op = b.create(
                Scan, inputs, inits, captured, types=types, regions=[region], dimension=dimension, reverse=reverse
            )
            return [tie(b, result, shape) for result in op.results]

        if self.combiner:
            pairs = zip(self.inputs, self.inits, strict=True)
            return self.finish([emit([part], [init], self._combining(), ())[0] for part, init in pairs])
        body = Body.of(self.t, self.op.body)
        return emit(self.inputs, self.inits, body.region, body.captured)

    def reduce(self, inputs: Sequence[Value], count: int, position: int | None = None) -> list[Value]:
        """`position` is that of an input that numbers the elements, for a body that chooses between them."""
        b, shape = self.t.b, build.extents(self.t.b, inputs[0])
        if 0 in shape:
            return self.finish([build.broadcast(b, init, shape[: len(shape) - count]) for init in self.inits])
        if self.combiner:
            pairs = zip(inputs, self.inits, strict=True)
            return self.finish([build.reduce(b, [part], [init], count, self._combining())[0] for part, init in pairs])
        body = Body.of(self.t, self.op.body) if position is None else self._in_order(position)
        return body.reduce(inputs, self.inits, count, any_order=position is not None)

    def _in_order(self, position: int) -> Body:
        """A body for any order. Among NaNs an argmax keeps the one that it meets first, so that one is put first."""
        kinds = [init.type.element for init in self.inits]
        body = Body(self.t, self.op.body, kinds * 2)
        arguments, count = body.args, len(kinds)
        if any(isinstance(kind, FloatType) for kind in kinds):
            swap = body.lanes.compare("slt", arguments[count + position], arguments[position])
            pairs = zip(arguments[count:] + arguments[:count], arguments, strict=True)
            arguments = [body.lanes.select(swap, other, own) for other, own in pairs]
        return body.finish(body.call(arguments))

    def finish(self, results: Sequence[Value]) -> list[Value]:
        kinds = [kind for element in self.elements for kind in part_types(element)]
        return [Lanes(self.t.b, None).cast(arith.TruncF, x, kind) for x, kind in zip(results, kinds, strict=True)]


def _counts_along(value: Value, dim: int) -> bool:
    op = untied(value).owner
    if isinstance(op, (hlo.BroadcastInDim, hlo.DynamicBroadcastInDim)):
        return dim in op.dims and _counts_along(op.operand, op.dims.index(dim))
    element = value.type.element
    return isinstance(op, (hlo.Iota, hlo.DynamicIota)) and op.dim == dim and str(element) in ("i32", "i64")


@rules.pattern
def reduce(op: hlo.Reduce, t: Translation) -> list[Value]:
    fold, dims = _Fold(op, t), sorted(op.dims)
    order = [dim for dim in range(op.inputs[0].type.rank) if dim not in dims] + dims
    position = None
    if len(dims) == 1 and len(fold.inputs) == len(op.inputs) == 2 and all(type(x) in _CHOOSING for x in op.body.entry):
        position = next((i for i, value in enumerate(op.inputs) if _counts_along(value, dims[0])), None)
    return fold.reduce([build.transpose(t.b, part, order) for part in fold.inputs], len(dims), position)


def windows_of(
    op: Any, t: Translation, sources: Sequence[Value], fills: Sequence[Value], counts: Sequence[Extent]
) -> list[Value]:
    """The elements of each window, along new last dimensions."""
    ones = (1,) * len(counts)
    spreads, steps = getattr(op, "base_dilations", ones), getattr(op, "window_dilations", ones)
    triples = zip(t.shape(op.operands[0]), op.padding, spreads, strict=True)
    shape = [padded_extent(t, extent, low, high, spread) for extent, (low, high), spread in triples]
    domain = Domain([*counts, *([size for size in op.window_dimensions if size != 1] or [1])])
    taps = iter(domain.indices[len(counts) :])
    indices = [
        domain.indices[dim] * op.window_strides[dim] + (next(taps) * steps[dim] if size != 1 else 0)
        for dim, size in enumerate(op.window_dimensions)
    ]
    lows, pairs = [low for low, _ in op.padding], zip(sources, fills, strict=True)
    return [read(t, padded(t, source, shape, lows, spreads, fill), domain, indices) for source, fill in pairs]


def cumulative(op: hlo.ReduceWindow) -> tuple[int, bool] | None:
    """If each window reaches from one end of a dimension to its own element: the dimension, and which end."""
    long = [dim for dim, size in enumerate(op.window_dimensions) if size != 1 or op.padding[dim] != (0, 0)]
    if len(long) != 1 or {*op.window_strides, *op.base_dilations, *op.window_dilations} != {1}:
        return None
    size, extent, padding = op.window_dimensions[long[0]], op.inputs[0].type.shape[long[0]], op.padding[long[0]]
    if size < (1 << 40 if extent == DYNAMIC else extent) or padding not in ((size - 1, 0), (0, size - 1)):
        return None
    if not is_scalar(op.body):
        if extent == DYNAMIC:
            raise op.error("along a dynamic extent needs a region that only computes on single elements")
        return None
    # A scan folds the init in once, not once for each padded place, and may go in the other direction.
    combiner, init = combiner_of(op.body), constant_of(op.init_values[0])
    if combiner in _NEUTRAL:
        is_same = init is not None and init.data == _NEUTRAL[combiner]
    else:
        is_same = combiner is not None or size > _SHORT_WINDOW
    return (long[0], padding[1] > 0) if is_same or extent == DYNAMIC else None


@rules.pattern
def reduce_window(op: hlo.ReduceWindow, t: Translation) -> list[Value]:
    fold, shape = _Fold(op, t), t.shape(op.inputs[0])
    if 0 not in shape and (found := cumulative(op)):
        return fold.scan(*found)
    counts = t.shape(next((result for result in op.results if result.uses), op.results[0]))
    windows = windows_of(op, t, fold.inputs, fold.inits, counts)
    return fold.reduce(windows, windows[0].type.rank - len(shape))
