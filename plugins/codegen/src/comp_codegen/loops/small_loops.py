"""The pass `codegen-small-loops`: a loop that works on a few numbers at a time becomes one kernel.

Its state then stays in registers, where the host would launch several kernels for each iteration.
"""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Builder, Op, TensorType, Value, i1
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel, flat
from comp_codegen.loops.scalarizer import Held, Scalarizer, Unsuitable, Version, is_small
from comp_hal.host import DIVISIONS, host_functions
from comp_hal.ops import UNTIED, Dispatch
from comp_linalg.costs import CostModel, op_cycles
from comp_linalg.ext import Scatter
from comp_linalg.indexing import is_elementwise
from comp_linalg.matrices import MatrixOp
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Reduce, View
from comp_shape.extents import extents
from comp_std import arith, cf, scf, tensor


def run(module: Op, context: Context) -> None:
    loops = [op for function in host_functions(module) for op in function.walk() if isinstance(op, scf.While)]
    library = Library(module, context) if loops else None
    for loop in loops:
        if library and loop.block is not None and _is_promising(loop):  # An inner loop goes with its outer one.
            try:
                _outline(loop, library)
            except Unsuitable:
                continue


def _is_promising(loop: scf.While) -> bool:
    """Whether scalar code would be the faster."""
    scalar_ops = scalar_cycles = vector_cycles = 0
    for op in loop.walk():
        if not (op.pure or op.terminator or _is_steady_check(op, loop)):
            return False
        scalar_ops += _choosing_ops(op, loop)
        if isinstance(op, MatrixOp):  # Its own kernel would be scalar code too.
            scalar_ops += op.problems * op.problem_steps
        if not is_elementwise(op) and type(op) is not Reduce:
            continue
        domain = meaning_of(op).domain(op)
        if not is_small(domain) or _may_trap(op):
            return False
        size = domain.type.size if isinstance(domain.type, TensorType) else 1
        scalar_ops += size
        scalar_cycles += size * op_cycles(op)
        vector_cycles += op_cycles(op)
    allowed_cycles = CostModel.launch_cycles + CostModel.scalar_slowdown * vector_cycles
    return scalar_ops <= CostModel.most_scalar_ops and scalar_cycles <= allowed_cycles


def _choosing_ops(op: Op, loop: scf.While) -> int:
    """Registers have no addresses: an element at a computed index takes a test and a select for each of them."""
    if not isinstance(op, (View, Scatter)) or not op.symbols:
        return 0
    indexed, moved = (op.source, op.result) if isinstance(op, View) else (op.targets[0], op.updates[0])
    if not (is_small(indexed) and is_small(moved)) or indexed.block is loop.block:
        return 0
    return 2 * indexed.type.size * moved.type.size


def _is_steady_check(op: Op, loop: scf.While) -> bool:
    """Whether it is an assertion that every iteration makes alike, as those of dynamic extents are."""
    blocks = (loop.before.entry, loop.after.entry)
    if not isinstance(op, cf.Assert) or op.block is not loop.after.entry:
        return False
    test = op.condition.owner
    compared = test.operands if isinstance(test, arith.CmpI) else (op.condition,)
    return not any(value.block in blocks for value in (*compared, *op.values))


def _check_beforehand(loop: scf.While, b: Builder) -> None:
    """Make the body's assertions once, if the body is going to run."""
    checks = [op for op in loop.after.entry.ops if isinstance(op, cf.Assert)]
    if not checks:
        return
    is_skipped = b.emit(arith.XOrI, b.inline(loop.before.entry, loop.inits)[0], arith.constant(b, 1, i1))
    for check in checks:
        if isinstance(check.condition.owner, arith.CmpI) and check.condition.block is not loop.block:
            check.set_operand(0, b.insert(check.condition.owner.clone({})).results[0])
        check.set_operand(0, b.emit(arith.OrI, check.condition, is_skipped))
        check.move_before(loop)


def _may_trap(op: Any) -> bool:
    """The host reports a division by zero, so its own divisions need not be guarded as those of tensors are."""
    is_on_host = (
        isinstance(op, DIVISIONS) and op.parent_op.dialect is scf.scf and not isinstance(op.lhs.type, TensorType)
    )
    return is_on_host and arith.integer_of(op.rhs) in (None, 0, -1)


def _outline(loop: scf.While, library: Library) -> None:
    f = Kernel(library.machine, loop.loc)
    scalarizer = Scalarizer(f)
    updated: dict[Value, int] = {}  # each output buffer, and the init that it starts as
    inits: list[Held] = []
    for position, init in enumerate(loop.inits):
        if is_small(init):
            inits.append(scalarizer.whole(init))
        else:
            f.input(position, flat(init.type.element), keep=True)
            buffer = f.output(init.type.element)
            updated[buffer] = position
            inits.append(scalarizer.renew(buffer))
    outcome = dict(zip(loop.results, scalarizer.loop(loop, inits), strict=True))
    stored = [result for result, held in outcome.items() if result.uses and isinstance(held, list)]
    for result in stored:
        scalarizer.store(result, outcome[result])
    launch = f.launch(library.name("loop"))
    library.add(launch.function)

    b, big = Builder.before(loop), [loop.inits[position] for position in updated.values()]
    _check_beforehand(loop, b)
    dispatch = b.create(
        Dispatch,
        arith.constant(b, 1),
        arith.constant(b, 0),
        [loop.inits[key] if isinstance(key, int) else _outside(key, b) for key in launch.inputs],
        [extent for init in big for extent in extents(init, b) if isinstance(extent, Value)],
        types=[
            value.type if isinstance(value.type, TensorType) else TensorType((), value.type) for value in big + stored
        ],
        kernel=launch.function.sym_name,
        tied=(*map(launch.inputs.index, updated.values()), *[UNTIED] * len(stored)),
        unbounded=True,
    )
    by_buffer = dict(zip(updated, dispatch.results))
    for result, held in outcome.items():
        if isinstance(held, Version):
            result.replace_uses(by_buffer[held.memref])
    for result, value in zip(stored, dispatch.results[len(big) :], strict=True):
        result.replace_uses(value if value.type is result.type else b.emit(tensor.Extract, value, ()))
    loop.erase()


def _outside(value: Value, b: Builder) -> Value:
    """An input of the kernel. A table of constants may stand inside the loop, which is about to go."""
    return b.insert(value.owner.clone({})).results[0] if isinstance(value.owner, arith.Constant) else value
