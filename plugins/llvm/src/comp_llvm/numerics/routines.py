"""How a function's formula becomes code: in line, in vector registers, or not at all on a CPU that it does not suit."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from comp_llvm.numerics import libm
from comp_llvm.numerics.numbers import Numbers

Routine = Callable[..., Numbers]

REGISTER_BITS = 128


def inline(formula: Routine) -> Routine:
    """A scalar fills a register too. Else each choice would be a branch, and its bits would visit other registers."""

    @wraps(formula)
    def write(*operands: Numbers) -> Numbers:
        if operands[0].count:
            return formula(*operands)
        return formula(*[x.splat(REGISTER_BITS // x.width) for x in operands]).lane(0)

    return write


def inline_with_fma(formula: Routine) -> Routine:
    """For a formula that needs `Numbers.fused`, and has the name of the C function that stands in where none is."""
    in_line = inline(formula)

    def write(*operands: Numbers) -> Numbers:
        return in_line(*operands) if operands[0].can_fuse else libm.call(formula.__name__, *operands)

    return write
