"""The steps of the built-in micro-kernels. Each adds the products of a row's element and a vector of columns."""

from __future__ import annotations

from comp.ir import FloatType, IntegerType, Value, VectorType, bf16, i8, i16
from comp_affine import vector
from comp_codegen.kernel import Function
from comp_std import arith, math

_X86_PAIRS = {4: "x86.sse2.pmadd.wd", 8: "x86.avx2.pmadd.wd", 16: "x86.avx512.pmaddw.d.512"}


def fma(f: Function, total: Value, row: Value, column: Value) -> Value:
    return f.pure(math.Fma, row, column, total)


def multiply_add(f: Function, total: Value, row: Value, column: Value) -> Value:
    return f.pure(arith.AddI, f.pure(arith.MulI, row, column), total)


def x86_pairs(f: Function, total: Value, row: Value, column: Value) -> Value:
    halves = _held(f, i16, row, column)
    return f.pure(
        arith.AddI, total, f.pure(vector.Intrinsic, *halves, type=total.type, name=_X86_PAIRS[total.type.size])
    )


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


def _held(f: Function, narrow: IntegerType | FloatType, *values: Value) -> list[Value]:
    kind = VectorType((values[0].type.size * 32 // narrow.width,), narrow)
    return [f.pure(vector.Bitcast, value, type=kind) for value in values]


def _accumulate(f: Function, name: str, total: Value, *factors: Value) -> Value:
    return f.pure(vector.Intrinsic, total, *factors, type=total.type, name=name)
