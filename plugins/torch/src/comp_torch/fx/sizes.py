"""PyTorch's symbolic numbers, which are SymPy's formulas, as host scalars or as tensors of rank 0."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy
import torch

from comp.ir import TensorType, f64, i1, i64, index
from comp_stablehlo import tensors as t
from comp_torch.fx.nodes import SYMBOLIC

_OF_EXTENTS: dict[str, Callable[..., t.Extent]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": t.larger,
    "Min": t.smaller,
}
_OF_TENSORS = {
    "Add": "add",
    "Mul": "mul",
    "Max": "maximum",
    "Min": "minimum",
    "Abs": "abs",
    **{f"BitwiseFn_bitwise_{name}": f"bitwise_{name}" for name in ("and", "or", "xor")},
    "ToFloat": "scalar_tensor",
    "IntTrueDiv": "div",
    "FloatTrueDiv": "div",
    "FloatPow": "pow",
    "PowByNatural": "pow",
    "Pow": "pow",
    "FloorToInt": "floor",
    "CeilToInt": "ceil",
    "TruncToInt": "trunc",
    "RoundToInt": "round",
    "floor": "floor",
    "ceiling": "ceil",
    "TruncToFloat": "trunc",
    "Identity": "scalar_tensor",
    "Piecewise": "where.self",
    "Equality": "eq",
    "Unequality": "ne",
    "And": "logical_and",
    "Or": "logical_or",
    "Not": "logical_not",
    "StrictLessThan": "lt",
    "LessThan": "le",
    "StrictGreaterThan": "gt",
    "GreaterThan": "ge",
}
_ROUNDINGS = ("floor", "ceil", "trunc", "round")
_TRUTH = TensorType((), i1)

Emit = Callable[[str, list[Any], Any], Any]
"""Emits an operator on these arguments, with one result of this type, or with none."""


def formula_of(number: Any) -> Any:
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


def symbols_in(examples: Any) -> set[sympy.Symbol]:
    """Those of symbolic numbers, and of the shapes of tensors."""
    if isinstance(examples, torch.Tensor):
        examples = examples.shape
    if isinstance(examples, (list, tuple)):
        return {symbol for item in examples for symbol in symbols_in(item)}
    return set(examples.node.expr.free_symbols) if isinstance(examples, SYMBOLIC) else set()


class Sizes:
    """`known` has an extent for each integer formula, and a tensor of rank 0 for any other."""

    def __init__(self, emit: Emit, known: dict[Any, Any] | None = None) -> None:
        self.emit, self.known = emit, dict(known or {})

    def knows(self, number: Any) -> bool:
        return isinstance(number, int) or self.knows_formula(number.node.expr)

    def knows_formula(self, formula: Any) -> bool:
        return formula in self.known or (not formula.is_Symbol and all(map(self.knows_formula, formula.args)))

    def learn(self, number: Any, value: Any) -> None:
        """The value of a number that is not known yet. That of `2*n + 1` gives n."""
        if self.knows(number):
            return
        formula = number.node.expr
        self.known[formula] = value
        if isinstance(number, torch.SymInt) and not formula.is_Symbol:
            offset, rest = formula.as_coeff_Add()
            factor, symbol = rest.as_coeff_Mul()
            if symbol.is_Symbol and factor.is_Integer:
                self.known[symbol] = (value - int(offset)) // int(factor)
                if abs(factor) > 1:
                    form = formula.xreplace({symbol: sympy.Symbol("n")})
                    self._compare_with_zero("eq", (value - int(offset)) % int(factor), f"a size was traced as {form}")

    def check(self, condition: Any, message: str) -> None:
        self.emit("_assert_scalar", [self._evaluate(condition), message], None)

    def _compare_with_zero(self, relation: str, number: Any, message: str) -> None:
        self.emit("_assert_scalar", [self.emit(relation, [_as_operand(number), 0], _TRUTH), message], None)

    def extent(self, size: Any) -> Any:
        return size if isinstance(size, int) else self._evaluate(size.node.expr)

    def operand(self, number: Any) -> Any:
        """As the argument of an op."""
        return _as_operand(self._evaluate(number.node.expr))

    def _evaluate(self, formula: Any) -> Any:
        if formula.is_Number:
            return int(formula) if formula.is_Integer else float(formula)
        if formula is sympy.true or formula is sympy.false:
            return bool(formula)
        if formula not in self.known:
            if formula.is_Symbol:
                raise t.refuse(f"comp cannot tell the size {formula} from the inputs")
            self.known[formula] = self._apply(formula, [self._evaluate(part) for part in formula.args])
        return self.known[formula]

    def _apply(self, formula: Any, parts: list[Any]) -> Any:
        kind = type(formula).__name__
        if all(isinstance(part, (int, t.Symbolic)) for part in parts):
            if kind in _OF_EXTENTS:
                return reduce(_OF_EXTENTS[kind], parts)
            if kind == "Abs":
                return t.larger(parts[0], -parts[0])
            if kind in ("Pow", "PowByNatural") and isinstance(parts[1], int) and parts[1] >= 0:
                return t.product(parts[:1] * parts[1])
        if kind == "ExprCondPair":
            return list(map(_as_operand, parts))
        name = _OF_TENSORS.get(kind) or kind.partition("OpaqueUnaryFn_")[2]
        if not name:
            raise t.refuse(f"comp cannot compute the size {formula}")
        if name == "div" and formula.args[1].free_symbols:
            self._compare_with_zero("ne", parts[1], "a size is divided by zero")
        is_truth = formula.is_Boolean or formula.is_Relational
        is_integer = not is_truth and (formula.is_integer or name.startswith("bitwise"))
        result = _TRUTH if is_truth else TensorType((), i64 if is_integer and name not in _ROUNDINGS else f64)
        first, *others = map(_as_operand, parts)
        if kind == "Piecewise":
            value = reduce(lambda no, yes: self.emit(name, [yes[1], yes[0], no], result), parts[-2::-1], parts[-1][0])
        elif others:
            value = reduce(lambda x, y: self.emit(name, [x, y], result), others, first)
        else:
            value = self.emit(name, [first], result)
        return t.from_index(self.emit("item", [value], index)) if is_integer else value


def _as_operand(value: Any) -> Any:
    return t.as_index(value) if isinstance(value, t.Symbolic) else value
