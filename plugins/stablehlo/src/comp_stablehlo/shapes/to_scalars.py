"""The pass `stablehlo-shapes-to-scalars`. It may run again after passes that make new dynamic tensors.

Afterwards each tensor with a `?` is read through a `shapex.tie_shape`, equal extents are one value, and shape
operands are `tensor.from_elements` of such values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.context import Context
from comp.ir import DYNAMIC, Block, Builder, FunctionType, Op, TensorType, Value, references
from comp.passes import cse
from comp.rewrite import apply_patterns, erase_dead
from comp_shape.extents import make_shape
from comp_shape.shapex import TieShape
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.scan import defined_values
from comp_stablehlo.shapes.analysis import SHAPE_TAKING, Analysis, is_dynamic
from comp_stablehlo.shapes.refinement import Refiner
from comp_stablehlo.shapes.rules import rule_for
from comp_std import cf, func, scf, tensor
from comp_std.checks import types_of
from comp_std.interface import Interface

_NEED_SIZES = frozenset((*SHAPE_TAKING, hlo.GetDimensionSize, tensor.Dim, cf.Assert))


def run(root: Op, context: Context) -> None:
    for function in root.regions[0].entry.ops:
        if isinstance(function, func.Func) and _has_shapes_to_compute(function):
            called = any(function.sym_name in references(op) for op in root.walk() if "call" in op.traits)
            while _Rewrite(function, results_may_change=function.is_public and not called).run():
                pass
            erase_dead(function)
            cse.run(function)
            apply_patterns(function, context.registry.patterns("canonicalize"), fold=True)


def _has_shapes_to_compute(function: Op) -> bool:
    ops = function.walk()
    classes = {type(op) for op in ops}
    if not any(cls.dialect is hlo.stablehlo for cls in classes):
        classes.discard(cf.Assert)
    return not _NEED_SIZES.isdisjoint(classes) or any(map(is_dynamic, {value.type for value in defined_values(ops)}))


class _Rewrite:
    def __init__(self, function: func.Func, results_may_change: bool) -> None:
        for op in function.walk():
            if isinstance(op, TieShape):
                op.replace_with([op.operand])
        self.function = function
        self.results_may_change = results_may_change
        self.analysis = Analysis(function)
        self.solver = self.analysis.solver
        self.refiner = Refiner(self.analysis)

    def run(self) -> bool:
        """Returns whether another round is needed."""
        a = self.analysis
        ops = [op for op in a.ops if op.block is not None]
        affected = [
            op for op in ops if type(op) in _NEED_SIZES or not a.shapes.keys().isdisjoint(op.operands + op.results)
        ]
        declared = {op: types_of(op.operands) for op in affected}
        original = set(ops)
        for value in list(a.shapes):
            self._retype(value, [user for user in value.uses if user in original])
        for op in affected:
            self.solver.op = op
            self._fit_operands(op, declared[op])
            self.refiner.refine(op)
        self.refiner.finish()
        self._update_signature()
        vars(a).clear()  # Its cycles would keep every old op alive until the next collection.
        return self.refiner.made_untied_tensors

    def _retype(self, value: Value, users: list[Op]) -> None:
        """Give a value the most static type that it may have, and its users the most static one that holds."""
        a, owner = self.analysis, value.owner
        shape = a.shape(value)
        known = [size if isinstance(size, int) else DYNAMIC for size in shape]
        value.type = value.type.with_shape(DYNAMIC if (value, d) in a.open else n for d, n in enumerate(known))
        self.solver.op = (owner.parent_op if isinstance(owner, Block) else owner) or self.function
        if users and not value.type.is_static:
            b = self.solver.builder_after(owner)
            value.replace_uses(self._seen_as(b, self._tied(b, value, shape), value.type.with_shape(known)), users)

    def _tied(self, b: Builder, value: Value, shape: list[Any]) -> Value:
        tied, static = value, value.type.shape
        if DYNAMIC in static:
            made = self.solver.shared(static, shape, lambda at: make_shape(at, static, self.refiner.extents(shape)))
            tied = b.emit(TieShape, value, made)
        self.analysis.shapes[tied] = shape
        return tied

    def _seen_as(self, b: Builder, value: Value, type: Any) -> Value:
        if value.type is type or not isinstance(type, TensorType):
            return value
        return self._tied(b, b.emit(tensor.Cast, value, type=type), self.analysis.shape(value))

    def _fit_operands(self, op: Op, declared: Sequence[Any]) -> None:
        """Ops that only pass values on need them in the types of the place where they arrive."""
        parent: Any = op.parent_op
        if isinstance(op, scf.While):
            wanted = types_of(op.before.entry.args)
        elif isinstance(op, scf.Condition):
            wanted = (op.condition.type, *types_of(parent.results))
        elif isinstance(op, scf.Yield):
            wanted = types_of(parent.before.entry.args if isinstance(parent, scf.While) else parent.results)
        elif isinstance(op, func.Return) and self.results_may_change and self._has_plain_results():
            return
        elif op.terminator or (
            rule_for(type(op)) is None and not isinstance(op, (hlo.HloOp, tensor.Dim, tensor.Extract))
        ):
            wanted = tuple(_unbounded(type) for type in declared)
        else:
            return
        b = Builder.before(op)
        op.set_operands([self._seen_as(b, value, type) for value, type in zip(op.operands, wanted, strict=True)])

    def _has_plain_results(self) -> bool:
        """Whether callers see the results in the function's own types, so that these may be refined together."""
        function = self.function
        signature = Interface.of(function).signature or function.function_type
        return len(function.body.blocks) == 1 and signature.results == function.function_type.results

    def _update_signature(self) -> None:
        function, plain = self.function, self._has_plain_results()
        function.update_type()
        if plain and (signature := Interface.of(function).signature):
            Interface.update(function, signature=FunctionType(signature.inputs, function.function_type.results))


def _unbounded(type: Any) -> Any:
    return type.with_shape(type.shape) if isinstance(type, TensorType) else type
