"""The assertions of StableHLO's test files."""

from __future__ import annotations

from comp.ir import Attr, DenseAttr, Dialect, IntegerType, Operand, TensorType, attr, codecs
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp
from comp_stablehlo.dialects.types import COMPLEX, FLOAT, same_shape

check = Dialect("check", "Assertions about values, which `comp check` runs.")
_ULPS = codecs.number(IntegerType(64, "u"))


class Expectation(HloOp):
    __slots__ = ()
    actual: Operand[TensorType]
    kinds = ANY_OR_PER_AXIS
    memoized = False


class OfValue(Expectation):
    __slots__ = ()
    expected: Operand[TensorType]

    def check(self) -> None:
        self.common_type(self.operands)


class OfConstant(Expectation):
    __slots__ = ()
    value: Attr[DenseAttr]

    def check(self) -> None:
        actual, expected = self.actual.type, self.value.type
        self.require(same_shape(actual.shape, expected.shape), "cannot compare {} with {}", actual, expected)


@check.op("expect_eq")
class ExpectEq(OfValue):
    """All elements are equal."""


@check.op("expect_eq_const")
class ExpectEqConst(OfConstant):
    """All elements equal those of `value`."""


@check.op("expect_almost_eq")
class ExpectAlmostEq(OfValue):
    """No element is further than `tolerance` from the expected one."""

    tolerance: Attr[float] = attr(default=0.0001)


@check.op("expect_almost_eq_const")
class ExpectAlmostEqConst(OfConstant):
    """No element is further than `tolerance` from that of `value`."""

    tolerance: Attr[float] = attr(default=0.0001)


@check.op("expect_close")
class ExpectClose(OfValue):
    """Each element's distance from the expected one, in ULP, lies between the two limits."""

    min_ulp_difference: Attr[int] = attr(default=0, codec=_ULPS)
    max_ulp_difference: Attr[int] = attr(default=1, codec=_ULPS)
    kinds = FLOAT | COMPLEX
