"""The pass `codegen-permutations`: a loop that exchanges elements as `matrix.lu` exchanged rows is one of its results.

JAX follows each LU with such a loop, to turn the pivots into a permutation. The loop is recognised by what it
computes: its integers are followed as index expressions, whose ranges make all its clamps and wraps fall away.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from comp import Context
from comp.ir import Builder, Op, Value, i32, i64
from comp.rewrite import erase_dead
from comp_affine.index import ZERO, Expr, counter, expr, maximum, minimum
from comp_linalg import build
from comp_linalg.ext import Scatter
from comp_linalg.matrices import Lu, size_of
from comp_linalg.ops import Iota, View
from comp_std import arith, scf, tensor
from comp_std.regions import forwards_arguments

Index = tuple[Expr, ...]

_ARITHMETIC: dict[type, Any] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MaxSI: maximum,
    arith.MinSI: minimum,
    **dict.fromkeys((arith.ExtSI, arith.TruncI, arith.IndexCast, tensor.FromElements), lambda x: x),
}
_I32 = range(-(1 << 31), 1 << 31)


class _Unknown(Exception):
    """The loop does something else."""


def _expect(condition: Any) -> None:
    if not condition:
        raise _Unknown


def run(module: Op, context: Context) -> None:
    ops = module.walk()
    if not any(isinstance(op, Lu) for op in ops):
        return
    for loop in ops:
        used = [result for result in loop.results if result.uses] if isinstance(loop, scf.While) else ()
        if len(used) == 1 and isinstance(loop, scf.While) and forwards_arguments(loop) and loop.is_effect_free:
            try:
                used[0].replace_uses(_Round(loop, used[0].index).permutation())
            except _Unknown:
                continue
            loop.erase()
    erase_dead(module)


class _Round:
    """One round of a loop, whose state at `position` may be a permutation in the making."""

    def __init__(self, loop: scf.While, position: int) -> None:
        self.loop, self.body = loop, loop.after.entry
        self.state = self.body.args[position]
        test: Any = loop.before.entry.terminator.operands[0].owner
        _expect(getattr(self.state.type, "shape", ()) and self.state.type.is_static)
        _expect(self.state.type.element in (i32, i64) and isinstance(test, arith.CmpI) and test.predicate == "slt")
        _expect(test.lhs.owner is loop.before.entry and (arith.integer_of(test.rhs) or 0) > 0)
        self.trips = arith.integer_of(test.rhs) or 0
        self.number = counter("round", self.trips).expr
        self.reads: dict[tuple[Value, Index], Expr] = {}  # of the state and the pivots, each as a variable
        self._element(self.body.args[test.lhs.index], ())

    def permutation(self) -> Value:
        domain = build.Domain(self.state.type.shape)
        *batch, row = domain.indices
        _expect(self._element(self.loop.inits[self.state.index], (*batch, row)) is row)
        second: Any = self.body.terminator.operands[self.state.index].owner
        later = self._write(second, batch)
        first: Any = second.targets[0].owner
        writes = {later, self._write(first, batch)}
        pivots: Any = [(value.owner, at, read) for (value, at), read in self.reads.items() if value is not self.state]
        _expect(first.targets[0] is self.state and len(pivots) == 1)
        ((lu, (step, _, *problem), pivot),) = pivots
        here, there = (self.reads.get((self.state, (*batch, at))) for at in (self.number, pivot))
        _expect(writes == {(self.number, there), (pivot, here)} and step is self.number and lu.block is not self.body)
        rows, columns = size_of(lu.operands[0])
        _expect((rows, min(rows, columns)) == (self.state.type.shape[-1], self.trips))
        _expect(all(at.variables <= set(domain.variables[:-1]) for at in problem))
        b = Builder.before(self.loop)
        made = build.view(b, lu.results[3], domain, [row, 0, *problem])
        return made if made.type is self.state.type else b.emit(arith.ExtSI, made, type=self.state.type)

    def _write(self, op: Any, batch: Sequence[Expr]) -> tuple[Expr, Expr]:
        """Where a scatter puts one element in each row, and which."""
        _expect(isinstance(op, Scatter) and len(op.targets) == 1 and not op.body.blocks)
        places = {at.atom: own for at, own in zip(op.map.results, batch)}
        shape = op.updates[0].type.shape
        at = tuple(places.get(var, ZERO) for var in op.map.variables[: len(shape)])
        _expect(all(each.high + 1 == extent for each, extent in zip(at, shape, strict=True)))
        *rows, position = self._mapped(op, at)
        _expect(rows == list(batch))
        return position, self._element(op.updates[0], at)

    def _mapped(self, op: Any, at: Index) -> Index:
        values = dict(zip(op.map.variables, (*at, *(self._element(symbol, at) for symbol in op.symbols)), strict=True))
        _expect(all(guard.substitute(values).low >= 0 for guard in op.map.guards))
        return tuple(each.substitute(values) for each in op.map.results)

    def _read(self, value: Value, at: Index, extent: int) -> Expr:
        return self.reads.setdefault((value, at), counter(f"read{len(self.reads)}", extent).expr)

    def _element(self, value: Value, at: Index) -> Expr:
        found = self._follow(value, at if getattr(value.type, "shape", ()) else ())
        width = getattr(getattr(value.type, "element", value.type), "width", 64)
        _expect(width >= 32 and found.low in _I32 and found.high in _I32)  # So nothing wraps.
        return found

    def _follow(self, value: Value, at: Index) -> Expr:
        op: Any = value.owner
        if (known := arith.integer_of(value)) is not None:
            return expr(known)
        if value is self.state:
            return self._read(value, at, value.type.shape[-1])
        if op is self.body:
            step: Any = self.body.terminator.operands[value.index].owner
            _expect(isinstance(step, arith.AddI) and step.lhs is value and arith.integer_of(step.rhs) == 1)
            _expect(arith.integer_of(self.loop.inits[value.index]) == 0)
            return self.number
        match op:
            case Lu() if value.index == 1:
                return self._read(value, at, size_of(op.a)[0]) + 1
            case View():
                return self._element(op.source, self._mapped(op, at))
            case Iota():
                return self._mapped(op, at)[0]
            case tensor.Extract():
                return self._element(op.source, tuple(self._element(each, ()) for each in op.indices))
            case arith.Select():
                test: Any = op.operands[0].owner
                _expect(isinstance(test, arith.CmpI) and test.predicate == "slt")
                _expect((self._element(test.lhs, at) - self._element(test.rhs, at)).low >= 0)
                return self._element(op.operands[2], at)
        _expect(type(op) in _ARITHMETIC and (type(op) is not tensor.FromElements or len(op.operands) == 1))
        return _ARITHMETIC[type(op)](*(self._element(operand, at) for operand in op.operands))  # type: ignore[no-any-return]
