"""Finds the size of every dimension in one function, and has the solver check what its ops require of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from comp.ir import DYNAMIC, Block, Op, TensorType, Value, index
from comp_shape.extents import BROADCAST, WHEN_TAKEN
from comp_shape.polynomial import Polynomial, Size
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.windows import DynamicReduceWindow
from comp_stablehlo.shapes.facts import Facts
from comp_stablehlo.shapes.rules import rule_for
from comp_std import arith, cf, func, scf, tensor
from comp_std.regions import add_result

SHAPE_TAKING = (
    *(hlo.DynamicIota, hlo.DynamicReshape, hlo.DynamicBroadcastInDim, hlo.DynamicPad, hlo.DynamicGather),
    *(hlo.RealDynamicSlice, DynamicReduceWindow),
)

ValueDim = tuple[int, int]
"""A position in a list of values, and a dimension of that value."""


def is_dynamic(type: Any) -> bool:
    return type.__class__ is TensorType and DYNAMIC in type.shape


def _dynamic_dims(values: Sequence[Value]) -> list[ValueDim]:
    dynamic = [value for value in values if is_dynamic(value.type)]
    return [(value.index, d) for value in dynamic for d, extent in enumerate(value.type.shape) if extent == DYNAMIC]


class Analysis(Facts):
    """A tensor's type must keep a `?` in the dimensions listed in `open`, whatever is learnt about them: their extents
    come from the value itself, or vary around a loop.
    """

    def __init__(self, function: func.Func) -> None:
        self.ops = function.walk()
        super().__init__(function)
        self.open: set[tuple[Value, int]] = set()
        self._original = set(self.ops)
        self._top = function.entry
        self._visit_regions(function)

    def _visit_regions(self, op: Op) -> None:
        for block in (block for region in op.regions for block in region.blocks):
            self._measure(block.args)
            with self.confined_to(block) if WHEN_TAKEN in op.attrs else nullcontext():
                self._visit_block(block)

    def _measure(self, values: Sequence[Value]) -> None:
        """Ask these values for their extents at run time."""
        for value in values:
            if is_dynamic(value.type):
                b = self.solver.builder(self.solver.site(value.owner))
                self.shapes[value] = list(value.type.shape)
                for _, dim in _dynamic_dims([value]):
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
        for position, dim in _dynamic_dims(op.results):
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
        unknowns: list[dict[ValueDim, Polynomial]] = []
        for block in blocks:
            dims = _dynamic_dims(block.args)
            unknowns.append({(i, dim): self._open(block.args[i], dim, block.add_argument(index)) for i, dim in dims})
            self._visit_block(block)
        s.op = op
        tested, advanced = unknowns
        condition, step = before.terminator, after.terminator
        for i, dim in [pair for pair in tested if pair in advanced]:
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
