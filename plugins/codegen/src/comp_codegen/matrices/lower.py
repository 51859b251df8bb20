"""Each op of the matrix dialect becomes a kernel and its launch. Equal ops share a kernel."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from comp.ir import Builder, Value, attributes_key
from comp_affine.index import Expr, expr, minimum
from comp_codegen.analysis.pieces import piece
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel, Launch, flat
from comp_codegen.matrices.numbers import Number
from comp_codegen.matrices.panels import PANEL_ROUTINES
from comp_codegen.matrices.routines import ROUTINES
from comp_codegen.matrices.workspaces import Held, Looped, RowWise, Stored, Unrolled, Workspace
from comp_hal.ops import Dispatch
from comp_linalg.costs import CostModel
from comp_linalg.matrices import MatrixOp, size_of
from comp_std import arith


def lower_matrices(ops: Sequence[MatrixOp], library: Library) -> None:
    launches: dict[Hashable, Launch] = {}
    for op in ops:
        wanted = [result for result in op.results if result.uses]
        key = type(op), attributes_key(op.attrs), *(x.type for x in op.operands), *(x.index for x in wanted)
        if wanted and key not in launches:
            f = Kernel(library.machine, op.loc)
            if (
                op.problems == 1
                and type(op) in PANEL_ROUTINES
                and size_of(op.operands[0])[0] >= CostModel.least_panel_rows
            ):
                PANEL_ROUTINES[type(op)](f, library, op)
            else:
                _emit(f, op)
            launches[key] = f.launch(library.name(op.op_name.partition(".")[2]))
            library.add(launches[key].function)
        if wanted:
            _launch(op, launches[key], wanted)
        op.erase()


def _launch(op: MatrixOp, launch: Launch, wanted: Sequence[Value]) -> None:
    b = Builder.before(op)
    dispatch = b.create(
        Dispatch,
        *(arith.constant(b, size.offset) for size in (launch.tasks, launch.scratch)),
        [op.operands[position] for position in launch.inputs],
        (),
        types=[result.type for result in wanted],
        kernel=launch.function.sym_name,
        flops=2 * op.problems * op.problem_steps,
    )
    for result, value in zip(wanted, dispatch.results, strict=True):
        result.replace_uses(value)


def _emit(f: Kernel, op: MatrixOp) -> None:
    element, count = op.operands[0].type.element, op.problems
    width = min(f.lanes(element), 1 << count.bit_length() - 1)
    inputs = [f.input(position, flat(element)) for position in range(len(op.operands))]
    outputs = {result: f.output(result.type.element) for result in op.results if result.uses}
    w: Workspace = Looped(f, width) if count > 1 else RowWise(f)
    w = Unrolled(f, width) if op.problem_steps <= CostModel.most_unrolled_matrix_steps else w

    def solve(number: Expr) -> None:
        first = f.settle(minimum(number * width, count - width))  # The last vector goes back over its neighbour.

        def stored(memref: Value, value: Value, written: int | None) -> Stored:
            return Stored(f, f.advance(memref, first), size_of(value), width, count, written=written)

        operands = [stored(memref, operand, 0) for memref, operand in zip(inputs, op.operands, strict=True)]
        for result, found in zip(op.results, ROUTINES[type(op)](w, op, *operands), strict=True):
            if result in outputs:
                w.assign(stored(outputs[result], result, None), found)

    vectors, cycles = -(-count // width), op.problem_steps * CostModel.matrix_step_cycles
    per_task = vectors if vectors * cycles < 2 * CostModel.thread_cycles else -(-CostModel.thread_cycles // 2 // cycles)

    def task(number: Expr) -> None:
        start = number * per_task
        f.loop(piece(expr(vectors), per_task, start), lambda i: solve(start + i))

    f.tasks([-(-vectors // per_task)], task)


def in_registers(f: Kernel, op: MatrixOp, operands: Sequence[Sequence[Value]]) -> list[list[Value]]:
    """The results of one problem, as part of another kernel. Each matrix is a list of scalars in row-major order."""
    given = [
        Held(size_of(operand), operand.type.element, [Number(f, scalar) for scalar in scalars])
        for operand, scalars in zip(op.operands, operands, strict=True)
    ]
    results = ROUTINES[type(op)](Unrolled(f, 1), op, *given)
    return [[a[i, j].value for i in range(a.rows) for j in range(a.columns)] for a in results]
