"""How LLVM spells our types and constants."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from comp.errors import Error
from comp.ir import (
    DTYPES,
    DenseAttr,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    VectorType,
    element_type,
    f32,
    f64,
)
from comp_llvm.numerics.numbers import literal, vector_of


@cache
def holds_storage_floats(type: Type) -> bool:
    """Floats narrower than f32 are held as integers, since no CPU computes with all of them."""
    element = element_type(type)
    return isinstance(element, FloatType) and element.width < 32


class _Spellings(dict[Any, str]):
    def __missing__(self, type: Type) -> str:
        if isinstance(type, MemRefType):
            return "ptr"
        if isinstance(type, VectorType) and type.rank == 1:
            self[type] = vector_of(self[type.element], type.size)
        elif isinstance(type, (IntegerType, IndexType, FloatType)):
            self[type] = f"i{type.width}"
        else:
            raise Error(f"a kernel cannot hold a value of type {type}")
        return self[type]


LLVM = _Spellings({f32: "float", f64: "double"})
"""The LLVM type of a value of each type."""


def in_memory(element: Any) -> str:
    """Types of under eight bits take a byte."""
    return "i8" if element.width < 8 else LLVM[element]


def constant(value: Any, type: Any) -> str:
    element = type.element if isinstance(type, VectorType) else type
    spelt = LLVM[element]
    data: Any = value.data if isinstance(value, DenseAttr) else value
    if holds_storage_floats(element):
        dtype = DTYPES[element]
        data = np.asarray(data, dtype).view(f"u{dtype.itemsize}")
    if element is type:
        return literal(data, spelt)
    if data.ndim == 0:
        return literal(data.item(), spelt, type.size)
    return f"<{', '.join([f'{spelt} {literal(number, spelt)}' for number in data.tolist()])}>"
