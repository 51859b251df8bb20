"""Integer and float arithmetic, element by element on scalars, vectors and tensors.

Integers are signless: the op says how it reads them. A fold never hides a division by zero, and floats are not folded.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from comp.ir import (
    Attr,
    Builder,
    DenseAttr,
    Dialect,
    FloatType,
    IndexType,
    IntegerType,
    NumberAttr,
    Op,
    Operand,
    Result,
    ShapedType,
    Type,
    Value,
    attr,
    codecs,
    element_type,
    f64,
    i1,
    i64,
    index,
    with_element,
)
from comp.text import Parser, Printer
from comp_std.integers import divide_toward_zero, signed, unsigned, wrap

arith = Dialect("arith", "Integer and float arithmetic on scalars, vectors and tensors.")

INTEGERS = (IntegerType, IndexType)
FLOATS = (FloatType,)
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = tuple("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split())  # noqa: SIM905


def _literal(attribute: Any) -> Any:
    value = attribute.value if isinstance(attribute, NumberAttr) else attribute
    if not isinstance(value, (int, float, DenseAttr)):
        raise ValueError(attribute)
    return value


def _in_range(value: int | float, type: Any) -> bool:
    """A signless integer may be given as signed or as unsigned."""
    return isinstance(value, float) or -(1 << type.width) // 2 <= value < 1 << type.width


@arith.op("constant", pure=True, constant=True)
class Constant(Op):
    """A Python number for a scalar, or a `DenseAttr`."""

    value: Attr[Any] = attr(codec=codecs.Codec("a number or dense elements", _literal, lambda value: value))
    result: Result[Any]

    @classmethod
    def parse(cls, p: Parser) -> Op:
        attrs, start = p.attrs(cls), p.pos
        value = p.attribute()
        type: Any
        if isinstance(value, NumberAttr):
            type, value = value.type, value.value
        elif isinstance(value, DenseAttr):
            type = value.type
        elif isinstance(value, (int, float)):
            type = i1 if isinstance(value, bool) else i64 if isinstance(value, int) else f64
        else:
            raise p.error("expected a number or dense elements", start)
        if isinstance(type, INTEGERS) and not getattr(type, "sign", ""):
            value = wrap(int(value), type.width)
        return cls((), [type], attrs | {"value": value})

    @property
    def typed_attrs(self) -> dict[str, Any]:
        value, type = self.value, self.result.type
        if not isinstance(value, DenseAttr):
            value = bool(value) if type is i1 else NumberAttr(value, type)
        return {"value": value}

    def print(self, p: Printer) -> str:
        return f"{p.attrs(self, ['value'])} {p.attribute(self.typed_attrs['value'])}"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [attrs["value"].type]

    def verify(self) -> None:
        value, type = self.value, self.result.type
        if isinstance(value, DenseAttr):
            self.expect_result(value.type)
        elif not isinstance(type, FLOATS if isinstance(value, float) else INTEGERS) or not _in_range(value, type):
            raise self.error(f"cannot hold {value} as {type}")


def constant(b: Builder, value: Any, type: Type = index) -> Value:
    """Emit a constant. A number for a vector or tensor type is a splat; integers wrap to the type's width."""
    if not isinstance(value, DenseAttr):
        element = element_type(type)
        if isinstance(element, FloatType):
            value = float(value)
        elif isinstance(element, IntegerType) and element.is_unsigned:
            value = unsigned(int(value), element.width)
        else:
            value = wrap(int(value), element.width)
        if isinstance(type, ShapedType):
            value = DenseAttr(type, value)
    else:
        type = value.type
    return b.insert(Constant((), (type,), {"value": value}, loc=b.loc)).results[0]


arith.make_constant = constant


def integer_of(value: Value) -> int | None:
    """The integer that a scalar constant is, or that fills a splat; None for any other value."""
    owner = value.owner
    if type(owner) is not Constant:
        return None
    held = owner.attrs["value"]
    if isinstance(held, DenseAttr):
        return int(held.data) if held.is_splat and isinstance(held.type.element, INTEGERS) else None
    return None if isinstance(held, float) else int(held)


def _folded(value: int | None, type: Type) -> int | DenseAttr | None:
    element = element_type(type)
    if value is None or (isinstance(element, IntegerType) and element.sign):
        return None
    value = wrap(value, element.width)
    if isinstance(type, ShapedType):
        return DenseAttr(type, value) if type.is_static else None
    return value


def expect_elements(op: Op, type: Type, kinds: tuple[type, ...]) -> None:
    if not isinstance(element_type(type), kinds):
        raise op.error(f"works on {'floats' if kinds == FLOATS else 'integers'}, not on {type}")


def _shape(type: Type) -> Any:
    return with_element(type, i1)


class SameType(Op):
    """Operands and result have one type, whose elements are of the kinds in `elements`."""

    elements: ClassVar[tuple[type, ...]] = FLOATS

    def verify(self) -> None:
        type = self.results[0].type
        for operand in self.operands:
            if operand.type is not type:
                raise self.error(f"needs operands of its result's type {type}, got {operand.type}")
        expect_elements(self, type, self.elements)


class Unary(SameType):
    operand: Operand[Any]
    result: Result[Any]
    syntax = "$operand $attrs : $type"


class Binary(SameType):
    lhs: Operand[Any]
    rhs: Operand[Any]
    result: Result[Any]
    syntax = "$lhs, $rhs $attrs : $type"


class IntegerBinary(Binary):
    """`compute` gets the operands as `read` sees them, and gives None where there is no defined result."""

    elements = INTEGERS
    compute: ClassVar[Callable[[int, int], int | None]]
    read: ClassVar[Callable[[int, int], int]]
    neutral: ClassVar[int | None] = None  # x op neutral is x
    absorbing: ClassVar[int | None] = None  # x op absorbing is absorbing
    with_itself: ClassVar[str | None] = None  # x op x is "same" or "zero"
    shifts: ClassVar[bool] = False

    def fold(self) -> Any:
        cls, (lhs, rhs), result = type(self), self.operands, self.results[0].type
        if lhs is rhs and cls.with_itself:
            return lhs if cls.with_itself == "same" else _folded(0, result)
        left, right = integer_of(lhs), integer_of(rhs)
        if right is None and cls.commutes:
            lhs, rhs, left, right = rhs, lhs, None, left
        if right is None:
            return None
        width = element_type(result).width
        if left is not None:
            if cls.shifts and unsigned(right, width) >= width:
                return None
            return _folded(cls.compute(cls.read(left, width), cls.read(right, width)), result)
        for special, outcome in ((cls.neutral, lhs), (cls.absorbing, rhs)):
            if special is not None and unsigned(right - special, width) == 0:
                return outcome
        return None


def _integer(name: str, doc: str, compute: Any, read: Any = signed, commutes: bool = False, **laws: Any) -> Any:
    members = {"compute": staticmethod(compute), "read": staticmethod(read), **laws}
    return arith.derive(IntegerBinary, name, doc, members, pure=True, elementwise=True, commutes=commutes)


def _dividing(divide: Callable[[int, int], int]) -> Callable[[int, int], int | None]:
    return lambda a, b: divide(a, b) if b else None


_quotient, _floor = _dividing(divide_toward_zero), _dividing(operator.floordiv)
_ceiling = _dividing(lambda a, b: -(-a // b))
_remainder = _dividing(lambda a, b: a - b * divide_toward_zero(a, b))

AddI = _integer("addi", "The sum, wrapping.", operator.add, commutes=True, neutral=0)
SubI = _integer("subi", "The difference, wrapping.", operator.sub, neutral=0, with_itself="zero")
MulI = _integer("muli", "The product, wrapping.", operator.mul, commutes=True, neutral=1, absorbing=0)
DivSI = _integer("divsi", "The signed quotient, rounded toward zero.", _quotient, neutral=1)
DivUI = _integer("divui", "The unsigned quotient.", _floor, unsigned, neutral=1)
FloorDivSI = _integer("floordivsi", "The signed quotient, rounded down.", _floor, neutral=1)
CeilDivSI = _integer("ceildivsi", "The signed quotient, rounded up.", _ceiling, neutral=1)
CeilDivUI = _integer("ceildivui", "The unsigned quotient, rounded up.", _ceiling, unsigned, neutral=1)
RemSI = _integer("remsi", "The signed remainder, with the sign of lhs.", _remainder)
RemUI = _integer("remui", "The unsigned remainder.", _remainder, unsigned)
AndI = _integer("andi", "Bitwise and.", operator.and_, commutes=True, neutral=-1, absorbing=0, with_itself="same")
OrI = _integer("ori", "Bitwise or.", operator.or_, commutes=True, neutral=0, absorbing=-1, with_itself="same")
XOrI = _integer("xori", "Bitwise exclusive or.", operator.xor, commutes=True, neutral=0, with_itself="zero")
ShLI = _integer("shli", "A left shift by less than the width.", operator.lshift, unsigned, neutral=0, shifts=True)
ShRSI = _integer("shrsi", "A right shift that copies the sign.", operator.rshift, neutral=0, shifts=True)
ShRUI = _integer("shrui", "A right shift that brings in zeros.", operator.rshift, unsigned, neutral=0, shifts=True)
MaxSI = _integer("maxsi", "The signed maximum.", max, commutes=True, with_itself="same")
MinSI = _integer("minsi", "The signed minimum.", min, commutes=True, with_itself="same")
MaxUI = _integer("maxui", "The unsigned maximum.", max, unsigned, commutes=True, neutral=0, with_itself="same")
MinUI = _integer("minui", "The unsigned minimum.", min, unsigned, commutes=True, absorbing=0, with_itself="same")


def _float(name: str, doc: str, base: Any = Binary, commutes: bool = False) -> Any:
    return arith.derive(base, name, doc, pure=True, elementwise=True, commutes=commutes)


AddF = _float("addf", "The sum.", commutes=True)
SubF = _float("subf", "The difference.")
MulF = _float("mulf", "The product.", commutes=True)
DivF = _float("divf", "The quotient.")
RemF = _float("remf", "The remainder, with the sign of lhs.")
MaximumF = _float("maximumf", "The maximum; NaN if either is, and +0 is above -0.", commutes=True)
MinimumF = _float("minimumf", "The minimum; NaN if either is, and -0 is below +0.", commutes=True)
MaxNumF = _float("maxnumf", "The maximum; if one is NaN, the other.", commutes=True)
MinNumF = _float("minnumf", "The minimum; if one is NaN, the other.", commutes=True)
NegF = _float("negf", "The operand with its sign flipped.", Unary)


def _predicates(names: tuple[str, ...]) -> codecs.Codec:
    """MLIR's generic form numbers them."""

    def decode(attribute: Any) -> str:
        if type(attribute) is int and 0 <= attribute < len(names):
            return names[attribute]
        if attribute not in names:
            raise ValueError(attribute)
        return str(attribute)

    return codecs.Codec(f"one of {', '.join(names)}", decode, names.index)


class Comparison(Op):
    lhs: Operand[Any]
    rhs: Operand[Any]
    result: Result[Any]
    elements: ClassVar[tuple[type, ...]]
    predicates: ClassVar[tuple[str, ...]]
    syntax = "keyword($predicate), $lhs, $rhs $attrs : type($lhs $rhs)"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [with_element(operands[0].type, i1)]

    def verify(self) -> None:
        if self.attrs["predicate"] not in self.predicates:
            raise self.error(f"has no predicate '{self.attrs['predicate']}'")
        if self.lhs.type is not self.rhs.type:
            raise self.error(f"cannot compare {self.lhs.type} with {self.rhs.type}")
        expect_elements(self, self.lhs.type, self.elements)
        self.expect_result(_shape(self.lhs.type))


@arith.op("cmpi", pure=True, elementwise=True)
class CmpI(Comparison):
    """Compares integers; `predicate` is eq, ne, or s or u followed by lt, le, gt or ge."""

    predicate: Attr[str] = attr(codec=_predicates(INTEGER_PREDICATES))
    elements = INTEGERS
    predicates = INTEGER_PREDICATES

    def fold(self) -> Any:
        lhs, rhs = self.operands
        left, right = (0, 0) if lhs is rhs else (integer_of(lhs), integer_of(rhs))
        if left is None or right is None:
            return None
        read, width = unsigned if self.predicate[0] == "u" else signed, element_type(lhs.type).width
        return _folded(getattr(operator, self.predicate[-2:])(read(left, width), read(right, width)), self.result.type)


@arith.op("cmpf", pure=True, elementwise=True)
class CmpF(Comparison):
    """Compares floats. With a NaN, the predicates that start with o are false and those with u are true."""

    predicate: Attr[str] = attr(codec=_predicates(FLOAT_PREDICATES))
    elements = FLOATS
    predicates = FLOAT_PREDICATES


@arith.op("select", pure=True, elementwise=True)
class Select(Op):
    """`true_value` where `condition` holds, else `false_value`. The condition is an i1, or one per element."""

    condition: Operand[Any]
    true_value: Operand[Any]
    false_value: Operand[Any]
    result: Result[Any]

    @classmethod
    def parse(cls, p: Parser) -> Op:
        operands, attrs = p.operands(), p.attrs(cls)
        p.expect(":")
        *condition, type = p.types()
        p.check_types(operands, [*(condition or [i1]), type, type])
        return cls(operands, [type], attrs)

    def print(self, p: Printer) -> str:
        typed = self.operands[self.condition.type is i1 : 2]
        return f" {p.values(self.operands)}{p.attrs(self)} : {p.types(typed)}"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [operands[1].type]

    def verify(self) -> None:
        type = self.result.type
        if self.true_value.type is not type or self.false_value.type is not type:
            raise self.error(f"needs two choices of type {type}, got {self.true_value.type}, {self.false_value.type}")
        if self.condition.type not in (i1, _shape(type)):
            raise self.error(f"cannot choose a {type} by a condition of type {self.condition.type}")

    def fold(self) -> Value | None:
        condition, yes, no = self.operands
        known = 1 if yes is no else integer_of(condition)
        return None if known is None else yes if known else no


class Cast(Op):
    """`allows` says whether two element types fit. Between integers, `read` is how the source's bits are seen."""

    operand: Operand[Any]
    result: Result[Any]
    syntax = "$operand $attrs : type($operand) to type($result)"
    allows: ClassVar[Callable[[Any, Any], bool]]
    read: ClassVar[Callable[[int, int], int] | None] = None

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        if _shape(source) is not _shape(target) or not type(self).allows(element_type(source), element_type(target)):
            raise self.error(f"cannot turn {source} into {target}")

    def fold(self) -> Any:
        source, target, read = self.operands[0], self.results[0].type, type(self).read
        if source.type is target:
            return source
        inner = source.owner
        if isinstance(inner, Cast) and inner.operand.type is target and _undoes(self, inner):
            return inner.operand
        if read is not None and (known := integer_of(source)) is not None:
            return _folded(read(known, element_type(source.type).width), target)
        return None


def _undoes(outer: Cast, inner: Cast) -> bool:
    if type(outer) is Bitcast or type(inner) is Bitcast:
        return type(outer) is type(inner)
    widened = element_type(inner.result.type).width >= element_type(inner.operand.type).width
    return widened and type(outer).read is not None and type(inner).read is not None


def _cast(name: str, doc: str, source: Any, target: Any, widths: Any = None, read: Any = None) -> Any:
    def allows(a: Any, b: Any) -> bool:
        return isinstance(a, source) and isinstance(b, target) and (widths is None or widths(a.width, b.width))

    members = {"allows": staticmethod(allows), "read": read and staticmethod(read)}
    return arith.derive(Cast, name, doc, members, pure=True, elementwise=True)


ExtSI = _cast("extsi", "Widens an integer, copying its sign.", IntegerType, IntegerType, operator.lt, signed)
ExtUI = _cast("extui", "Widens an integer with zeros.", IntegerType, IntegerType, operator.lt, unsigned)
TruncI = _cast("trunci", "Drops an integer's high bits.", IntegerType, IntegerType, operator.gt, signed)
IndexCast = _cast("index_cast", "Between index and a signed integer.", INTEGERS, INTEGERS, read=signed)
IndexCastUI = _cast("index_castui", "Between index and an unsigned integer.", INTEGERS, INTEGERS, read=unsigned)
ExtF = _cast("extf", "Widens a float.", FLOATS, FLOATS, operator.lt)
TruncF = _cast("truncf", "Rounds a float to a narrower type.", FLOATS, FLOATS, operator.gt)
SIToFP = _cast("sitofp", "The float nearest to a signed integer.", IntegerType, FLOATS)
UIToFP = _cast("uitofp", "The float nearest to an unsigned integer.", IntegerType, FLOATS)
FPToSI = _cast("fptosi", "A float as a signed integer, rounded toward zero.", FLOATS, IntegerType)
FPToUI = _cast("fptoui", "A float as an unsigned integer, rounded toward zero.", FLOATS, IntegerType)
Bitcast = _cast("bitcast", "The same bits as another type.", INTEGERS + FLOATS, INTEGERS + FLOATS, operator.eq)
