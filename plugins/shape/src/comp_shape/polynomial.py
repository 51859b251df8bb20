"""Polynomials with integer coefficients, in which equal extents have equal spellings.

A `Size` is a plain integer wherever it can be, so that formulas for shapes read the same for static and dynamic ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TypeAlias

Monomial: TypeAlias = tuple[int, ...]
"""The numbers of the unknowns that are multiplied, in order, with repeats for powers."""
Size: TypeAlias = "int | Polynomial"


class Polynomial:
    """A sum of monomials with nonzero coefficients that is not a constant. Immutable."""

    __slots__ = ("_hash", "terms", "unknowns")

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        self.terms = terms
        self.unknowns = {number for monomial in terms for number in monomial}
        self._hash = hash(frozenset(terms.items()))

    @staticmethod
    def unknown(number: int) -> Polynomial:
        return Polynomial({(number,): 1})

    @property
    def sole_unknown(self) -> int | None:
        """The unknown that the whole polynomial is, if it is one."""
        (monomial, coefficient), *others = self.terms.items()
        return monomial[0] if coefficient == 1 and len(monomial) == 1 and not others else None

    def substitute(self, value_of: Callable[[int], Size]) -> Size:
        return sum(product([c, *map(value_of, monomial)]) for monomial, c in self.terms.items())

    def solve_for(self, number: int) -> Size | None:
        """The value of an unknown that makes the polynomial zero, if that is a polynomial in the others."""
        coefficient = self.terms.get((number,))
        if coefficient is None or sum(number in monomial for monomial in self.terms) > 1:
            return None
        return exact_quotient(Polynomial.unknown(number) * coefficient - self, coefficient)

    def __add__(self, other: Size) -> Size:
        total = dict(self.terms)
        for monomial, coefficient in terms_of(other).items():
            total[monomial] = total.get(monomial, 0) + coefficient
        return from_terms(total)

    def __mul__(self, other: Size) -> Size:
        total: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in terms_of(other).items():
                monomial = tuple(sorted(left + right))
                total[monomial] = total.get(monomial, 0) + a * b
        return from_terms(total)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        total = dict(self.terms)
        for monomial, coefficient in terms_of(other).items():
            total[monomial] = total.get(monomial, 0) - coefficient
        return from_terms(total)

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return " + ".join("*".join([str(c), *(f"x{n}" for n in monomial)]) for monomial, c in self.terms.items())


def terms_of(size: Size) -> Mapping[Monomial, int]:
    return size.terms if isinstance(size, Polynomial) else {(): size}


def from_terms(terms: Mapping[Monomial, int]) -> Size:
    kept = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
    return Polynomial(kept) if any(kept) else kept.get((), 0)


def product(factors: list[Size]) -> Size:
    total: Size = math.prod([factor for factor in factors if isinstance(factor, int)])
    for factor in factors:
        if not isinstance(factor, int):
            total = factor if total == 1 else factor * total
    return total


def exact_quotient(size: Size, divisor: Size) -> Size | None:
    """size / divisor, if the divisor is one term that divides every term of `size`."""
    (factors, scale), *others = terms_of(divisor).items()
    if others or scale == 0:
        return None
    quotient = {}
    for monomial, coefficient in terms_of(size).items():
        rest = list(monomial)
        for factor in factors:
            if factor not in rest:
                return None
            rest.remove(factor)
        if coefficient % scale:
            return None
        quotient[tuple(rest)] = coefficient // scale
    return from_terms(quotient)
