"""A dot's `algorithm`, as a plain dot between the roundings that it asks for."""

from __future__ import annotations

from typing import Any

from comp.ir import DTYPES, Builder, ComplexType, FloatType, Value, f32, f64
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import convert

patterns = PatternSet()

_TF32 = FloatType("tf32", 19)
# JAX counts only the products, and leaves the components of each operand to follow from them.
_IMPLIED_COMPONENTS = {1: 1, 3: 2, 4: 2, 6: 3, 9: 3}


@patterns.pattern
def follow_algorithm(op: hlo.DotGeneral, b: Builder) -> Value | None:
    """Each operand becomes the sum of its components, so that one dot has the products of all their pairs."""
    algorithm = op.algorithm
    if algorithm is None:
        return None
    counts = algorithm.lhs_component_count, algorithm.rhs_component_count
    products, total = algorithm.num_primitive_operations, algorithm.accumulation_type
    if counts == (1, 1):
        counts = (_IMPLIED_COMPONENTS.get(products, 0),) * 2
    if not max(counts) <= products <= counts[0] * counts[1] <= 16:
        raise op.error(f"has an algorithm of {products} primitive operations, which is not supported")
    if total not in DTYPES:
        raise op.error(f"has an algorithm that accumulates in {total}, which is not supported")
    precisions = algorithm.lhs_precision_type, algorithm.rhs_precision_type
    operands = [_rounded(b, *triple) for triple in zip(op.operands, precisions, counts, strict=True)]
    is_complex = any(isinstance(value.type.element, ComplexType) for value in operands)
    type = op.result.type.with_element(ComplexType(_wide(total)) if is_complex else total)
    product = b.emit(hlo.DotGeneral, *operands, numbers=op.numbers, type=type)
    return convert(b, _rounded(b, product, total, 1), op.result.type.element)


def _wide(*elements: Any) -> FloatType:
    return f64 if f64 in elements else f32


def _rounded(b: Builder, value: Value, precision: Any, components: int) -> Value:
    """What `components` numbers of the type `precision` can hold of each element."""
    element = value.type.element
    if isinstance(element, ComplexType):
        if element.element is precision:
            return value
        parts = [_rounded(b, b.emit(part, value), precision, components) for part in (hlo.Real, hlo.Imag)]
        return b.emit(hlo.Complex, *(convert(b, part, _wide(element.element, precision)) for part in parts))
    if components > 1:
        wide = _wide(element, precision)
        value = convert(b, value, wide)
        first = total = convert(b, _rounded(b, value, precision, 1), wide)
        for _ in range(components - 1):
            rest = _rounded(b, b.emit(hlo.Subtract, value, total), precision, 1)
            total = b.emit(hlo.Add, total, convert(b, rest, wide))
        return b.emit(hlo.Select, b.emit(hlo.IsFinite, first), total, first)
    if precision is _TF32:
        shortened = b.emit(hlo.ReducePrecision, convert(b, value, _wide(element)), exponent_bits=8, mantissa_bits=10)
        return convert(b, shortened, f32)
    return convert(b, value, precision)
