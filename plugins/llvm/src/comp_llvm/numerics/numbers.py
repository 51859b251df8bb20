"""LLVM values with Python's operators, so that a numerical routine reads as its formula."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from ctypes import c_float

from comp_llvm.code import Code

FLOATS = {"half": 16, "float": 32, "double": 64}
LONGEST_CHAIN = {"float": 8, "double": 6}  # terms of a polynomial that may wait for each other


def vector_of(element: str, count: int) -> str:
    """The LLVM type of `count` lanes; a count of 0 means a scalar."""
    return f"<{count} x {element}>" if count else element


def nearest(number: float, element: str) -> float:
    return c_float(number).value if element == "float" else number


def literal(number: float, element: str, count: int = 0) -> str:
    """A constant with this number in every lane."""
    if element in FLOATS:
        text = "0x" + struct.pack(">d", nearest(number, element)).hex()
    else:
        half = 1 << (int(element[1:]) - 1)
        text = str((int(number) + half) % (2 * half) - half)
    return f"splat ({element} {text})" if count else text


def _operator(
    on_floats: str, on_integers: str, *, swapped: bool = False
) -> Callable[[Numbers, Numbers | float], Numbers]:
    def apply(self: Numbers, other: Numbers | float) -> Numbers:
        lhs, rhs = (self.like(other), self) if swapped else (self, self.like(other))
        instruction = on_floats if self.is_float else on_integers
        result = "i1" if "cmp" in instruction else self.element
        return self.derive(f"{instruction} {lhs}, {rhs.ref}", result)

    return apply


class Numbers:
    """A scalar or vector. Python numbers mix in as constants. Integers compare as signed; `>>` shifts in zeros."""

    __slots__ = ("code", "count", "element", "ref")

    def __init__(self, code: Code, ref: str, element: str, count: int) -> None:
        self.code = code
        self.ref = ref
        self.element = element
        self.count = count

    __add__ = __radd__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __rsub__ = _operator("fsub", "sub", swapped=True)
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "sdiv")
    __rtruediv__ = _operator("fdiv", "sdiv", swapped=True)
    __and__ = _operator("", "and")
    __or__ = _operator("", "or")
    __xor__ = _operator("", "xor")
    __lshift__ = _operator("", "shl")
    __rshift__ = _operator("", "lshr")
    shift_signed = _operator("", "ashr")
    __lt__ = _operator("fcmp olt", "icmp slt")
    __le__ = _operator("fcmp ole", "icmp sle")
    __gt__ = _operator("fcmp ogt", "icmp sgt")
    __ge__ = _operator("fcmp oge", "icmp sge")
    equals = _operator("fcmp oeq", "icmp eq")
    differs = _operator("fcmp une", "icmp ne")
    unordered = _operator("fcmp uno", "")

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __neg__(self) -> Numbers:
        return self.derive(f"fneg {self}")

    def __abs__(self) -> Numbers:
        return self.intrinsic("fabs")

    @property
    def type(self) -> str:
        return vector_of(self.element, self.count)

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def width(self) -> int:
        return FLOATS.get(self.element) or int(self.element[1:])

    @property
    def suffix(self) -> str:
        """How the name of an intrinsic spells this type."""
        element = f"f{self.width}" if self.is_float else self.element
        return f"v{self.count}{element}" if self.count else element

    def like(self, other: Numbers | float) -> Numbers:
        if isinstance(other, Numbers):
            return other
        return Numbers(self.code, literal(other, self.element, self.count), self.element, self.count)

    def derive(self, instruction: str, element: str | None = None) -> Numbers:
        return Numbers(self.code, self.code.put(instruction), element or self.element, self.count)

    def intrinsic(self, name: str, *others: Numbers | float) -> Numbers:
        arguments = ", ".join([str(self.like(argument)) for argument in (self, *others)])
        return self.derive(f"call {self.type} @llvm.{name}({arguments})")

    def cast(self, instruction: str, element: str) -> Numbers:
        if element == self.element:
            return self
        return self.derive(f"{instruction} {self} to {vector_of(element, self.count)}", element)

    def bits(self) -> Numbers:
        return self.cast("bitcast", f"i{self.width}")

    def as_float(self) -> Numbers:
        return self.cast("bitcast", {16: "half", 32: "float", 64: "double"}[self.width])

    def fma(self, factor: Numbers | float, addend: Numbers | float) -> Numbers:
        """self * factor + addend, rounded once where the CPU can."""
        if self.code.machine.has_fma:
            return self.intrinsic("fma", factor, addend)
        return self * factor + addend

    @property
    def can_fuse(self) -> bool:
        return self.code.machine.has_fma or self.element == "float"

    def fused(self, factor: Numbers | float, addend: Numbers | float) -> Numbers:
        """As `fma`, but the product is exact on any CPU. It needs `can_fuse`."""
        if self.code.machine.has_fma:
            return self.fma(factor, addend)
        a, b, c = (self.like(x).cast("fpext", "double") for x in (self, factor, addend))
        return (a * b + c).cast("fptrunc", "float")

    def polynomial(self, coefficients: Sequence[float]) -> Numbers:
        """The constant term comes first. The largest terms are added last, one by one, for the least rounding."""
        x, rest = self, [self.like(coefficient) for coefficient in coefficients[2:]]
        while len(rest) > LONGEST_CHAIN[self.element]:  # Estrin's scheme: pairs of terms, in the square.
            rest = [x._horner(rest[i : i + 2]) for i in range(0, len(rest), 2)]
            x = x * x
        return self._horner([*coefficients[:2], x._horner(rest)] if rest else coefficients)

    def _horner(self, terms: Sequence[Numbers | float]) -> Numbers:
        total = self.like(terms[-1])
        for term in terms[-2::-1]:
            total = self.fma(total, term)
        return total

    def where(self, condition: Numbers, other: Numbers | float) -> Numbers:
        """`other` in the lanes where the condition holds."""
        return self.derive(f"select {condition}, {self.like(other)}, {self}")

    def at_most(self, bound: Numbers | float) -> Numbers:
        """One instruction. A NaN stays; a bound that is NaN may be ignored."""
        if not self.code.machine.is_x86:
            return self.intrinsic("minimum", bound)
        return self.where(self.like(bound) < self, bound)

    def at_least(self, bound: Numbers | float) -> Numbers:
        if not self.code.machine.is_x86:
            return self.intrinsic("maximum", bound)
        return self.where(self.like(bound) > self, bound)

    def shuffle(self, picks: Sequence[int | None], other: Numbers | None = None) -> Numbers:
        """The lanes of `self` followed by `other`; None picks any value."""
        mask = ", ".join(["i32 poison" if pick is None else f"i32 {pick}" for pick in picks])
        ref = self.code.put(f"shufflevector {self}, {other or f'{self.type} poison'}, <{len(picks)} x i32> <{mask}>")
        return Numbers(self.code, ref, self.element, len(picks))

    def any(self) -> str:
        """An i1 that is set if any lane is."""
        return self.code.put(f"call i1 @llvm.vector.reduce.or({self})") if self.count else self.ref

    def lane(self, position: int | str) -> Numbers:
        return Numbers(self.code, self.code.put(f"extractelement {self}, i64 {position}"), self.element, 0)

    def splat(self, count: int) -> Numbers:
        vector = vector_of(self.element, count)
        first = self.code.put(f"insertelement {vector} poison, {self}, i64 0")
        ref = self.code.put(f"shufflevector {vector} {first}, {vector} poison, <{count} x i32> zeroinitializer")
        return Numbers(self.code, ref, self.element, count)
