"""einsum as sums, one dot_general and a transpose."""

from __future__ import annotations

import re

from comp.ir import Builder, Value
from comp.rewrite import PatternSet
from comp_shape.extents import extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import cast, convert, full_like, iota, sum_over

patterns = PatternSet()


@patterns.pattern
def expand_einsum(op: hlo.Einsum | hlo.UnaryEinsum, b: Builder) -> Value:
    given, wanted = _letters(op)
    element = op.result.type.element
    terms = [
        _sum_unshared(b, convert(b, operand, element), letters, wanted + "".join(given[:i] + given[i + 1 :]))
        for i, (operand, letters) in enumerate(zip(op.operands, given, strict=True))
    ]
    value, letters = terms[0] if len(terms) == 1 else _contract(b, *terms[0], *terms[1], wanted)
    value = b.emit(hlo.Transpose, value, dims=tuple(map(letters.index, wanted)))
    if not hlo.compatible(value.type, op.result.type):
        raise op.error(f"gives {value.type}, but its result is declared as {op.result.type}")
    return cast(b, value, op.result.type)


def _letters(op: hlo.Einsum | hlo.UnaryEinsum) -> tuple[list[str], str]:
    """The letters of each operand, and of the result."""
    inputs, arrow, wanted = op.config.replace(" ", "").partition("->")
    given = inputs.split(",")
    if not arrow:
        wanted = "".join(sorted(letter for letter in inputs if letter != "," and inputs.count(letter) == 1))
    fits = re.fullmatch(r"[A-Za-z,]*", inputs) and list(map(len, given)) == [v.type.rank for v in op.operands]
    if not fits or len(set(wanted) & set("".join(given))) != len(wanted):
        raise op.error(f"needs one letter per dimension, and distinct ones for the result, got '{op.config}'")
    return given, wanted


def _sum_unshared(b: Builder, value: Value, letters: str, needed: str) -> tuple[Value, str]:
    """Take the diagonal where a letter repeats, and sum over the letters that nothing else has."""
    for dim, letter in enumerate(letters):
        if letters.index(letter) != dim:
            rows, columns = (iota(b, extents(value, b), d) for d in (letters.index(letter), dim))
            on_diagonal = b.emit(hlo.Compare, rows, columns, direction="EQ")
            value = b.emit(hlo.Select, on_diagonal, value, full_like(b, 0, value))
    summed = [dim for dim, letter in enumerate(letters) if letter not in needed or letters.index(letter) != dim]
    kept = "".join(letter for dim, letter in enumerate(letters) if dim not in summed)
    return sum_over(b, value, summed) if summed else value, kept


def _contract(b: Builder, lhs: Value, left: str, rhs: Value, right: str, wanted: str) -> tuple[Value, str]:
    batch = [letter for letter in left if letter in right and letter in wanted]
    summed = [letter for letter in left if letter in right and letter not in wanted]
    numbers = hlo.DotNumbers(*(tuple(map(side.index, group)) for group in (batch, summed) for side in (left, right)))
    free = [letter for letter in left + right if letter not in batch + summed]
    return b.emit(hlo.DotGeneral, lhs, rhs, numbers=numbers), "".join(batch + free)
