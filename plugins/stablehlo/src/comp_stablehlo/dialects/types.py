"""Tokens, futures and quantized types, the kinds of element, and when two types agree."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from enum import Flag, auto
from typing import Any

from comp.ir import DYNAMIC, ComplexType, Dialect, FloatType, IndexType, IntegerType, TensorType, TupleType, Type, i1
from comp.text import Parser

stablehlo = Dialect("stablehlo", "The operations that JAX and PyTorch export, as the StableHLO specification has them.")
quant = Dialect("quant", "Uniformly quantized element types.")


@stablehlo.type("token")
class TokenType(Type):
    """Orders side effects, and holds no data."""

    __slots__ = ()

    @classmethod
    def parse(cls, p: Parser) -> TokenType:
        return cls()

    def __str__(self) -> str:
        return "!stablehlo.token"


TOKEN = TokenType()


@stablehlo.type("future")
class FutureType(Type):
    """The results of an op that has started, and may not have finished."""

    __slots__ = ("types",)
    types: tuple[Type, ...]

    @classmethod
    def parse(cls, p: Parser) -> FutureType:
        start, types = p.pos, p.delimited("<", p.type, ">")
        if not all(isinstance(type, TensorType) for type in types):
            raise p.error("a future holds tensors", start)
        return cls(tuple(types))

    def __str__(self) -> str:
        return f"!stablehlo.future<{', '.join(map(str, self.types))}>"


def storage_range(storage: IntegerType) -> tuple[int, int]:
    size = 1 << storage.width
    return (0, size - 1) if storage.is_unsigned else (-size // 2, size // 2 - 1)


@quant.type("uniform")
class QuantizedType(Type):
    """An integer `q` of the type `storage` that stands for `(q - zero_point) * scale`, of the type `expressed`.

    With an `axis`, each index along it has its own scale and zero point; with None there is one of each.
    """

    __slots__ = ("storage", "expressed", "scales", "zero_points", "axis", "storage_min", "storage_max")  # noqa: RUF023
    storage: IntegerType
    expressed: FloatType
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None
    storage_min: int
    storage_max: int

    @classmethod
    def checked(cls, *fields: Any) -> QuantizedType:
        """Raises `ValueError` for fields that the specification does not allow."""
        storage, expressed, scales, zero_points, axis, low, high = fields
        if not 2 <= storage.width <= 32 or not isinstance(expressed, FloatType):
            raise ValueError("a quantized type stores floats in integers of 2 to 32 bits")
        if not storage_range(storage)[0] <= low < high <= storage_range(storage)[1]:
            raise ValueError(f"the range {low}:{high} does not lie in {storage}")
        if len(scales) != len(zero_points) or not all(0 < scale < math.inf for scale in scales):
            raise ValueError("a quantized type needs a positive, finite scale for each zero point")
        if axis is not None and axis < 0:
            raise ValueError("a quantized axis cannot be negative")
        return cls(*fields)

    @classmethod
    def parse(cls, p: Parser) -> QuantizedType:
        def parameters() -> tuple[float, int]:
            return float(p.number()), p.integer() if p.accept(":") else 0

        p.expect("<")
        start, spelt = p.pos, re.fullmatch(r"(s?i|ui?)([0-9]{1,2})", p.keyword())
        if spelt is None:
            raise p.error("expected a storage type such as i8 or u8", start)
        storage = IntegerType(int(spelt[2]), "u" if spelt[1][0] == "u" else "")
        low, high = storage_range(storage)
        if p.accept("<"):
            low = p.integer()
            p.expect(":")
            high = p.integer()
            p.expect(">")
        p.expect(":")
        expressed, axis = p.type(), p.integer() if p.accept(":") else None
        p.expect(",")
        pairs = [parameters()] if axis is None else p.delimited("{", parameters, "}")
        p.expect(">")
        try:
            return cls.checked(storage, expressed, *(tuple(pair[i] for pair in pairs) for i in (0, 1)), axis, low, high)
        except ValueError as problem:
            raise p.error(str(problem), start) from None

    @property
    def width(self) -> int:
        return self.storage.width

    def __str__(self) -> str:
        limits = (self.storage_min, self.storage_max)
        storage = f"{'u' if self.storage.is_unsigned else 'i'}{self.width}"
        storage += "" if limits == storage_range(self.storage) else "<{}:{}>".format(*limits)
        pairs = zip(self.scales, self.zero_points, strict=True)
        parameters = ",".join(float_text(scale) + (f":{zero}" if zero else "") for scale, zero in pairs)
        if self.axis is None:
            return f"!quant.uniform<{storage}:{self.expressed}, {parameters}>"
        return f"!quant.uniform<{storage}:{self.expressed}:{self.axis}, {{{parameters}}}>"


def float_text(value: float) -> str:
    """MLIR needs a decimal point before an exponent."""
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")


class Kind(Flag):
    """A set of element types. A member's name is how messages call it."""

    boolean = auto()
    signed = auto()
    unsigned = auto()
    float = auto()
    complex = auto()
    quantized = auto()
    per_axis_quantized = auto()


BOOL, SIGNED, FLOAT, COMPLEX = Kind.boolean, Kind.signed, Kind.float, Kind.complex
QUANTIZED, PER_AXIS = Kind.quantized, Kind.per_axis_quantized
INT = SIGNED | Kind.unsigned
REAL = FLOAT | QUANTIZED
INEXACT = REAL | COMPLEX
NUMERIC = INT | INEXACT
ANY = NUMERIC | BOOL


def kind_of(element: Type) -> Kind:
    match element:
        case FloatType():
            return FLOAT
        case IntegerType(width=2 | 4 | 8 | 16 | 32 | 64):
            return Kind.unsigned if element.is_unsigned else SIGNED
        case IndexType():
            return SIGNED
        case ComplexType(element=FloatType(name="f32" | "f64")):
            return COMPLEX
        case QuantizedType():
            return QUANTIZED if element.axis is None else PER_AXIS
    return BOOL if element is i1 else Kind(0)


def scalar(element: Type) -> TensorType:
    return TensorType((), element)


def real_part(element: Any) -> Any:
    return element.element if isinstance(element, ComplexType) else element


def same_extent(a: int, b: int) -> bool:
    return a == b or DYNAMIC in (a, b)


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """Whether the two may be equal at run time."""
    return a == b or (len(a) == len(b) and all(map(same_extent, a, b)))


def same_element(a: Any, b: Any) -> bool:
    """Quantized types may differ in their scales and zero points."""
    if isinstance(a, QuantizedType) and isinstance(b, QuantizedType):
        return _baseline(a) == _baseline(b)
    return a is b


def _baseline(element: QuantizedType) -> tuple[Any, ...]:
    return element.storage, element.expressed, element.storage_min, element.storage_max, element.axis is None


def compatible(a: Type, b: Type) -> bool:
    """Whether the two types may be equal at run time."""
    if a is b:
        return True
    if isinstance(a, TensorType) and isinstance(b, TensorType):
        return same_element(a.element, b.element) and same_shape(a.shape, b.shape) and _fits(a, b) and _fits(b, a)
    return isinstance(a, TupleType) and isinstance(b, TupleType) and all_compatible(a.elements, b.elements)


def all_compatible(a: Sequence[Type], b: Sequence[Type]) -> bool:
    return len(a) == len(b) and all(map(compatible, a, b))


def bounds_of(type: TensorType) -> tuple[int, ...]:
    """The upper bound of each dynamic extent, or DYNAMIC where there is none."""
    return getattr(type.encoding, "bounds", None) or (DYNAMIC,) * type.rank


def _fits(a: TensorType, b: TensorType) -> bool:
    return all(bound == DYNAMIC or extent <= bound for extent, bound in zip(a.shape, bounds_of(b), strict=False))


def merge_shapes(shapes: Sequence[Sequence[int]]) -> tuple[int, ...] | None:
    """The most that shapes which must be equal say together, or None if they disagree."""
    if len(set(map(len, shapes))) != 1:
        return None
    merged = tuple(map(max, zip(*shapes, strict=True)))
    return merged if all(same_shape(shape, merged) for shape in shapes) else None
