"""Proves that a polynomial is not negative, from what is known of each of its unknowns."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from comp_shape.polynomial import Polynomial, Size, terms_of

_MAX_DEPTH = 3


class Bounds(NamedTuple):
    """An unknown is at least `low` and each of `above`, and at most each of `below`. It is one of `among`, if any."""

    low: int | None = None
    above: tuple[Size, ...] = ()
    below: tuple[Size, ...] = ()
    among: tuple[Size, ...] = ()


def not_negative(size: Size, bounds_of: Callable[[int], Bounds], depth: int = _MAX_DEPTH) -> bool:
    """False says only that no proof was found."""
    if isinstance(size, int):
        return size >= 0
    bounds = {number: bounds_of(number) for number in size.unknowns}
    if _evident(size, bounds):
        return True
    number = max((n for n, found in bounds.items() if found[1:] != ((), (), ())), default=None)
    if not depth or number is None:
        return False

    def holds_with(value: Size) -> bool:
        replaced = size.substitute(lambda n: value if n == number else Polynomial.unknown(n))
        return not_negative(replaced, bounds_of, depth - 1)

    _, above, below, among = bounds[number]
    is_linear = all(monomial == (number,) for monomial in size.terms if number in monomial)
    if is_linear and any(map(holds_with, above if size.terms[number,] > 0 else below)):
        return True
    return bool(among) and all(map(holds_with, among))


def _evident(size: Polynomial, bounds: dict[int, Bounds]) -> bool:
    """Once each unknown is counted from its lowest value, no coefficient is negative."""
    lows = {number: found.low for number, found in bounds.items() if found.low is not None}
    if len(lows) < len(bounds):
        return False
    shifted = size.substitute(lambda n: Polynomial.unknown(n) + lows[n]) if any(lows.values()) else size
    return min(terms_of(shifted).values()) >= 0


def implied_low(size: Size) -> tuple[int, int] | None:
    """An unknown and its lowest value, if that is what `size >= 0` says."""
    terms = dict(terms_of(size))
    offset = terms.pop((), 0)
    if len(terms) != 1:
        return None
    ((monomial, coefficient),) = terms.items()
    return (monomial[0], -(offset // coefficient)) if len(monomial) == 1 and coefficient > 0 else None
