"""The pass `codegen-unroll`: a few fixed rounds of elementwise work become straight code.

What depends on the round alone then folds, and fusion runs all the rounds on each element in registers. JAX's random
bits need both: their rotations come from a table that the loop carries. Long code becomes a formula, which all
loops like it share.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from comp import Context
from comp.ir import Block, Builder, DenseAttr, IntegerType, Op, TensorType, Value, attributes_key, element_type
from comp.rewrite import fold_op
from comp_codegen.loops.summaries import Summary, summarize
from comp_codegen.loops.trips import trip_count
from comp_hal.host import host_functions
from comp_linalg.costs import CostModel
from comp_linalg.formulas import Formulas
from comp_linalg.ops import View
from comp_linalg.simplify import fold_view
from comp_std import arith, scf, tensor


def run(module: Op, context: Context) -> None:
    formulas = Formulas(module)
    for function in host_functions(module):
        unroller = _Unroller(function.entry, formulas)
        for loop in [op for op in function.walk() if isinstance(op, scf.While)]:
            trips = trip_count(loop)
            if trips is not None and _pays(loop, trips):
                unroller.replace(loop, trips)


def _pays(loop: scf.While, trips: int) -> bool:
    if trips > CostModel.most_unrolled_trips:
        return False
    ops = loop.walk()[1:]
    if trips * len(ops) > CostModel.most_unrolled_ops or not all(map(_keeps_elements_apart, ops)):
        return False
    return any(map(_is_big, loop.inits)) or _folded_share(loop) >= CostModel.least_folded_share


class _Unroller:
    """A loop that is like an earlier one takes that one's formula, and is never copied."""

    def __init__(self, entry: Block, formulas: Formulas) -> None:
        self.copier, self.formulas = _Copier(entry), formulas
        self.earlier: dict[Hashable, tuple[Summary, list[Value]]] = {}

    def replace(self, loop: scf.While, trips: int) -> None:
        b, used = Builder.before(loop), [result for result in loop.results if result.uses]
        key, inputs = _structure(loop, trips)
        if key not in self.earlier:
            first, state = loop.prev, list(loop.inits)
            for _ in range(trips):
                state = self.copier.inline(b, loop.after.entry, state)
            copies = _between(first, loop)
            summary = summarize(set(copies), [state[result.index] for result in used], self.formulas) if used else None
            if summary is None:
                loop.replace_with(state)
                return
            for op in reversed(copies):
                op.erase()
            self.earlier[key] = summary, inputs
        summary, twins = self.earlier[key]
        for old, new in zip(used, summary.apply(b, dict(zip(twins, inputs, strict=True))), strict=True):
            old.replace_uses(new)
        loop.erase()


def _between(first: Op | None, last: Op) -> list[Op]:
    """Constants are left out, since the copier shares them."""
    ops, op = [], last.prev
    while op is not None and op is not first:
        ops.append(op)
        op = op.prev
    return [op for op in reversed(ops) if not op.constant]


def _structure(loop: scf.While, trips: int) -> tuple[Hashable, list[Value]]:
    """A key that is equal for loops that compute the same, and what this one takes that is not constant."""
    body, inputs = loop.after.entry, []
    numbers: dict[Value, Hashable] = {argument: argument.index for argument in body.args}

    def number(value: Any) -> Hashable:
        if _is_constant(value):
            return value.type, attributes_key(value.owner.attrs)
        if value not in numbers:
            numbers[value] = len(numbers), value.type
            inputs.append(value)
        return numbers[value]

    key: list[Any] = [trips, *(bool(result.uses) for result in loop.results), *map(number, loop.inits)]
    for op in body.ops:
        if not op.constant:
            key += type(op), attributes_key(op.attrs), *map(number, op.operands)
            for result in op.results:
                numbers[result] = len(numbers)
                key.append(result.type)
    return tuple(key), inputs


def _folded_share(loop: scf.While) -> float:
    """How much of the body depends on nothing but integers that are known in every round."""
    body = loop.after.entry
    ops = [op for op in body.ops[:-1] if not op.constant]
    steady = {argument for argument, init in zip(body.args, loop.inits, strict=True) if _is_constant(init)}
    while True:
        known = set(steady)
        for op in ops:
            is_integer = isinstance(element_type(op.results[0].type), IntegerType)
            if is_integer and all(value in known or _is_constant(value) for value in op.operands):
                known.update(op.results)
        kept = {argument for argument in steady if body.terminator.operands[argument.index] in known}
        if kept == steady:
            return (len(known) - len(steady)) / len(ops)
        steady = kept


def _is_constant(value: Value) -> bool:
    return type(value.owner) is arith.Constant


class _Copier:
    """Copies ops, and folds them on the way. Equal constants are one value, so each fold is worked out once."""

    def __init__(self, entry: Block) -> None:
        self.entry = entry
        self.constants: dict[Hashable, Value] = {}
        self.shared: dict[Value, Value] = {}
        self.folds: dict[Hashable, Value] = {}

    def inline(self, b: Builder, block: Block, arguments: Sequence[Value]) -> list[Value]:
        values = dict(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            if not op.constant:
                operands = [self._share(values.get(value, value)) for value in op.operands]
                values.update(zip(op.results, self._copy(b, op, operands), strict=True))
        return [self._share(values.get(value, value)) for value in block.terminator.operands]

    def _copy(self, b: Builder, op: Op, operands: list[Value]) -> Sequence[Value]:
        types, key = [result.type for result in op.results], None
        if all(map(_is_constant, operands)):
            key = type(op), attributes_key(op.attrs), *types, *operands
            if key in self.folds:
                return [self.folds[key]]
        copy = b.insert(type(op)(operands, types, op.attrs.copy(), loc=op.loc))
        folded = _fold(copy, b)
        if not isinstance(folded, Value):
            return copy.results
        copy.erase()
        if key and _is_constant(folded):
            self.folds[key] = self._share(folded)
        return [folded]

    def _share(self, value: Value) -> Value:
        owner: Any = value.owner
        if type(owner) is not arith.Constant:
            return value
        if value not in self.shared:
            key = value.type, attributes_key(owner.attrs)
            if key not in self.constants:
                self.constants[key] = Builder(self.entry, self.entry.first).insert(owner.clone({})).results[0]
            self.shared[value] = self.constants[key]
        return self.shared[value]


def _fold(op: Op, b: Builder) -> Any:
    if isinstance(op, tensor.FromElements) and len(op.operands) == 1 and _is_constant(op.operands[0]):
        return arith.constant(b, DenseAttr(op.result.type, op.operands[0].owner.value))  # type: ignore[union-attr]
    folded = fold_view(op, b) if isinstance(op, View) else fold_op(op, b)
    return folded[0] if isinstance(folded, list) and len(folded) == 1 else folded


def _is_big(value: Value) -> bool:
    return isinstance(value.type, TensorType) and (
        not value.type.is_static or value.type.size >= CostModel.least_unrolled_elements
    )


def _keeps_elements_apart(op: Op) -> bool:
    """A view of big state would read neighbours, which each further round would compute again."""
    if isinstance(op, View):
        return not _is_big(op.source)
    return op.terminator or (op.pure and not op.regions)
