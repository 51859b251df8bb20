"""Branches between blocks, and run-time checks."""

from __future__ import annotations

from typing import Any

from comp.ir import Attr, Block, Dialect, IndexType, IntegerType, Op, Operand, Operands, Successor, Value, attr, i1
from comp_std.checks import expect_types, types_of

cf = Dialect("cf", "Branches between blocks, and run-time checks.")


def _verify_edge(op: Op, target: Block, arguments: tuple[Value, ...]) -> None:
    expect_types(op, "arguments", arguments, types_of(target.args))


@cf.op("br", terminator=True)
class Branch(Op):
    """Goes on at `target`."""

    arguments: Operands[Any]
    target: Successor
    syntax = "$target{{($arguments : type($arguments))}} $attrs"

    def verify(self) -> None:
        _verify_edge(self, self.target, self.arguments)


@cf.op("cond_br", terminator=True)
class CondBranch(Op):
    """Goes on at one of two blocks."""

    condition: Operand[IntegerType]
    true_arguments: Operands[Any]
    false_arguments: Operands[Any]
    true_target: Successor
    false_target: Successor
    syntax = (
        "$condition, $true_target{{($true_arguments : type($true_arguments))}}, "
        "$false_target{{($false_arguments : type($false_arguments))}} $attrs"
    )

    def verify(self) -> None:
        expect_types(self, "a condition", [self.condition], [i1])
        _verify_edge(self, self.true_target, self.true_arguments)
        _verify_edge(self, self.false_target, self.false_arguments)


@cf.op("assert")
class Assert(Op):
    """Stops the program with `message` unless `condition` holds. `{0}`, `{1}`, ... in it stand for `values`."""

    condition: Operand[IntegerType]
    values: Operands[IntegerType | IndexType]
    message: Attr[str] = attr("msg")
    syntax = "$condition, $message{{($values : type($values))}} $attrs"

    def verify(self) -> None:
        expect_types(self, "a condition", [self.condition], [i1])
