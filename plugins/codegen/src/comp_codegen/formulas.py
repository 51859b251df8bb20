"""Long formulas in a kernel become calls of code that all kernels share, one copy for each number of lanes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from comp.ir import Block, Builder, IntegerType, Op, Type, Value, VectorType
from comp_affine import vector
from comp_codegen.elements import Elements
from comp_codegen.kernel import Function
from comp_linalg.costs import CostModel, op_cycles
from comp_linalg.indexing import Indexer
from comp_linalg.ops import Apply, Formula
from comp_std import arith, func, math

if TYPE_CHECKING:
    from comp_codegen.executable import Library


def formulas_of(module: Op) -> dict[str, Formula]:
    return {op.sym_name: op for op in module.regions[0].entry.ops if isinstance(op, Formula)}


def call_formulas(function: Op, library: Library) -> None:
    """An elementary function of which there would be many copies counts as a formula too."""
    copies: dict[Hashable, list[Op]] = defaultdict(list)
    for op in function.walk():
        if type(op) is Apply:
            formula, types = library.formulas[op.formula], [value.type for value in op.operands]
            _call(op, library.subroutine(op.formula, (formula, types[0]), formula.loc, partial(_emit, formula, types)))
        elif op.dialect is math.math and op_cycles(op) >= CostModel.least_called_cycles:
            copies[op.op_name, op.results[0].type].append(op)
    for key, ops in copies.items():
        first = ops[0]
        if len(ops) * op_cycles(first) > CostModel.most_copied_cycles:
            name = library.subroutine(first.op_name.partition(".")[2], key, first.loc, partial(_emit_op, first))
            for op in ops:
                _call(op, name)


def _call(op: Op, name: str) -> None:
    types = [result.type for result in op.results]
    op.replace_with(Builder.before(op).create(func.Call, op.operands, types=types, callee=name).results)


def _emit_op(op: Op, f: Function) -> list[Value]:
    return [f.pure(type(op), *[f.entry.add_argument(value.type) for value in op.operands])]


def _emit(formula: Formula, types: list[Type], f: Function) -> list[Value]:
    body = formula.body.entry
    values = {argument: f.entry.add_argument(type) for argument, type in zip(body.args, types, strict=True)}
    _Sides(f, body, values).emit(None)
    return [f.broadcast(values[result], getattr(types[0], "size", 1)) for result in body.terminator.operands]


Side = tuple[Op, int]  # a select, and the position of one of its operands


class _Sides:
    """Emits a formula. Costly work that only one side of a select needs is skipped if no lane takes that side."""

    def __init__(self, f: Function, body: Block, values: dict[Value, Value]) -> None:
        self.f, self.values, self.elements = f, values, Elements(f, Indexer())
        paths: dict[Op, tuple[Side, ...]] = {body.terminator: ()}  # the sides that all its uses lie in, outermost first
        cycles: Counter[Side] = Counter()
        for op in reversed(body.ops[:-1]):
            uses = [_path_of_use(op.results[0], user, paths[user]) for user in op.results[0].uses]
            common = takewhile(lambda sides: len(set(sides)) == 1, zip(*uses, strict=False))
            paths[op] = () if op.constant else tuple([sides[0] for sides in common])
            cycles.update(dict.fromkeys(paths[op], op_cycles(op)))
        self.skipped = {side for side in cycles if cycles[side] >= CostModel.least_skipped_cycles}
        self.ops: dict[Side | None, list[Op]] = defaultdict(list)
        for op in body.ops[:-1]:
            self.ops[next((side for side in reversed(paths[op]) if side in self.skipped), None)].append(op)

    def emit(self, side: Side | None) -> None:
        f, values = self.f, self.values
        for op in self.ops[side]:
            for position in (1, 2):
                if (op, position) in self.skipped:
                    self._if_taken(op, position)
            if op.constant:
                values[op.results[0]] = f.constant(op.attrs["value"], op.results[0].type)
            else:
                (values[op.results[0]],) = self.elements.apply(op, [values[operand] for operand in op.operands])

    def _if_taken(self, select: Op, position: int) -> None:
        f, operand = self.f, select.operands[position]

        def taken() -> list[Value]:
            with f.staying():
                self.emit((select, position))
            return [self.values[operand]]

        mask = self.values[select.operands[0]]
        if type(mask.type) is VectorType:
            count = max(mask.type.size, 8)
            mask = f.shuffle(mask, [lane % mask.type.size for lane in range(count)])
            mask = f.pure(vector.Bitcast, mask, type=VectorType((1,), IntegerType(count)))
            mask = f.pure(vector.Extract, mask, lane=0)
        is_taken = f.pure(arith.CmpI, mask, f.constant(0 if position == 1 else -1, mask.type), predicate="ne")
        (self.values[operand],) = f.branch(is_taken, taken, lambda: [f.constant(0, operand.type)])


def _path_of_use(value: Value, user: Op, path: tuple[Side, ...]) -> tuple[Side, ...]:
    is_one_side = type(user) is arith.Select and user.operands.count(value) == 1 and user.operands[0] is not value
    return (*path, (user, user.operands.index(value))) if is_one_side else path
