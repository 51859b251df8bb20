"""Reductions over dimensions and over windows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from comp.ir import DYNAMIC, Region, Value, constant_of
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import Extent, untied
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, computed
from comp_stablehlo.scalars.tables import table_for
from comp_stablehlo.to_linalg.bodies import Body, is_scalar
from comp_stablehlo.to_linalg.commuting import Choice, choice_of, combiners_of
from comp_stablehlo.to_linalg.movement import padded, padded_extent, read
from comp_stablehlo.to_linalg.translation import Translation, part_types, rules
from comp_std import arith

_NEUTRAL = {hlo.Add: 0, hlo.Multiply: 1, hlo.Xor: 0}  # For the other combiners, repeating the init changes nothing.
_SHORT_WINDOW = 32


class _Fold:
    """The inputs, inits and body of a reduction, as parts of the types in which they are accumulated."""

    def __init__(self, op: Any, t: Translation) -> None:
        self.t, self.op = t, op
        self.elements = [arg.type.element for arg in op.body.entry.args[: len(op.inputs)]]
        pairs = zip(self.elements, combiners_of(op.body) or [None] * len(op.inputs), strict=True)
        found = [table_for(element).get(combiner) for element, combiner in pairs for _ in part_types(element)]
        self.combiners = found if all(found) else []
        wide = [computed(element) if self.combiners else element for element in self.elements]
        self.inputs, self.inits = (
            [part for value, element in zip(values, wide, strict=True) for part in t.converted(value, element)]
            for values in (op.inputs, op.init_values)
        )

    def _apart(self, inputs: Sequence[Value]) -> Iterator[tuple[list[Value], list[Value], Region]]:
        """Each part with its own init and combiner."""
        for part, init, combiner in zip(inputs, self.inits, self.combiners, strict=True):
            yield [part], [init], build.combiner(self.t.b, combiner, init.type.element)

    def scan(self, dimension: int, reverse: bool) -> list[Value]:
        b = self.t.b
        if self.combiners:
            return self.finish([build.scan(b, *each, dimension, reverse)[0] for each in self._apart(self.inputs)])
        # Backwards, each element goes in front of all that was folded so far.
        body = Body(self.t, self.op.body, [init.type.element for init in self.inits] * 2)
        body.finish(body.call(_swapped(body.args) if reverse else body.args))
        return build.scan(b, self.inputs, self.inits, body.region, dimension, reverse, body.captured)

    def reduce(self, inputs: Sequence[Value], count: int, position: int | None = None) -> list[Value]:
        """`position` is that of an input that numbers the elements."""
        b, shape = self.t.b, build.extents(self.t.b, inputs[0])
        if 0 in shape:
            return self.finish([build.broadcast(b, init, shape[: len(shape) - count]) for init in self.inits])
        if self.combiners:
            parts = self._apart(inputs)
            return self.finish([build.reduce(b, part, init, count, region)[0] for part, init, region in parts])
        choice = None if position is None else choice_of(self.op.body, position)
        if position is not None and choice is Choice.BY_POSITION and self._starts_first(position):
            return self._by_position(position).reduce(inputs, self.inits, count, any_order=True)
        return Body.of(self.t, self.op.body).reduce(inputs, self.inits, count, any_order=choice is Choice.COMMUTES)

    def _starts_first(self, position: int) -> bool:
        start = constant_of(self.op.init_values[position])
        return start is not None and start.data <= 0

    def _by_position(self, position: int) -> Body:
        body = Body(self.t, self.op.body, [init.type.element for init in self.inits] * 2)
        swap = body.arithmetic.compare("slt", body.args[len(self.inits) + position], body.args[position])
        pairs = zip(_swapped(body.args), body.args, strict=True)
        return body.finish(body.call([body.arithmetic.select(swap, other, own) for other, own in pairs]))

    def finish(self, results: Sequence[Value]) -> list[Value]:
        kinds = [kind for element in self.elements for kind in part_types(element)]
        return [Arithmetic(self.t.b).cast(arith.TruncF, x, kind) for x, kind in zip(results, kinds, strict=True)]


def _swapped(arguments: list[Value]) -> list[Value]:
    half = len(arguments) // 2
    return arguments[half:] + arguments[:half]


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
    if len(dims) == 1 and len(fold.inputs) == len(op.inputs) == 2:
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
    # A scan folds the init in once, not once for each padded place.
    if combiners := combiners_of(op.body):
        pairs = zip(combiners, map(constant_of, op.init_values), strict=True)
        is_same = all(kind not in _NEUTRAL or (init and init.data == _NEUTRAL[kind]) for kind, init in pairs)
    else:
        is_same = size > _SHORT_WINDOW
    return (long[0], padding[1] > 0) if is_same or extent == DYNAMIC else None


@rules.pattern
def reduce_window(op: hlo.ReduceWindow, t: Translation) -> list[Value]:
    fold, shape = _Fold(op, t), t.shape(op.inputs[0])
    if 0 not in shape and (found := cumulative(op)):
        return fold.scan(*found)
    counts = t.shape(next((result for result in op.results if result.uses), op.results[0]))
    windows = windows_of(op, t, fold.inputs, fold.inits, counts)
    return fold.reduce(windows, windows[0].type.rank - len(shape))
