"""The VM's arithmetic. Registers hold integers sign-extended to 64 bits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from comp_export.host.writer import Routine

_PLAIN = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
_EXTREMA = {"min.s": "smin", "min.u": "umin", "max.s": "smax", "max.u": "umax"}
_COMPARISONS = {"eq": "eq", "ne": "ne", "lt.s": "slt", "lt.u": "ult", "lte.s": "sle", "lte.u": "ule"}
_DIVISIONS = {"div.s": "sdiv", "div.u": "udiv", "rem.s": "srem", "rem.u": "urem"}
_SHIFTS = {"shl": "shl", "shr.s": "ashr", "shr.u": "lshr"}
_CHECKED = {"checked_add": ("sadd", "+"), "checked_mul": ("smul", "*")}


def _extended(r: Routine, value: str, bits: int, how: str) -> str:
    if bits == 64:
        return value
    return r.put(f"{how} i{bits} {r.put(f'trunc i64 {value} to i{bits}')} to i64")


def _binary(r: Routine, target: int, left: int, right: int, bits: int, *, name: str) -> None:
    """As in the interpreter, no case traps."""
    a, b = r.read(left), r.read(right)
    if name.endswith(".u"):
        a = _extended(r, a, bits, "zext")
    if name.endswith(".u") or name in _SHIFTS:
        b = _extended(r, b, bits, "zext")
    if name in _PLAIN:
        result = r.put(f"{_PLAIN[name]} i64 {a}, {b}")
    elif name in _EXTREMA:
        result = r.put(f"call i64 @llvm.{_EXTREMA[name]}.i64(i64 {a}, i64 {b})")
    elif name in _COMPARISONS:
        result = r.put(f"zext i1 {r.put(f'icmp {_COMPARISONS[name]} i64 {a}, {b}')} to i64")
    else:
        result = (_shifted if name in _SHIFTS else _divided)(r, name, a, b)
    r.write(target, _extended(r, result, bits, "sext"))


def _shifted(r: Routine, name: str, a: str, b: str) -> str:
    beyond = r.put(f"ashr i64 {a}, 63") if name == "shr.s" else "0"
    within = r.put(f"{_SHIFTS[name]} i64 {a}, {b}")
    return r.put(f"select i1 {r.put(f'icmp ult i64 {b}, 64')}, i64 {within}, i64 {beyond}")


def _divided(r: Routine, name: str, a: str, b: str) -> str:
    r.require(r.put(f"icmp ne i64 {b}, 0"), lambda: r.report("integer division by zero"))
    if name.endswith(".s"):  # The lowest number over -1 would trap, and its negation over 1 does not.
        negates = r.put(f"icmp eq i64 {b}, -1")
        a = r.put(f"select i1 {negates}, i64 {r.put(f'sub i64 0, {a}')}, i64 {a}")
        b = r.put(f"select i1 {negates}, i64 1, i64 {b}")
    return r.put(f"{_DIVISIONS[name]} i64 {a}, {b}")


def _checked(r: Routine, target: int, left: int, right: int, *, name: str) -> None:
    a, b, (operation, sign) = r.read(left), r.read(right), _CHECKED[name]
    pair = r.put(f"call {{i64, i1}} @llvm.{operation}.with.overflow.i64(i64 {a}, i64 {b})")
    result, overflows = (r.put(f"extractvalue {{i64, i1}} {pair}, {i}") for i in (0, 1))
    is_positive = r.put(f"icmp sge i64 {r.put(f'or i64 {a}, {b}')}, 0")
    is_size = r.put(f"select i1 {overflows}, i1 false, i1 {is_positive}")
    r.require(is_size, lambda: r.attempt("bad_size", f"i64 {a}", f"i64 {ord(sign)}", f"i64 {b}"))
    r.write(target, result)


RULES: dict[str, Callable[..., None]] = {
    **{name: partial(_binary, name=name) for name in (*_PLAIN, *_EXTREMA, *_COMPARISONS, *_DIVISIONS, *_SHIFTS)},
    **{name: partial(_checked, name=name) for name in _CHECKED},
    "ext.s": lambda r, target, source, bits: r.write(target, _extended(r, r.read(source), bits, "sext")),
    "ext.u": lambda r, target, source, bits: r.write(target, _extended(r, r.read(source), bits, "zext")),
}
