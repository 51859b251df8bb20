"""The pass `stablehlo-steering-to-host`: integers that steer loops, branches and slices are computed as host scalars.

A counter or a bound then costs a VM instruction instead of a kernel and a buffer. Where a kernel needs such a value,
it reads `tensor.from_elements` of the scalar.
"""

from __future__ import annotations

from comp.context import Context
from comp.ir import Block, Builder, Op, Value, i1, i32, i64
from comp.rewrite import erase_dead
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.constants import splat_of
from comp_stablehlo.scalars.arithmetic import Arithmetic
from comp_stablehlo.scalars.tables import lower_elementwise
from comp_std import arith, func, scf, tensor

_SCALARS = {hlo.scalar(element) for element in (i1, i32, i64)}
# The ops that become arithmetic which the VM has.
_ON_HOST = frozenset(
    {hlo.Add, hlo.Subtract, hlo.Multiply, hlo.Divide, hlo.Remainder, hlo.Negate, hlo.Abs, hlo.Sign}
    | {hlo.And, hlo.Or, hlo.Xor, hlo.Not, hlo.ShiftLeft, hlo.ShiftRightArithmetic, hlo.ShiftRightLogical}
    | {hlo.Maximum, hlo.Minimum, hlo.Clamp, hlo.Compare, hlo.Select, hlo.Convert}
)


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
            scalars = lower_elementwise(op, Arithmetic(b), [[_scalar(b, operand)] for operand in op.operands])
            op.replace_with([_tensor(b, scalar) for scalar in scalars or ()])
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
    return type(op) in _ON_HOST and all(operand.type in _SCALARS for operand in op.operands)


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
