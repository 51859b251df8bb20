"""Why an op cannot become a loop nest, and the pass `lmhlo-verify-legalized`, which tells the user."""

from __future__ import annotations

import re

from comp import Context, Error
from comp.ir import Op
from comp.text import format_attribute
from comp_lmhlo import ops
from comp_lmhlo.scalars import scalar_op

_PLAIN_PRODUCT = {("lhs_contracting", "1"), ("rhs_contracting", "0")}


def obstacle(op: Op) -> str | None:
    """None for an op that can be lowered."""
    if not isinstance(op, ops.OnBuffers):
        return "must end a function that has no results"
    lhs, rhs, out = types = [operand.type for operand in op.operands]
    given = f"got {lhs}, {rhs} and {out}"
    if not all(type.is_static for type in types):
        return f"needs static shapes, {given}"
    if not lhs.element is rhs.element is out.element:
        return f"needs buffers of one element type, {given}"
    if scalar_op(ops.Add if isinstance(op, ops.Dot) else type(op), out.element) is None:
        return f"is not defined for {out.element}"
    if not isinstance(op, ops.Dot):
        return None if lhs.shape == rhs.shape == out.shape else f"needs buffers of one shape, {given}"
    if any(type.rank != 2 for type in types):
        return f"needs buffers of rank 2, {given}"
    if _dimension_numbers(op) not in (_PLAIN_PRODUCT, set()):
        return "must contract dimension 1 of lhs with dimension 0 of rhs, and have no batching dimensions"
    if lhs.shape[1] != rhs.shape[0] or out.shape != (lhs.shape[0], rhs.shape[1]):
        return f"needs shapes MxK, KxN and MxN, {given}"
    return None


def _dimension_numbers(op: Op) -> set[tuple[str, str]]:
    """The lists that are not empty, whether spelt `#mhlo.dot<...>` or as a dictionary of dense arrays."""
    spelt = format_attribute(op.attrs.get("dot_dimension_numbers", ()))
    return set(re.findall(r"(\w+)_dimensions\s*=\s*(?:dense<)?\[?\s*(\d+(?:\s*,\s*\d+)*)", spelt))


def run(module: Op, context: Context) -> None:
    left = [op for op in module.walk() if op.dialect is ops.lmhlo]
    if left:
        reasons = [(op.loc, f"{op.op_name} {obstacle(op) or 'was not lowered'}") for op in left]
        raise Error(reasons[0][1], reasons[0][0], notes=reasons[1:])
