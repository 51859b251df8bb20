"""Index expressions as integer instructions. Each part is computed once, outside the loops it does not vary in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from comp.ir import Value
from comp_affine.index import Atom, Expr, FloorDiv, Max, Min, Product, Var
from comp_llvm.emit.emitter import Emitter
from comp_llvm.emit.types import in_memory


class Placed(NamedTuple):
    """An LLVM value, and the depth of the scope that holds it. They sort from the outermost inward."""

    depth: int
    ref: str


def number(value: int) -> Placed:
    return Placed(0, str(value))


def placed(e: Emitter, value: Value) -> Placed:
    return Placed(e.depth(value), e.refs[value])


def offset_pointer(e: Emitter, pointer: Placed, element: Any, terms: Iterable[Placed]) -> Placed:
    """A pointer plus some numbers of elements, in one step for each scope."""
    steps: dict[int, Placed] = {}
    for term in sorted(terms):
        depth = max(term.depth, pointer.depth)
        steps[depth] = _combine(e, "add", steps[depth], term) if depth in steps else term
    stride, (depth, ref) = in_memory(element), pointer
    for depth, step in steps.items():
        ref = e.hoist(f"getelementptr {stride}, ptr {ref}, i64 {step.ref}", depth)
    return Placed(depth, ref)


def _combine(e: Emitter, instruction: str, a: Placed, b: Placed) -> Placed:
    depth = max(a.depth, b.depth)
    if instruction in ("smin", "smax"):
        return Placed(depth, e.hoist(f"call i64 @llvm.{instruction}.i64(i64 {a.ref}, i64 {b.ref})", depth))
    return Placed(depth, e.hoist(f"{instruction} i64 {a.ref}, {b.ref}", depth))


def scaled(e: Emitter, value: Placed, factor: int) -> Placed:
    if factor == 1:
        return value
    if value.ref[0] != "%":
        return number(int(value.ref) * factor)
    return Placed(value.depth, e.multiply(value.ref, factor, value.depth))


class Indices:
    """Writes the expressions of an op whose `indices` bind the variables of its `map`."""

    def __init__(self, e: Emitter, op: Any) -> None:
        self.e = e
        self.bound: dict[Atom, Value] = dict(zip(op.map.variables, op.indices))

    def terms(self, expression: Expr, scale: int = 1) -> tuple[list[Placed], int]:
        """Values and a constant that add up to `scale` times the expression."""
        terms, offset = [], expression.offset * scale
        for atom, factor in expression.terms:
            term = scaled(self.e, self._atom(atom), factor * scale)
            if term.ref[0] == "%":
                terms.append(term)
            else:
                offset += int(term.ref)
        return terms, offset

    def value(self, expression: Expr) -> Placed:
        terms, offset = self.terms(expression)
        return self._chain("add", [*terms, number(offset)] if offset or not terms else terms)

    def _chain(self, instruction: str, values: Iterable[Placed]) -> Placed:
        total, *rest = sorted(values)
        for value in rest:
            total = _combine(self.e, instruction, total, value)
        return total

    def _atom(self, atom: Atom) -> Placed:
        if type(atom) is Var:
            return placed(self.e, self.bound[atom])
        parts = [self.value(part) for part in atom.parts]
        if instruction := _ASSOCIATIVE.get(type(atom)):
            return self._chain(instruction, parts)
        return self._divide(atom, *parts)

    def _divide(self, atom: Atom, value: Placed, divisor: Placed) -> Placed:
        e, wants_quotient, (dividend, by) = self.e, type(atom) is FloorDiv, atom.parts
        if by.terms:
            divisor = _combine(e, "smax", divisor, number(1))
        elif by.offset.bit_count() == 1:
            if wants_quotient:
                return _combine(e, "ashr", value, number(by.offset.bit_length() - 1))
            return _combine(e, "and", value, number(by.offset - 1))
        if dividend.low >= 0:
            quotient = _combine(e, "udiv", value, divisor)
        else:  # For negative x, x // k is ~(~x // k).
            sign = _combine(e, "ashr", value, number(63))
            quotient = _combine(e, "xor", _combine(e, "udiv", _combine(e, "xor", value, sign), divisor), sign)
        return quotient if wants_quotient else _combine(e, "sub", value, _combine(e, "mul", quotient, divisor))


_ASSOCIATIVE: dict[type[Atom], str] = {Product: "mul", Min: "smin", Max: "smax"}
