"""The check dialect, in which StableHLO's tests state what they expect."""

from __future__ import annotations

from typing import Any

from comp.ir import (
    Attr,
    ComplexType,
    DenseAttr,
    Dialect,
    FloatType,
    IntegerType,
    Op,
    Operand,
    TensorType,
    attr,
    codecs,
)
from comp_stablehlo.check.compare import OP_TOLERANCE

check = Dialect("check", "Expectations about computed tensors, which `comp check` tests.")

_ULPS = codecs.number(IntegerType(64, "u"))


class Check(Op):
    actual: Operand[TensorType]

    def verify(self) -> None:
        expected: Any = self.attrs["value"] if len(self.operands) == 1 else self.operands[1]
        if expected.type is not self.actual.type:
            raise self.error(f"compares {self.actual.type} with {expected.type}")
        if "inexact" in self.traits and not isinstance(self.actual.type.element, (FloatType, ComplexType)):
            raise self.error(f"compares floats or complex numbers, got {self.actual.type}")


@check.op("expect_eq")
class ExpectEq(Check):
    """The two tensors are equal."""

    expected: Operand[TensorType]
    syntax = "$actual, $expected $attrs : type($actual $expected)"


@check.op("expect_eq_const")
class ExpectEqConst(Check):
    """The tensor equals a constant."""

    value: Attr[DenseAttr]
    syntax = "$actual, $value $attrs"


@check.op("expect_almost_eq", inexact=True)
class ExpectAlmostEq(Check):
    """No two elements differ by more than `tolerance`."""

    expected: Operand[TensorType]
    tolerance: Attr[float] = attr(default=OP_TOLERANCE)
    syntax = "$actual, $expected {{, tolerance = $tolerance}} $attrs : type($actual $expected)"


@check.op("expect_almost_eq_const", inexact=True)
class ExpectAlmostEqConst(Check):
    """No element differs from the constant's by more than `tolerance`."""

    value: Attr[DenseAttr]
    tolerance: Attr[float] = attr(default=OP_TOLERANCE)
    syntax = "$actual, $value {{, tolerance = $tolerance}} $attrs"


@check.op("expect_close", inexact=True)
class ExpectClose(Check):
    """Each two elements are between `min_ulp_difference` and `max_ulp_difference` floats apart."""

    expected: Operand[TensorType]
    max_ulp_difference: Attr[int] = attr(default=1, codec=_ULPS)
    min_ulp_difference: Attr[int] = attr(default=0, codec=_ULPS)
    syntax = (
        "$actual, $expected, max_ulp_difference = $max_ulp_difference {{, min_ulp_difference = $min_ulp_difference}} "
        ": $attrs type($actual), type($expected)"
    )
