"""The builtin types. All are interned: compare them with `is`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from comp.ir.interned import Interned
from comp.ir.lazy import LazyDict

DYNAMIC = -1
"""The extent that prints as `?`."""


class Type(Interned):
    """The base of all types. `str` gives the MLIR spelling."""

    __slots__ = ()


class IntegerType(Type):
    """`sign` is "" (signless), "s" or "u"."""

    __slots__ = ("width", "sign")  # noqa: RUF023
    width: int
    sign: str

    def __new__(cls, width: int, sign: str = "") -> Self:
        return super().__new__(cls, width, sign)

    @property
    def is_unsigned(self) -> bool:
        return self.sign == "u"

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


class FloatType(Type):
    __slots__ = ("name", "width")
    name: str
    width: int

    def __str__(self) -> str:
        return self.name


class IndexType(Type):
    __slots__ = ()
    width: ClassVar[int] = 64

    def __str__(self) -> str:
        return "index"


class NoneType(Type):
    __slots__ = ()

    def __str__(self) -> str:
        return "none"


class ComplexType(Type):
    __slots__ = ("element",)
    element: FloatType

    @property
    def width(self) -> int:
        return 2 * self.element.width

    def __str__(self) -> str:
        return f"complex<{self.element}>"


class ShapedType(Type):
    """What tensors, memrefs and vectors share."""

    __slots__ = ("shape", "element", "encoding")  # noqa: RUF023
    keyword: ClassVar[str]
    shape: tuple[int, ...]
    element: Any
    encoding: Any

    def __new__(cls, shape: Iterable[int], element: Type, encoding: Any = None) -> Self:
        key = (tuple(shape), element, encoding)
        found: Self | None = cls._instances.get(key)
        return found or super().__new__(cls, tuple(map(int, key[0])), element, encoding)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        """The number of elements of a static shape."""
        return math.prod(self.shape)

    def with_shape(self, shape: Iterable[int]) -> Self:
        return type(self)(shape, self.element)

    def with_element(self, element: Type) -> Self:
        return type(self)(self.shape, element, self.encoding)

    def __str__(self) -> str:
        extents = "".join("?x" if extent == DYNAMIC else f"{extent}x" for extent in self.shape)
        encoding = ""
        if self.encoding is not None:
            from comp.text import format_attribute

            encoding = f", {format_attribute(self.encoding)}"
        return f"{self.keyword}<{extents}{self.element}{encoding}>"


class TensorType(ShapedType):
    __slots__ = ()
    keyword = "tensor"


class MemRefType(ShapedType):
    """A dense, row-major buffer."""

    __slots__ = ()
    keyword = "memref"


class VectorType(ShapedType):
    __slots__ = ()
    keyword = "vector"


class UnrankedTensorType(Type):
    __slots__ = ("element",)
    element: Any

    def __str__(self) -> str:
        return f"tensor<*x{self.element}>"


class TupleType(Type):
    __slots__ = ("elements",)
    elements: tuple[Any, ...]

    def __new__(cls, elements: Iterable[Type]) -> Self:
        return super().__new__(cls, tuple(elements))

    def __str__(self) -> str:
        return f"tuple<{', '.join(map(str, self.elements))}>"


class FunctionType(Type):
    __slots__ = ("inputs", "results")
    inputs: tuple[Any, ...]
    results: tuple[Any, ...]

    def __new__(cls, inputs: Iterable[Type], results: Iterable[Type]) -> Self:
        return super().__new__(cls, tuple(inputs), tuple(results))

    def __str__(self) -> str:
        results = ", ".join(map(str, self.results))
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({', '.join(map(str, self.inputs))}) -> {results if bare else f'({results})'}"


index = IndexType()
i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))

_FLOATS: dict[str, tuple[int, str]] = {
    "f4E2M1FN": (4, "float4_e2m1fn"),
    "f6E2M3FN": (6, "float6_e2m3fn"),
    "f6E3M2FN": (6, "float6_e3m2fn"),
    "f8E3M4": (8, "float8_e3m4"),
    "f8E4M3": (8, "float8_e4m3"),
    "f8E4M3FN": (8, "float8_e4m3fn"),
    "f8E4M3FNUZ": (8, "float8_e4m3fnuz"),
    "f8E4M3B11FNUZ": (8, "float8_e4m3b11fnuz"),
    "f8E5M2": (8, "float8_e5m2"),
    "f8E5M2FNUZ": (8, "float8_e5m2fnuz"),
    "f8E5M3FNU": (8, "float8_e5m3fnu"),
    "f8E8M0FNU": (8, "float8_e8m0fnu"),
    "bf16": (16, "bfloat16"),
    "f16": (16, "float16"),
    "f32": (32, "float32"),
    "f64": (64, "float64"),
}
FLOAT_TYPES = {name: FloatType(name, width) for name, (width, _) in _FLOATS.items()}
bf16, f16, f32, f64 = (FLOAT_TYPES[name] for name in ("bf16", "f16", "f32", "f64"))

_DTYPE_NAMES: dict[Type, str] = {
    i1: "bool",
    **{FLOAT_TYPES[name]: dtype for name, (_, dtype) in _FLOATS.items()},
    **{
        IntegerType(width, sign): f"{prefix}int{width}"
        for sign, prefix in (("", ""), ("s", ""), ("u", "u"))
        for width in (2, 4, 8, 16, 32, 64)
    },
    ComplexType(f32): "complex64",
    ComplexType(f64): "complex128",
    index: "int64",
}
_NAMED_ELEMENTS = {name: element for element, name in reversed(_DTYPE_NAMES.items())}


def dtype_named(name: str) -> np.dtype[Any]:
    """That of an element type. ml_dtypes takes half a second to import, so it waits until one of its own is needed."""
    if name not in _NAMED_ELEMENTS:
        raise KeyError(name)
    return np.dtype(np.sctypeDict.get(name) or getattr(import_module("ml_dtypes"), name))


def float_limits(dtype: Any) -> Any:
    """`np.finfo`, for the types of ml_dtypes too."""
    return import_module(np.dtype(dtype).type.__module__).finfo(dtype)


def integer_limits(dtype: Any) -> Any:
    """`np.iinfo`, likewise."""
    return import_module(np.dtype(dtype).type.__module__).iinfo(dtype)


DTYPES: dict[Type, np.dtype[Any]] = LazyDict(
    _DTYPE_NAMES.__contains__, lambda element: dtype_named(_DTYPE_NAMES[element]), _DTYPE_NAMES.keys
)
"""How NumPy holds each element type. Types of under eight bits take a byte."""

ELEMENT_TYPES: dict[np.dtype[Any], Type] = LazyDict(
    lambda dtype: isinstance(dtype, np.dtype) and dtype.isnative and dtype.name in _NAMED_ELEMENTS,
    lambda dtype: _NAMED_ELEMENTS[dtype.name],
    lambda: map(dtype_named, _NAMED_ELEMENTS),
)
"""The inverse of `DTYPES`; signed integers come back signless."""


def element_type(type: Any) -> Any:
    """The element type of a shaped type; a scalar type is its own."""
    return type.element if isinstance(type, (ShapedType, UnrankedTensorType)) else type


def element_bytes(type: Any) -> int:
    """What one element of a shaped or scalar type takes in memory."""
    return DTYPES[element_type(type)].itemsize


def with_element(type: Type, element: Type) -> Type:
    """A scalar or shaped type like `type`, holding `element`."""
    return type.with_element(element) if isinstance(type, ShapedType) else element
