"""Reads the small integer tensors and scalars that describe shapes as sizes that the solver can reason about.

Their arithmetic is taken to be exact: an extent too large for an `i32` is still computed rightly.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DenseAttr, Op, TensorType, Value, constant_of, element_type, f64, i1, i32, i64, index
from comp_shape.extents import BROADCAST
from comp_shape.polynomial import Size, exact_quotient
from comp_shape.solver import Solver
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import element_at
from comp_stablehlo.prepare.constants import MAX_FOLDED_ELEMENTS, MOVEMENT
from comp_std import arith, tensor

Sizes = NDArray[Any]
Formula = Callable[..., Size]


def _missing_extent(s: Solver, count: Size, rest: Size) -> Size:
    """PyTorch fills in a reshape's -1 by dividing one number of elements by another."""
    exact = exact_quotient(s.resolve(count), s.resolve(rest))
    return s.divide(count, rest) if exact is None else exact


def _floor_quotient(s: Solver, x: Size, y: Size) -> Size:
    quotient = s.divide(x, y)
    if s.at_least(x, 0) == 1 and s.at_least(y, 0) == 1:
        return quotient
    rest = x - quotient * y
    return quotient - s.select(s.at_least(rest if s.at_least(y, 0) == 1 else rest * y, 0), 0, 1)


def _by_class(*rows: tuple[Any, ...]) -> dict[Any, Formula]:
    return {cls: formula for *classes, formula in rows for cls in classes}


_OF_INTEGERS = _by_class(
    (hlo.Add, arith.AddI, lambda s, x, y: s.bounded(x + y)),
    (hlo.Subtract, arith.SubI, lambda s, x, y: s.bounded(x - y)),
    (hlo.Multiply, arith.MulI, lambda s, x, y: s.bounded(x * y)),
    (hlo.Divide, arith.DivSI, Solver.divide),
    (arith.FloorDivSI, _floor_quotient),
    (arith.DivUI, _missing_extent),
    (hlo.Remainder, arith.RemSI, Solver.remainder),
    (hlo.Maximum, arith.MaxSI, Solver.maximum),
    (hlo.Minimum, arith.MinSI, Solver.minimum),
    (hlo.Select, arith.Select, Solver.select),
    (hlo.Convert, arith.IndexCast, arith.ExtSI, arith.TruncI, lambda s, x: x),
    (hlo.Negate, lambda s, x: -x),
    (hlo.Abs, lambda s, x: s.maximum(x, -x)),
    (hlo.Sign, lambda s, x: s.maximum(s.minimum(x, 1), -1)),
    (hlo.Clamp, lambda s, low, x, high: s.minimum(s.maximum(x, low), high)),
)
_OF_TRUTHS = _by_class(
    (hlo.And, arith.AndI, Solver.both), (hlo.Or, arith.OrI, Solver.either), (hlo.Not, Solver.negation)
)
_COMPARISONS: dict[str, Formula] = {
    "eq": Solver.equal,
    "ne": lambda s, x, y: s.negation(s.equal(x, y)),
    "ge": Solver.at_least,
    "gt": lambda s, x, y: s.at_least(x, y + 1),
    "le": lambda s, x, y: s.at_least(y, x),
    "lt": lambda s, x, y: s.at_least(y, x + 1),
}


def _formula(op: Op) -> Formula | None:
    if BROADCAST in op.attrs:
        return lambda s, y, x: s.broadcast(x, y)
    if isinstance(op, hlo.Compare):
        return None if op.compare_type == "UNSIGNED" else _COMPARISONS[op.direction.lower()]
    if isinstance(op, arith.CmpI):
        return None if element_type(op.lhs.type) is i1 else _COMPARISONS.get(op.predicate.removeprefix("s"))
    if isinstance(op, arith.Cast) and element_type(op.operand.type) is i1:
        return None
    return (_OF_TRUTHS if element_type(op.results[0].type) is i1 else _OF_INTEGERS).get(type(op))


def _is_traceable(value: Value) -> bool:
    type = value.type
    small = not isinstance(type, TensorType) or (type.is_static and type.size <= MAX_FOLDED_ELEMENTS)
    return small and element_type(type) in (i1, i32, i64, index)


def _integer_behind(value: Value) -> Value | None:
    """PyTorch finds the length of a range as ceil(f64(n)), which is n for any extent."""
    op = value.owner
    while type(op) in (hlo.Ceil, hlo.Floor):
        op = op.operands[0].owner  # type: ignore[union-attr]
    exact = value.type.element is f64 and isinstance(op, hlo.Convert) and _is_traceable(op.operand)
    return op.operands[0] if exact else None  # type: ignore[union-attr]


class Tracer:
    """`shape_of` gives the sizes of a tensor that has been visited."""

    def __init__(self, solver: Solver, shape_of: Callable[[Value], list[Size]]) -> None:
        self.solver = solver
        self.shape_of = shape_of
        self._known: dict[Value, Sizes] = {}

    def sizes(self, value: Value) -> list[Size]:
        """The elements of an integer tensor in row-major order, or of a scalar."""
        work = [value]
        while work:
            top = work[-1]
            needed = None if top in self._known else self._inputs(top)
            missing = [operand for operand in needed or () if operand not in self._known]
            if missing:
                work += missing
                continue
            if top not in self._known:
                found = self._read(top) if needed is None else self._evaluate(top, [self._known[v] for v in needed])
                self._known[top] = np.asarray(found, object)
            work.pop()
        return [self.solver.resolve(size) for size in self._known[value].flat]

    def _inputs(self, value: Value) -> tuple[Value, ...] | None:
        """What the value is computed from, or None if it is to be read at run time."""
        op = value.owner
        if not isinstance(op, Op):
            return None
        if op.constant or isinstance(op, hlo.GetDimensionSize):
            return ()
        if BROADCAST in op.attrs:
            return op.operands[1:]
        if type(op) is hlo.Convert and _is_traceable(value) and (whole := _integer_behind(op.operands[0])):
            return (whole,) if value.type.element is not i1 else None
        if isinstance(op, (tensor.Dim, tensor.Extract)):
            if None in map(arith.integer_of, op.operands[1:]):
                return None
            if isinstance(op, tensor.Dim):
                return () if isinstance(op.source.type, TensorType) else None
        elif not (type(op) in MOVEMENT or isinstance(op, (tensor.FromElements, tensor.Cast)) or _formula(op)):
            return None
        if isinstance(op, tensor.Cast):
            return op.operands
        return op.operands if all(map(_is_traceable, (value, *op.operands))) else None

    def _evaluate(self, value: Value, inputs: list[Sizes]) -> Any:
        op: Any = value.owner
        if op.constant:
            known = constant_of(value)
            array = known.array if isinstance(known, DenseAttr) else np.asarray(known)
            return np.array([int(element) for element in array.flat], object).reshape(array.shape)
        if isinstance(op, hlo.GetDimensionSize):
            return self.shape_of(op.operand)[op.dim]
        if isinstance(op, tensor.Dim):
            return self.shape_of(op.source)[arith.integer_of(op.index) or 0]
        if isinstance(op, tensor.Extract):
            position = tuple([item.item() for item in inputs[1:]])
            if not all(0 <= i < extent for i, extent in zip(position, inputs[0].shape, strict=True)):
                raise op.error(f"reads outside {op.source.type}")
            return inputs[0][position]
        if isinstance(op, tensor.FromElements):
            return np.array([item.item() for item in inputs], object).reshape(value.type.shape)
        if isinstance(op, tensor.Cast):
            return inputs[0]
        if type(op) in MOVEMENT:
            return MOVEMENT[type(op)](op, *inputs)
        formula: Any = _formula(op)
        if not isinstance(value.type, TensorType) or not value.type.rank:
            return formula(self.solver, *(item.item() for item in inputs))
        return np.frompyfunc(lambda *sizes: formula(self.solver, *sizes), len(inputs), 1)(*inputs)

    def _read(self, value: Value) -> Any:
        site = self.solver.site(value.owner)
        b = self.solver.builder(site)
        if not isinstance(value.type, TensorType):
            scalar = value if value.type in (i1, index) else b.emit(arith.IndexCast, value, type=index)
            return self.solver.unknown(scalar, site)
        shape: list[Any] = self.shape_of(value)
        if not all(isinstance(size, int) for size in shape):
            raise self.solver.op.error(f"needs a shape operand of known length, got {value.type}")
        found = np.empty(shape, object)
        for position in np.ndindex(*shape):
            if value.type.element is i1:
                scalar = b.emit(tensor.Extract, value, [arith.constant(b, i) for i in position])
            else:
                scalar = element_at(b, value, *position)
            found[position] = self.solver.unknown(scalar, site)
        return found
