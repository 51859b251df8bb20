"""Turns straight elementwise code into a formula of the elements that it reads."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from comp.ir import Block, Builder, Op, TensorType, Value, attributes_key
from comp_hal.host import DIVISIONS
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.formulas import Formulas
from comp_linalg.indexing import Index, Indexer, is_elementwise, splat_of
from comp_linalg.ops import Apply, View, Yield
from comp_std import arith


class Summary(NamedTuple):
    """A formula, and the element of a tensor that each of its arguments is, at each index of `shape`."""

    attrs: dict[str, Any]
    shape: tuple[int, ...]
    reads: list[tuple[Value, Index]]

    def apply(self, b: Builder, twins: dict[Value, Value]) -> Sequence[Value]:
        """Its results, for other tensors of the same types."""
        domain = build.Domain(self.shape)
        operands = [build.view(b, twins.get(value, value), domain, at) for value, at in self.reads]
        return b.create(Apply, operands, **self.attrs).results


def summarize(ops: Collection[Op], results: Sequence[Value], formulas: Formulas) -> Summary | None:
    """None if the ops are too few to be worth a call, or do more than compute on elements at fixed indices."""
    types = [value.type for value in results]
    if not all(type(each) is TensorType and each.is_static and each.shape == types[0].shape for each in types):
        return None
    b, indexer = Builder(Block(), loc=results[0].loc), Indexer()
    whole = tuple(build.Domain(types[0].shape).indices)
    scalars: dict[tuple[Value, Index], Value] = {}
    built: dict[Hashable, Value] = {}
    reads: list[tuple[Value, Index]] = []

    def once(kind: Any, operands: list[Value], element: Any, attrs: dict[str, Any]) -> Value:
        key = kind, element, attributes_key(attrs), *operands
        if key not in built:
            built[key] = b.insert(kind(operands, [element], attrs.copy(), loc=b.loc)).results[0]
        return built[key]

    pending = [(value, whole) for value in reversed(results)]
    while pending:
        value, at = top = pending[-1]
        op: Any = value.owner
        if top in scalars:
            pending.pop()
        elif type(value.type) is not TensorType or not value.type.is_static:
            return None
        elif (number := splat_of(value)) is not None:
            made = arith.constant(Builder(Block()), number, value.type.element)
            scalars[top] = once(arith.Constant, [], made.type, made.owner.attrs)  # type: ignore[union-attr]
        elif op not in ops:
            reads.append(top)
            scalars[top] = b.block.add_argument(value.type.element)
        elif (needed := _needed(op, at, indexer)) is None:
            return None
        elif missing := [each for each in needed if each not in scalars]:
            pending += reversed(missing)
        else:
            operands = [scalars[each] for each in needed]
            scalars[top] = operands[0] if type(op) is View else once(type(op), operands, value.type.element, op.attrs)
    if not reads or len(built) < CostModel.least_formula_ops:
        return None
    b.create(Yield, [scalars[value, whole] for value in results])
    return Summary(formulas.define("rounds", b.block), types[0].shape, reads)


def _needed(op: Any, at: Index, indexer: Indexer) -> list[tuple[Value, Index]] | None:
    if type(op) is View:
        return None if len(op.operands) > 1 else [(op.operands[0], indexer.apply(op, at).results)]
    if not is_elementwise(op) or isinstance(op, (Apply, *DIVISIONS)):  # Idle lanes must not reach a division.
        return None
    return [(operand, at if getattr(operand.type, "shape", ()) else ()) for operand in op.operands]
