"""Emits the code for a tensor's element at an index, by following its producers back to memory.

Views cost nothing but index arithmetic. What is the same in every lane stays a scalar.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import Block, Op, TensorType, Type, Value, VectorType
from comp_affine.index import Expr, Var
from comp_codegen import memory
from comp_codegen.arithmetic import on_lanes, resized
from comp_codegen.kernel import Function, Values
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, lanes_where
from comp_linalg.indexing import Index, Indexer, Mapped, is_elementwise
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Reduce
from comp_std import arith

_DIVISIONS = (arith.DivSI, arith.DivUI, arith.RemSI, arith.RemUI, arith.FloorDivSI, arith.CeilDivSI, arith.CeilDivUI)


class Elements:
    """`buffers` holds the tensors that are in memory; `given` the scalars, and elements that are already at hand."""

    def __init__(self, f: Function, indexer: Indexer) -> None:
        self.f, self.indexer = f, indexer
        self.buffers: dict[Value, Buffer] = {}
        self.given: dict[Value, Value] = {}
        self.copies: dict[tuple[Value, Expr], Buffer] = {}  # better places to read a tensor, by the usual address

    def at(self, value: Value, at: Index, point: Point) -> Value:
        known, given = point.known, self.given
        at = at if getattr(value.type, "shape", ()) else ()
        pending = [value]
        while pending:  # Elementwise chains are long, and keep their index: walk them without recursing.
            top = pending[-1]
            if (top, at) in known:
                pending.pop()
            elif top in given:
                known[top, at] = given[top]
            elif top in self.buffers or not is_elementwise(top.owner):
                known[top, at] = self._leaf(top, at, point)
            else:
                op: Any = top.owner
                missing = [operand for operand in op.operands if (operand, at) not in known]
                pending += reversed(missing)
                if not missing:
                    operands = self._safe(op, [known[each, at] for each in op.operands], point)
                    known[top, at] = self.apply(op, operands)[top.index]
        return known[value, at]

    def _safe(self, op: Op, operands: list[Value], point: Point) -> list[Value]:
        """Idle lanes may hold zeros, which must not reach a division."""
        if point.mask is None or type(op) not in _DIVISIONS or arith.integer_of(op.operands[1]) is not None:
            return operands
        f, (dividend, divisor) = self.f, operands
        is_zero = f.pure(arith.CmpI, divisor, f.constant(0, divisor.type), predicate="eq")
        return [dividend, f.pure(arith.Select, is_zero, f.constant(1, divisor.type), divisor)]

    def apply(self, op: Op, operands: Values) -> Values:
        """An elementwise op on scalars and vectors."""
        f, kind = self.f, op.results[0].type
        kind = kind.element if type(kind) is TensorType else kind
        for operand in operands:
            if type(operand.type) is VectorType:
                operands = [f.broadcast(each, operand.type.size) for each in operands]
                kind = operand.type.with_element(kind)
                break
        return f.pure(type(op), *operands, type=None if len(op.results) > 1 else kind, **op.attrs).owner.results  # type: ignore[union-attr]

    def call(self, body: Block, arguments: Values) -> list[Value]:
        """The scalar body of a reduction, scan or scatter, on scalars and vectors."""
        values = dict(zip(body.args, arguments, strict=True))
        for op in body.ops[:-1]:
            if op.constant:
                values[op.results[0]] = self.f.constant(op.attrs["value"], op.results[0].type)
            elif is_elementwise(op):
                values.update(zip(op.results, self.apply(op, [values[each] for each in op.operands]), strict=True))
            else:
                raise op.error("cannot be compiled inside the body of a reduction, scan or scatter")
        return [values[value] for value in body.terminator.operands]

    def mapped(self, op: Any, at: Index, point: Point) -> Mapped:
        """An op's map at an index, with its symbols loaded."""

        def load(symbol: Value, at: Index, var: Var) -> Expr:
            return self.f.bind(self.at(symbol, at, point), var.low, var.high)

        return self.indexer.apply(op, at, load)

    def constant(self, number: Any, type: Type) -> Value:
        return self.f.constant(number, type)

    def integer(self, number: Expr, type: Type, point: Point) -> Value:
        f, number = self.f, number.substitute(point.where)
        if point.lane is None or f.varying.isdisjoint(number.variables):
            return resized(f, f.index(number), type) if number.terms else f.constant(number.offset, type)
        return resized(f, on_lanes(f, number, point.lane), VectorType((point.width,), type))

    def fold(self, op: Reduce, at: Index, point: Point) -> Values:
        raise op.error("can be compiled only inside a dispatch")

    def guarded(
        self, guards: Sequence[Expr], point: Point, then: Callable[[Point], Any], otherwise: Callable[[Point], Any]
    ) -> Values:
        """`then` at the lanes where no guard is negative, and `otherwise` at the rest."""
        f, uniform, by_lane = self.f, [], []
        for guard in guards:
            guard = guard.substitute(point.where)
            if point.lane and not f.varying.isdisjoint(guard.variables):
                # A boundary that falls between vectors is one test for all lanes.
                coarse = guard // (point.width * abs(guard.factor(point.lane) or 1))
                guard = coarse if f.varying.isdisjoint(coarse.variables) else guard
            if f.varying.isdisjoint(guard.variables) or guard.high < 0:
                uniform.append(guard)
            elif guard.low < 0:
                by_lane.append(guard)

        # Lanes that mix both sides need `otherwise` in either branch. Emitting it twice would double with each nesting.
        others = otherwise(point) if by_lane else None

        def inside() -> Any:
            here = point.moved({}) if any(guard.low < 0 for guard in uniform) else point
            if others is None:
                return then(here)
            assert point.lane is not None
            mask = f.all([lanes_where(f, guard, point.lane) for guard in by_lane])
            pairs = zip(then(here.masked(f, mask)), others, strict=True)
            return [f.pure(arith.Select, mask, *(f.broadcast(each, point.width) for each in pair)) for pair in pairs]

        return f.when(uniform, inside, lambda: otherwise(point.moved({})) if others is None else others)

    def _leaf(self, value: Value, at: Index, point: Point) -> Value:
        buffer = self.buffers.get(value)
        if buffer is None:
            return meaning_of(value.owner).element(value, value.owner, at, self, point)
        if self.copies:
            buffer = self.copies.get((value, buffer.address(at)), buffer)
        return memory.load(self.f, buffer, at, point)
