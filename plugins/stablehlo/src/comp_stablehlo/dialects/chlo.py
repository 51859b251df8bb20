"""CHLO: the ops that frameworks use beyond StableHLO, and that expand into it."""

from __future__ import annotations

from typing import Any, ClassVar

from comp.ir import (
    DYNAMIC,
    Attr,
    Body,
    ComplexType,
    DenseAttr,
    Dialect,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    attr,
    i1,
    i32,
)
from comp_stablehlo.dialects import elementwise as hlo
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.attributes import Dims, Struct, enum, struct, tuple_of
from comp_stablehlo.dialects.base import HloOp, Types
from comp_stablehlo.dialects.movement import TensorOp
from comp_stablehlo.dialects.types import BOOL, COMPLEX, FLOAT, INT, Kind, same_shape, stablehlo

chlo = Dialect("chlo", "Special functions, implicit broadcasting and other ops that expand into StableHLO.")
chlo.make_constant = stablehlo.make_constant


class Unary(hlo.Unary):
    __slots__ = ()
    syntax = "$operand $attrs : type($operand) -> type($result)"


class Predicate(Unary):
    __slots__ = ()

    def infer(self) -> Types:
        self.need(self.operand, FLOAT)
        return [self.operand.type.with_element(i1)]


class Binary(hlo.Binary):
    __slots__ = ()
    syntax = "$lhs, $rhs $attrs : type($lhs), type($rhs) -> type($result)"


def _op(base: Any, name: str, kinds: Kind, doc: str) -> Any:
    return chlo.derive(base, name, doc, {"kinds": kinds})


Acos = _op(Unary, "acos", FLOAT | COMPLEX, "The inverse cosine.")
Acosh = _op(Unary, "acosh", FLOAT | COMPLEX, "The inverse hyperbolic cosine.")
Asin = _op(Unary, "asin", FLOAT | COMPLEX, "The inverse sine.")
Asinh = _op(Unary, "asinh", FLOAT | COMPLEX, "The inverse hyperbolic sine.")
Atan = _op(Unary, "atan", FLOAT | COMPLEX, "The inverse tangent.")
Atanh = _op(Unary, "atanh", FLOAT | COMPLEX, "The inverse hyperbolic tangent.")
Cosh = _op(Unary, "cosh", FLOAT | COMPLEX, "The hyperbolic cosine.")
Sinh = _op(Unary, "sinh", FLOAT | COMPLEX, "The hyperbolic sine.")
Tan = _op(Unary, "tan", FLOAT | COMPLEX, "The tangent.")
Conj = _op(Unary, "conj", FLOAT | COMPLEX, "The complex conjugate.")
Square = _op(Unary, "square", INT | FLOAT | COMPLEX, "x * x, without needless overflow for complex numbers.")
BesselI1e = _op(Unary, "bessel_i1e", FLOAT, "exp(-|x|) times the modified Bessel function of order 1.")
Digamma = _op(Unary, "digamma", FLOAT, "The derivative of lgamma.")
Lgamma = _op(Unary, "lgamma", FLOAT, "The logarithm of the gamma function's magnitude.")
Erf = _op(Unary, "erf", FLOAT, "The error function.")
Erfc = _op(Unary, "erfc", FLOAT, "1 - erf(x), accurate for large x.")
ErfInv = _op(Unary, "erf_inv", FLOAT, "The inverse of erf.")
IsInf = _op(Predicate, "is_inf", FLOAT | BOOL, "Whether an element is infinite.")
IsPosInf = _op(Predicate, "is_pos_inf", FLOAT | BOOL, "Whether an element is +inf.")
IsNegInf = _op(Predicate, "is_neg_inf", FLOAT | BOOL, "Whether an element is -inf.")
NextAfter = _op(Binary, "next_after", FLOAT, "The float next to lhs in the direction of rhs.")
Polygamma = _op(Binary, "polygamma", FLOAT, "Derivative number lhs of digamma, at rhs.")
Zeta = _op(Binary, "zeta", FLOAT, "Hurwitz's zeta function: the sum of (rhs + k) ** -lhs.")
Mulhi = _op(Binary, "mulhi", INT, "The high half of the full product.")


class Broadcasting(TensorOp):
    """The elementwise op `plain`, after NumPy's broadcasting of the operands."""

    __slots__ = ()
    plain: ClassVar[Any]

    def broadcast(self, shapes: list[Dims]) -> list[int]:
        rank, result = max(map(len, shapes)), []
        for extents in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
            known = set(extents) - {1, DYNAMIC}
            self.require(len(known) < 2, "cannot broadcast the shapes {} together", [list(s) for s in shapes])
            result.append(known.pop() if known else min(extents))
        return result


class BroadcastingBinary(Broadcasting):
    """`dims`, if given, places the dimensions of the operand of lower rank."""

    __slots__ = ()
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    dims: Attr[Dims | None] = attr("broadcast_dimensions")
    syntax = "$lhs, $rhs $attrs : $signature"

    def element(self, operands: Any) -> Any:
        return operands

    def infer(self) -> Types:
        self.need_same_element(self.lhs, self.rhs)
        low, high = sorted((self.lhs.type.shape, self.rhs.type.shape), key=len)
        if self.dims is not None and len(low) < len(high):
            self.need_length("broadcast_dimensions", self.dims, len(low))
            self.need_dims("broadcast_dimensions", self.dims, len(high))
            low = tuple(low[self.dims.index(d)] if d in self.dims else 1 for d in range(len(high)))
        return [TensorType(self.broadcast([low, high]), self.element(self.lhs.type.element))]


def _broadcasting(plain: Any) -> Any:
    name = plain.op_name.partition(".")[2]
    members = {"plain": plain, "kinds": plain.kinds}
    return chlo.derive(BroadcastingBinary, f"broadcast_{name}", f"`{plain.op_name}`, with broadcasting.", members)


BROADCASTING = [
    _broadcasting(plain)
    for plain in (
        *(hlo.Add, hlo.Subtract, hlo.Multiply, hlo.Divide, hlo.Remainder, hlo.Power, hlo.Atan2, hlo.Maximum),
        *(hlo.Minimum, hlo.And, hlo.Or, hlo.Xor, hlo.ShiftLeft, hlo.ShiftRightArithmetic, hlo.ShiftRightLogical),
        *(NextAfter, Polygamma, Zeta),
    )
]


@chlo.op("broadcast_complex")
class BroadcastComplex(BroadcastingBinary):
    """`stablehlo.complex`, with broadcasting."""

    plain = hlo.Complex

    def element(self, operands: Any) -> Any:
        self.need(self.lhs, FLOAT)
        return ComplexType(operands)


@chlo.op("broadcast_compare")
class BroadcastCompare(BroadcastingBinary):
    """`stablehlo.compare`, with broadcasting."""

    direction: Attr[str] = attr("comparison_direction", codec=enum("comparison_direction", chlo))
    compare_type: Attr[str | None] = attr(codec=enum("comparison_type", chlo))
    plain = hlo.Compare

    def element(self, operands: Any) -> Any:
        return i1


@chlo.op("broadcast_select")
class BroadcastSelect(Broadcasting):
    """`stablehlo.select`, with broadcasting."""

    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]
    plain = hlo.Select
    syntax = "$pred, $on_true, $on_false $attrs : $signature"

    def infer(self) -> Types:
        self.need(self.pred, BOOL)
        self.need_same_element(self.on_true, self.on_false)
        return [self.on_true.type.with_shape(self.broadcast([value.type.shape for value in self.operands]))]


BROADCASTING += [BroadcastComplex, BroadcastCompare, BroadcastSelect]


@chlo.op("constant", constant=True)
class Constant(syntax.ConstantSyntax, TensorOp):
    """The elements of `value`."""

    value: Attr[DenseAttr]
    memoized = False

    def infer(self) -> Types:
        return [self.value.type]


@chlo.op("constant_like")
class ConstantLike(TensorOp):
    """The scalar attribute `value`, in the shape of the operand."""

    operand: Operand[TensorType]
    value: Attr[Any]

    def check(self) -> None:
        source, target = self.operand.type, self.result.type
        self.require(same_shape(source.shape, target.shape), "cannot change the shape of {} to {}", source, target)


@chlo.op("top_k", pure=True)
class TopK(HloOp):
    """The `k` largest elements along the last dimension, largest first, and their indices."""

    operand: Operand[TensorType]
    k: Attr[int]
    is_stable: Attr[bool] = attr(default=True)
    values: Result[TensorType]
    indices: Result[TensorType]
    syntax = (
        "($operand, k = $k {{, is_stable = $is_stable}}) $attrs : type($operand) -> (type($values), type($indices))"
    )

    def infer(self) -> Types:
        source = self.operand.type
        fits = source.rank and self.k >= 0 and (source.shape[-1] == DYNAMIC or self.k <= source.shape[-1])
        self.require(fits, "cannot take {} elements from the last dimension of {}", self.k, source)
        values = source.with_shape((*source.shape[:-1], self.k))
        return [values, values.with_element(i32)]


@struct("ragged_dot", chlo)
class RaggedDotNumbers(Struct):
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()
    lhs_ragged_dimensions: Dims = ()
    rhs_group_dimensions: Dims = ()


@chlo.op("ragged_dot")
class RaggedDot(TensorOp):
    """`dot_general` in which one dimension of `lhs` is split into groups of the sizes `group_sizes`."""

    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    group_sizes: Operand[TensorType]
    numbers: Attr[RaggedDotNumbers] = attr("ragged_dot_dimension_numbers")
    precision_config: Attr[tuple[str, ...]] = attr(default=(), codec=tuple_of(enum("precision", chlo)))

    def check(self) -> None:
        self.need(self.group_sizes, INT)
        self.need_length("lhs_ragged_dimensions", self.numbers.lhs_ragged_dimensions, 1)
        self.need_dims("lhs_ragged_dimensions", self.numbers.lhs_ragged_dimensions, self.lhs.type.rank)
        self.need_dims("rhs_group_dimensions", self.numbers.rhs_group_dimensions, self.rhs.type.rank)


@chlo.op("scan", pure=True, isolated=True)
class Scan(HloOp):
    """Runs the body on each slice of the inputs along `dim`. Gives the stacked outputs, then the last carries."""

    inputs: Operands[TensorType]
    inits: Operands[TensorType]
    dim: Attr[int] = attr("dimension")
    is_reverse: Attr[bool] = attr(default=False)
    body: Body
    outputs: Results[TensorType]
    syntax = "($inputs) inits ($inits) dimension = $dim $attributes $body : $signature"

    def check(self) -> None:
        for value in self.inputs:
            self.need_dim("dimension", self.dim, value.type.rank)
