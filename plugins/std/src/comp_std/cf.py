"""Branches between blocks, and run-time checks."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np

from comp.ir import (
    DTYPES,
    Attr,
    Block,
    DenseAttr,
    Dialect,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Successor,
    Successors,
    Value,
    VectorType,
    attr,
    codecs,
    i1,
)
from comp.ir.fields import SEGMENTS
from comp.text import Parser, Printer
from comp_std.checks import expect_types, types_of
from comp_std.integers import wrap

cf = Dialect("cf", "Branches between blocks, and run-time checks.")

Edge = tuple[Block, tuple[Value, ...]]
"""A block, and the values of its arguments."""


def _verify_edges(op: Any) -> None:
    for target, arguments in op.edges:
        expect_types(op, "arguments", arguments, types_of(target.args))


@cf.op("br", terminator=True)
class Branch(Op):
    """Goes on at `target`."""

    arguments: Operands[Any]
    target: Successor
    syntax = "$target{{($arguments : type($arguments))}} $attrs"

    @property
    def edges(self) -> list[Edge]:
        return [(self.target, self.arguments)]

    def verify(self) -> None:
        _verify_edges(self)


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

    @property
    def edges(self) -> list[Edge]:
        return [(self.true_target, self.true_arguments), (self.false_target, self.false_arguments)]

    def verify(self) -> None:
        expect_types(self, "a condition", [self.condition], [i1])
        _verify_edges(self)


@cf.op("switch", terminator=True)
class Switch(Op):
    """Goes on at the block whose number in `case_values` equals `flag`, or else at `default_target`."""

    flag: Operand[IntegerType]
    default_arguments: Operands[Any]
    case_arguments: Operands[Any]
    case_values: Attr[DenseAttr | None]
    case_sizes: Attr[tuple[int, ...]] = attr("case_operand_segments", codec=codecs.I32_ARRAY)
    default_target: Successor
    case_targets: Successors

    @property
    def cases(self) -> list[int]:
        return self.case_values.array.ravel().tolist() if self.case_values else []

    @property
    def edges(self) -> list[Edge]:
        """The default one comes last."""
        rest = iter(self.case_arguments)
        groups = [tuple(islice(rest, size)) for size in self.case_sizes]
        return [*zip(self.case_targets, groups, strict=True), (self.default_target, self.default_arguments)]

    @classmethod
    def parse(cls, p: Parser) -> Op:
        def edge() -> Edge:
            p.expect(":")
            target, arguments = p.successor(), []
            if p.accept("("):
                arguments = p.operands()
                p.expect(":")
                p.check_types(arguments, p.types())
                p.expect(")")
            return target, tuple(arguments)

        flag = p.operand()
        p.expect(":")
        p.check_types([flag], [p.type()])
        if flag.type not in DTYPES or not isinstance(flag.type, IntegerType):
            raise p.error(f"{cls.op_name} needs an integer, got {flag.type}", p.op_start)
        p.expect(",", "[", "default")
        (default, given), cases = edge(), []
        while p.accept(","):
            cases.append((wrap(p.integer(), flag.type.width), *edge()))
        p.expect("]")
        sizes = tuple(len(arguments) for *_, arguments in cases)
        attrs = p.attrs(cls) | {"case_operand_segments": sizes, SEGMENTS: (1, len(given), sum(sizes))}
        if cases:
            numbers = np.array([case[0] for case in cases]).astype(DTYPES[flag.type])
            attrs["case_values"] = DenseAttr(VectorType((len(cases),), flag.type), numbers)
        operands = [flag, *given, *(value for *_, arguments in cases for value in arguments)]
        return cls(operands, (), attrs, (), [default, *(case[1] for case in cases)])

    def print(self, p: Printer) -> str:
        spelt = [p.successor(to) + (f"({p.values(xs)} : {p.types(xs)})" if xs else "") for to, xs in self.edges]
        cases = "".join(f", {int(number)}: {edge}" for number, edge in zip(self.cases, spelt))
        return (
            f" {p.value(self.flag)} : {self.flag.type}, [default: {spelt[-1]}{cases}]{p.attrs(self, self.schema.attrs)}"
        )

    def verify(self) -> None:
        sizes, count = self.case_sizes, self.case_values.type.size if self.case_values else 0
        if not count == len(sizes) == len(self.case_targets) or min(sizes, default=0) < 0:
            raise self.error("needs a number and a count of arguments for each case")
        if sum(sizes) != len(self.case_arguments) or (count and self.case_values.type.element is not self.flag.type):  # type: ignore[union-attr]
            raise self.error("has cases that do not fit its operands")
        _verify_edges(self)


@cf.op("assert")
class Assert(Op):
    """Stops the program with `message` unless `condition` holds. `{0}`, `{1}`, ... in it stand for `values`."""

    condition: Operand[IntegerType]
    values: Operands[IntegerType | IndexType]
    message: Attr[str] = attr("msg")
    syntax = "$condition, $message{{($values : type($values))}} $attrs"

    def verify(self) -> None:
        expect_types(self, "a condition", [self.condition], [i1])
