"""Two's-complement arithmetic on Python integers, for folds."""

from __future__ import annotations


def wrap(value: int, width: int) -> int:
    """The value as constants hold it: signed, except that one bit is 0 or 1."""
    return value & 1 if width == 1 else signed(value, width)


def signed(value: int, width: int) -> int:
    half = 1 << (width - 1)
    return ((value + half) & (2 * half - 1)) - half


def unsigned(value: int, width: int) -> int:
    return value & ((1 << width) - 1)


def divide_toward_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)
