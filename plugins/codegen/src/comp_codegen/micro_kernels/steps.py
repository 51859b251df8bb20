"""The steps of the built-in micro-kernels. Each adds the products of a row's element and a vector of columns."""

from __future__ import annotations

from typing import Any

from comp.ir import FloatType, IntegerType, Value, VectorType, bf16, i8, i16
from comp_affine import vector
from comp_codegen.kernel import Function
from comp_std import arith, math

_X86_PAIRS = {4: "x86.sse2.pmadd.wd", 8: "x86.avx2.pmadd.wd", 16: "x86.avx512.pmaddw.d.512"}
_X86_BYTES = {4: "x86.ssse3.pmadd.ub.sw.128", 8: "x86.avx2.pmadd.ub.sw", 16: "x86.avx512.pmaddubs.w.512"}
_NIBBLE_STEPS = 8  # whose products 16 bits hold together: 8 * 2 * 128 * 15 < 2^15


def fma(f: Function, total: Value, row: Value, column: Value) -> Value:
    return f.pure(math.Fma, row, column, total)


def multiply_add(f: Function, total: Value, row: Value, column: Value) -> Value:
    return f.pure(arith.AddI, f.pure(arith.MulI, row, column), total)


def x86_pairs(f: Function, total: Value, row: Value, column: Value) -> Value:
    return _add_pairs(f, total, *_held(f, i16, row, column))


def x86_small_bytes(f: Function, total: Value, row: Value, column: Value) -> Value:
    halves = _byte_products(f, row, column)
    return _add_pairs(f, total, halves, f.constant(1, halves.type))


def x86_nibbles(f: Function, total: Value, row: Value, column: Value) -> Value:
    """If `total` comes straight from such a step, this one's products join that one's before they are widened."""
    halves = _byte_products(f, column, row)
    addition: Any = total.owner
    if type(addition) is arith.AddI and _is_sum_of_pairs(addition.rhs):
        earlier = addition.rhs.owner.operands[0]
        if _steps_in(earlier) < _NIBBLE_STEPS:
            total, halves = addition.lhs, f.pure(arith.AddI, earlier, halves)
    return _add_pairs(f, total, halves, f.constant(1, halves.type))


def vnni_pairs(f: Function, total: Value, row: Value, column: Value) -> Value:
    return _accumulate(f, f"x86.avx512.vpdpwssd.{total.type.size * 32}", total, *_held(f, i16, column, row))


def vnni_unsigned_rows(f: Function, total: Value, row: Value, column: Value) -> Value:
    return _accumulate(f, f"x86.avx512.vpdpbusd.{total.type.size * 32}", total, *_held(f, i8, row, column))


def vnni_unsigned_columns(f: Function, total: Value, row: Value, column: Value) -> Value:
    return vnni_unsigned_rows(f, total, column, row)


def neon_signed(f: Function, total: Value, row: Value, column: Value) -> Value:
    return _accumulate(f, "aarch64.neon.sdot.v4i32.v16i8", total, *_held(f, i8, column, row))


def neon_unsigned(f: Function, total: Value, row: Value, column: Value) -> Value:
    return _accumulate(f, "aarch64.neon.udot.v4i32.v16i8", total, *_held(f, i8, column, row))


def x86_bf16(f: Function, total: Value, row: Value, column: Value) -> Value:
    """The instruction takes subnormals for zero."""
    return _accumulate(f, "x86.avx512bf16.dpbf16ps.512", total, *_held(f, bf16, column, row))


def _add_pairs(f: Function, total: Value, *factors: Value) -> Value:
    products = f.pure(vector.Intrinsic, *factors, type=total.type, name=_X86_PAIRS[total.type.size])
    return f.pure(arith.AddI, total, products)


def _byte_products(f: Function, unsigned: Value, signed: Value) -> Value:
    """Neighbours are summed in 16 bits, which would saturate if both factors could be any byte."""
    lanes = signed.type.size
    kind = VectorType((2 * lanes,), i16)
    return f.pure(vector.Intrinsic, *_held(f, i8, unsigned, signed), type=kind, name=_X86_BYTES[lanes])


def _is_sum_of_pairs(value: Value) -> bool:
    return type(value.owner) is vector.Intrinsic and value.owner.name in _X86_PAIRS.values()


def _steps_in(halves: Value) -> int:
    addition: Any = halves.owner
    return _steps_in(addition.lhs) + _steps_in(addition.rhs) if type(addition) is arith.AddI else 1


def _held(f: Function, narrow: IntegerType | FloatType, *values: Value) -> list[Value]:
    kind = VectorType((values[0].type.size * 32 // narrow.width,), narrow)
    return [f.pure(vector.Bitcast, value, type=kind) for value in values]


def _accumulate(f: Function, name: str, total: Value, *factors: Value) -> Value:
    return f.pure(vector.Intrinsic, total, *factors, type=total.type, name=name)
