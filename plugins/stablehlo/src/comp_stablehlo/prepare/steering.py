"""The pass `stablehlo-steering-to-host`: integers that steer loops, branches and slices are computed as host scalars.

A counter or a bound then costs a VM instruction instead of a kernel and a buffer. Where a kernel needs such a value,
it reads `tensor.from_elements` of the scalar.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.context import Context
from comp.ir import Block, Builder, Op, Value, i1, i32, i64
from comp.rewrite import erase_dead
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.constants import splat_of
from comp_std import arith, func, scf, tensor

_SCALARS = {hlo.scalar(element) for element in (i1, i32, i64)}
_Lowering = Callable[..., Value]


def _plain(cls: Any) -> _Lowering:
    return lambda b, op, *operands: b.emit(cls, *operands)


def _negate(b: Builder, op: Op, x: Value) -> Value:
    return b.emit(arith.SubI, arith.constant(b, 0, x.type), x)


def _clamp(b: Builder, op: Op, low: Value, x: Value, high: Value) -> Value:
    return b.emit(arith.MinSI, b.emit(arith.MaxSI, x, low), high)


def _compare(b: Builder, op: hlo.Compare, x: Value, y: Value) -> Value:
    sign = "" if op.direction in ("EQ", "NE") else "u" if x.type is i1 or op.compare_type == "UNSIGNED" else "s"
    return b.emit(arith.CmpI, x, y, predicate=sign + op.direction.lower())


def _convert(b: Builder, op: Op, x: Value) -> Value:
    target = op.results[0].type.element
    if target is x.type:
        return x
    if target is i1:
        return b.emit(arith.CmpI, x, arith.constant(b, 0, x.type), predicate="ne")
    return b.emit(arith.ExtUI if x.type is i1 else arith.ExtSI if target is i64 else arith.TruncI, x, type=target)


_OF_ANY: dict[Any, _Lowering] = {
    hlo.And: _plain(arith.AndI),
    hlo.Or: _plain(arith.OrI),
    hlo.Xor: _plain(arith.XOrI),
    hlo.Not: lambda b, op, x: b.emit(arith.XOrI, x, arith.constant(b, -1, x.type)),
    hlo.Select: _plain(arith.Select),
    hlo.Compare: _compare,
    hlo.Convert: _convert,
}
# On the host these may trap or be undefined, unless their second operand is a constant in the range given.
_GUARDED: dict[Any, tuple[Any, range]] = {
    hlo.Divide: (arith.DivSI, range(1, 1 << 63)),
    hlo.Remainder: (arith.RemSI, range(1, 1 << 63)),
    hlo.ShiftLeft: (arith.ShLI, range(32)),
    hlo.ShiftRightArithmetic: (arith.ShRSI, range(32)),
    hlo.ShiftRightLogical: (arith.ShRUI, range(32)),
}
_OF_INTEGERS: dict[Any, _Lowering] = {
    **_OF_ANY,
    **{cls: _plain(scalar) for cls, (scalar, _) in _GUARDED.items()},
    hlo.Add: _plain(arith.AddI),
    hlo.Subtract: _plain(arith.SubI),
    hlo.Multiply: _plain(arith.MulI),
    hlo.Maximum: _plain(arith.MaxSI),
    hlo.Minimum: _plain(arith.MinSI),
    hlo.Negate: _negate,
    hlo.Abs: lambda b, op, x: b.emit(arith.MaxSI, x, _negate(b, op, x)),
    hlo.Sign: lambda b, op, x: _clamp(b, op, arith.constant(b, -1, x.type), x, arith.constant(b, 1, x.type)),
    hlo.Clamp: _clamp,
}


def run(root: Op, context: Context) -> None:
    ops = root.walk()
    readers = [op for op in ops if type(op) in _READERS]
    steering = _steering([value for op in readers if _on_host(op) for value in op.operands[_READERS[type(op)] :]])
    if not steering:
        return
    for op in ops:
        if isinstance(op, scf.While):
            _carry_scalars(op, [result.index for result in op.results if result in steering])
        elif op.results and op.results[0] in steering:
            b = Builder.before(op)
            scalar = _OF_INTEGERS[type(op)](b, op, *(_scalar(b, operand) for operand in op.operands))
            op.replace_with([_tensor(b, scalar)])
    for op in root.walk():
        if isinstance(op, tensor.Extract) and not op.indices and isinstance(op.source.owner, tensor.FromElements):
            op.replace_with(op.source.owner.operands)
    erase_dead(root)


_READERS: dict[type, int] = {tensor.Extract: 0, hlo.DynamicSlice: 1, hlo.DynamicUpdateSlice: 2}
"""The ops that are steered, and their first operand that steers."""


def _on_host(op: Op) -> bool:
    """The regions of reductions and their like end up inside kernels."""
    parent = op.parent_op
    while parent is not None and parent.dialect is scf.scf:
        parent = parent.parent_op
    return isinstance(parent, func.Func)


def _has_scalar_form(op: Op) -> bool:
    table = _OF_ANY if op.results[0].type.element is i1 else _OF_INTEGERS
    if type(op) not in table or not all(operand.type in _SCALARS for operand in op.operands):
        return False
    if type(op) in _GUARDED:
        known = splat_of(op.operands[1])
        return known is not None and int(known) in _GUARDED[type(op)][1]
    return True


def _steering(work: list[Value]) -> set[Value]:
    """The results, of arithmetic and of loops, from which the given values are computed."""
    found: set[Value] = set()
    while work:
        value = work.pop()
        if value.type not in _SCALARS:
            continue
        owner, i = value.owner, value.index
        op = owner.parent_op if isinstance(owner, Block) else owner
        if isinstance(op, scf.While):
            passed = op.before.entry.terminator.operands[1 + i : 2 + i]
            if passed and list(passed) == op.before.entry.args[i : i + 1] and op.results[i] not in found:
                found.add(op.results[i])
                work += [op.operands[i], op.after.entry.terminator.operands[i]]
        elif op is owner and value not in found and _has_scalar_form(op):
            found.add(value)
            work += op.operands
    return found


def _scalar(b: Builder, value: Value) -> Value:
    if isinstance(value.owner, tensor.FromElements):
        return value.owner.operands[0]
    known = splat_of(value)
    return b.emit(tensor.Extract, value, []) if known is None else arith.constant(b, int(known), value.type.element)


def _tensor(b: Builder, scalar: Value) -> Value:
    return b.emit(tensor.FromElements, [scalar], type=hlo.scalar(scalar.type))


def _carry_scalars(loop: scf.While, positions: list[int]) -> None:
    before, after = loop.before.entry, loop.after.entry
    for i in positions:
        places = [(block.args[i], Builder(block, block.first, loop.loc)) for block in (before, after)]
        for value, b in [*places, (loop.results[i], Builder.after(loop))]:
            users, value.type = list(value.uses), value.type.element
            value.replace_uses(_tensor(b, value), users)
        for op, position in ((loop, i), (before.terminator, i + 1), (after.terminator, i)):
            op.set_operand(position, _scalar(Builder.before(op), op.operands[position]))
