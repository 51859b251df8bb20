"""Integer operations that take more than one of LLVM's instructions."""

from __future__ import annotations

from comp_llvm.numerics.numbers import Numbers


def floor_divide(a: Numbers, b: Numbers) -> Numbers:
    quotient = a / b
    return quotient.where((quotient * b).differs(a) & (a ^ b < 0), quotient - 1)


def ceil_divide(a: Numbers, b: Numbers) -> Numbers:
    quotient = a / b
    return quotient.where((quotient * b).differs(a) & (a ^ b >= 0), quotient + 1)


def ceil_divide_unsigned(a: Numbers, b: Numbers) -> Numbers:
    quotient = a.derive(f"udiv {a}, {b.ref}")
    return quotient.where((quotient * b).differs(a), quotient + 1)


def power(base: Numbers, exponent: Numbers) -> Numbers:
    """By squaring, for as long as any lane has bits left. A negative power is 0 unless the base is 1 or -1."""
    code, before = base.code, base.code.label
    negative = exponent < 0
    starts = (base.like(1), base, exponent.where(negative, exponent & 1))
    head, end = code.name("power"), code.name("end")
    code.lines.append(f"br label %{head}")
    code.start(head)
    carried = [code.name() for _ in starts]
    total, square, bits = (
        start.derive(f"phi {start.type} [{start.ref}, %{before}], [{ref}, %{head}]")
        for start, ref in zip(starts, carried)
    )
    total, bits = total.where((bits & 1).differs(0), total * square), bits >> 1
    code.lines += [f"{ref} = freeze {value}" for ref, value in zip(carried, (total, square * square, bits))]
    code.lines.append(f"br i1 {bits.differs(0).any()}, label %{head}, label %{end}")
    code.start(end)
    return total.where(negative & base.differs(1) & base.differs(-1), 0)
