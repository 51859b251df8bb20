"""Finds the size of every dimension in one function, and has the solver check what its ops require of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import DYNAMIC, Block, Op, TensorType, Value, index
from comp_shape.extents import BROADCAST
from comp_shape.polynomial import Polynomial, Size, product
from comp_shape.solver import Solver
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.windows import DynamicReduceWindow
from comp_stablehlo.shapes.rules import Shape, rule_for
from comp_stablehlo.shapes.tracing import Tracer
from comp_std import arith, cf, func, scf, tensor
from comp_std.regions import add_result

SHAPE_TAKING = (
    *(hlo.DynamicIota, hlo.DynamicReshape, hlo.DynamicBroadcastInDim, hlo.DynamicPad, hlo.DynamicGather),
    *(hlo.RealDynamicSlice, DynamicReduceWindow),
)
MAX_ELEMENTS = 1 << 56  # Even their bytes can be counted in 64 bits.
_ANY_STATIC_PART = 1 << 12  # Shapes that differ in less than this factor share one check of their size.

Place = tuple[int, int]
"""A position in a list of values, and a dimension of that value."""


def is_dynamic(type: Any) -> bool:
    return type.__class__ is TensorType and DYNAMIC in type.shape


def _dynamic_places(values: Sequence[Value]) -> list[Place]:
    dynamic = [value for value in values if is_dynamic(value.type)]
    return [(value.index, d) for value in dynamic for d, extent in enumerate(value.type.shape) if extent == DYNAMIC]


class Analysis:
    """`shapes` has the sizes of each dynamic tensor. Its type must keep a `?` in the dimensions listed in `open`,
    whatever is learnt about them: their extents come from the value itself, or vary around a loop.
    """

    def __init__(self, function: func.Func) -> None:
        self.ops = function.walk()
        self._original = set(self.ops)
        self.solver = Solver(function)
        self.sizes = Tracer(self.solver, self.shape).sizes
        self.shapes: dict[Value, Shape] = {}
        self.open: set[tuple[Value, int]] = set()
        self._sound: set[tuple[Size, ...]] = set()
        self._countable: set[tuple[frozenset[Any], int]] = set()
        self._top = function.entry
        self._visit_regions(function)

    # What rules ask

    def shape(self, value: Value) -> Shape:
        if value in self.shapes:
            return [self.solver.resolve(size) for size in self.shapes[value]]
        if not isinstance(value.type, TensorType) or not value.type.is_static:
            raise self.solver.op.error(f"cannot tell the shape of its operand {value.type}")
        return list(value.type.shape)

    def require(self, truth: Size, message: str, *shown: Size) -> None:
        if truth != 1:
            self.solver.require(truth, f"{self.solver.op.op_name} {message}", shown)

    def equal(self, x: Size, y: Size, message: str) -> Size:
        return x if x == y else self.solver.require_equal(x, y, f"{self.solver.op.op_name} {message}")

    def same(self, xs: Sequence[Size], ys: Sequence[Size]) -> Shape:
        return [self.equal(x, y, "needs equal extents, got {0} and {1}") for x, y in zip(xs, ys, strict=True)]

    def common(self, values: Sequence[Value]) -> Shape:
        shape = self.shape(values[0])
        for value in values[1:]:
            shape = self.same(shape, self.shape(value))
        return shape

    def within(self, sizes: Sequence[Size], extents: Sequence[Size]) -> None:
        for size, extent in zip(sizes, extents, strict=True):
            self.require(self.solver.at_least(extent, size), "cannot take {0} from an extent of {1}", size, extent)

    def new_shape(self, shape: Shape) -> Shape:
        """A shape that no existing tensor vouches for: none of it is negative, and its size does not overflow."""
        if tuple(shape) not in self._sound:
            self._sound.add(tuple(shape))
            self._check_shape(shape)
        return [self.solver.resolve(size) for size in shape]

    def _check_shape(self, shape: Shape) -> None:
        s = self.solver
        for size in shape:
            self.require(s.at_least(size, 0), "cannot have the negative extent {0}", size)
        dynamic = [size for size in shape if isinstance(size, Polynomial)]
        static: Any = product([size or 1 for size in shape if isinstance(size, int)])
        if static > MAX_ELEMENTS:
            raise s.op.error(f"would have {static} elements, which overflows")
        limit = MAX_ELEMENTS >> (max(static, _ANY_STATIC_PART) - 1).bit_length()
        key = (frozenset((size, dynamic.count(size)) for size in dynamic), limit)
        if dynamic and key not in self._countable:
            self._countable.add(key)
            room: Size = limit
            for position, size in enumerate(dynamic):
                room = s.divide(room, s.maximum(dynamic[position - 1], 1)) if position else room
                self.require(s.at_least(room, size), "has an extent of {0}, with which its size overflows", size)

    # The walk

    def _visit_regions(self, op: Op) -> None:
        for block in (block for region in op.regions for block in region.blocks):
            self._measure(block.args)
            self._visit_block(block)

    def _measure(self, values: Sequence[Value]) -> None:
        """Ask these values for their extents at run time."""
        for value in values:
            if is_dynamic(value.type):
                b = self.solver.builder(self.solver.site(value.owner))
                self.shapes[value] = list(value.type.shape)
                for _, dim in _dynamic_places([value]):
                    self._open(value, dim, b.emit(tensor.Dim, value, arith.constant(b, dim)))

    def _open(self, value: Value, dim: int, extent: Value) -> Polynomial:
        unknown = self.solver.unknown(extent, self.solver.site(value.owner), low=0)
        self.shapes.setdefault(value, list(value.type.shape))[dim] = unknown
        self.open.add((value, dim))
        return unknown

    def _close(self, value: Value, dim: int, size: Size) -> None:
        self.shapes.setdefault(value, list(value.type.shape))[dim] = size
        self.open.discard((value, dim))

    def _visit_block(self, block: Block) -> None:
        shapes = self.shapes
        for op in block.ops:
            if op not in self._original:
                continue
            self.solver.op = op
            if isinstance(op, scf.While):
                self._visit_loop(op)
            elif isinstance(op, (scf.If, scf.IndexSwitch)):
                self._visit_branches(op)
            elif isinstance(op, cf.Assert) and BROADCAST in op.attrs:
                self.solver.broadcast(*(self.sizes(value)[0] for value in op.values))
                op.erase()
            elif isinstance(op, cf.Assert) and block is self._top:
                (truth,), *shown = map(self.sizes, op.operands)
                self.solver.require(truth, op.message, [size for (size,) in shown])
                op.erase()
            else:
                if op.regions:
                    self._visit_regions(op)
                    self.solver.op = op
                reads_dynamic = not shapes.keys().isdisjoint(op.operands) or isinstance(op, SHAPE_TAKING)
                if reads_dynamic or any(is_dynamic(result.type) for result in op.results):
                    self._apply_rule(op)

    def _apply_rule(self, op: Op) -> None:
        rule = rule_for(type(op))
        for result, shape in zip(op.results, rule(op, self) if rule else [None] * len(op.results), strict=True):
            if shape is None:
                self._measure([result])
                continue
            if len(shape) != result.type.rank:
                raise op.error(f"is given {len(shape)} extents for {result.type}")
            for size, declared, bound in zip(shape, result.type.shape, hlo.bounds_of(result.type), strict=True):
                if declared != DYNAMIC:
                    self.equal(size, declared, "gives an extent of {0}, but its result is declared with {1}")
                elif bound != DYNAMIC:
                    self.require(
                        self.solver.at_least(bound, size), "gives an extent of {0}, above its bound {1}", size, bound
                    )
            if is_dynamic(result.type):
                self.shapes[result] = [s if n == DYNAMIC else n for s, n in zip(shape, result.type.shape, strict=True)]

    def _pass_on(self, op: Op, size: Size) -> None:
        op.set_operands([*op.operands, self.solver.value(size)])

    def _visit_branches(self, op: Op) -> None:
        """An extent on which the branches disagree becomes one more result."""
        self._visit_regions(op)
        for position, dim in _dynamic_places(op.results):
            ends = [region.entry.terminator for region in op.regions]
            sizes = [self.shape(end.operands[position])[dim] for end in ends]
            if len(set(sizes)) == 1 and self.solver.precedes(sizes[0], op.regions[0].entry):
                self._close(op.results[position], dim, sizes[0])
                continue
            for end, size in zip(ends, sizes, strict=True):
                self._pass_on(end, size)
            self._open(op.results[position], dim, add_result(op, index))

    def _visit_loop(self, op: scf.While) -> None:
        """Every dynamic extent is carried as a scalar, unless the body turns out to leave it as it is."""
        s, blocks = self.solver, (op.before.entry, op.after.entry)
        before, after = blocks
        unknowns: list[dict[Place, Polynomial]] = []
        for block in blocks:
            places = _dynamic_places(block.args)
            unknowns.append({(i, dim): self._open(block.args[i], dim, block.add_argument(index)) for i, dim in places})
            self._visit_block(block)
        s.op = op
        tested, advanced = unknowns
        condition, step = before.terminator, after.terminator
        for i, dim in [place for place in tested if place in advanced]:
            initial, final = self.shape(op.operands[i])[dim], self.shape(step.operands[i])[dim]
            if condition.operands[i + 1] is before.args[i] and final in (initial, s.resolve(advanced[i, dim])):
                for block, carried in zip(blocks, unknowns, strict=True):
                    scalar = s.settle(carried.pop((i, dim)), initial, "scf.while needs equal extents, got {0} and {1}")
                    block.erase_arguments([scalar.index])
                    self._close(block.args[i], dim, initial)
                self._close(op.results[i], dim, initial)
        for i, dim in tested:
            self._pass_on(op, self.shape(op.operands[i])[dim])
            self._pass_on(step, self.shape(step.operands[i])[dim])
        for i, dim in advanced:
            self._pass_on(condition, self.shape(condition.operands[i + 1])[dim])
            self._open(op.results[i], dim, add_result(op, index))
