"""How a declared attribute's plain Python value is spelt as an MLIR attribute."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from comp.ir.attributes import UNIT, DenseArrayAttr, DenseAttr, NumberAttr, SymbolRef
from comp.ir.types import IntegerType, Type, f32, f64, i1, i32, i64


@dataclass(frozen=True, slots=True)
class Codec:
    """`decode` gives the Python value of an attribute, or raises `ValueError` if it is not `expected`."""

    expected: str
    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any]


def _same(value: Any) -> Any:
    return value


def instance_of(kind: Any, expected: str | None = None) -> Codec:
    """The attribute itself, which must be of a class or a union of classes."""

    def decode(attribute: Any) -> Any:
        if not isinstance(attribute, kind):
            raise ValueError(attribute)
        return attribute

    return Codec(expected or f"a {getattr(kind, '__name__', kind)}", decode, _same)


def number(of: Type) -> Codec:
    """A Python number, spelt with the type `of`."""
    kind = float if of in (f32, f64) else int

    def decode(attribute: Any) -> Any:
        value = attribute.value if isinstance(attribute, NumberAttr) else attribute
        if type(value) is not kind:
            raise ValueError(attribute)
        return value

    encode = kind if of in (i64, f64) else lambda value: NumberAttr(value, of)
    return Codec("an integer" if kind is int else "a float", decode, encode)


def array(of: IntegerType) -> Codec:
    """A flat tuple, spelt `array<i64: ...>`. The older `dense<...>` and `[...]` are read too."""
    kind = bool if of is i1 else int

    def decode(attribute: Any) -> tuple[Any, ...]:
        if isinstance(attribute, DenseArrayAttr):
            attribute = attribute.values
        elif isinstance(attribute, DenseAttr) and attribute.type.rank <= 1 and attribute.type.size < 1 << 16:
            attribute = tuple(attribute.array.ravel().tolist())
        if not isinstance(attribute, tuple) or not all(isinstance(value, int) for value in attribute):
            raise ValueError(attribute)
        return tuple(map(kind, attribute))

    return Codec(f"an array of {of}", decode, lambda values: DenseArrayAttr(of, values))


def _symbol_name(attribute: Any) -> str:
    if not isinstance(attribute, SymbolRef) or attribute.nested:
        raise ValueError(attribute)
    return attribute.name


ANY = Codec("an attribute", _same, _same)
BOOL = instance_of(bool, "true or false")
STRING = instance_of(str, "a string")
I32, I64, F32, F64 = number(i32), number(i64), number(f32), number(f64)
BOOL_ARRAY, I32_ARRAY, I64_ARRAY = array(i1), array(i32), array(i64)
SYMBOL = Codec("a symbol such as @name", _symbol_name, SymbolRef)
FLAG = Codec("a unit attribute", lambda attribute: attribute is not False, lambda value: UNIT if value else False)

BY_ANNOTATION: dict[Any, Codec] = {
    bool: BOOL,
    str: STRING,
    int: I64,
    float: F64,
    tuple[int, ...]: I64_ARRAY,
    tuple[bool, ...]: BOOL_ARRAY,
    Any: ANY,
}
