"""Integer index expressions, kept in one normal form by a simplifier that knows each variable's range.

An `Expr` is a sum of atoms with integer factors, plus a constant. Build them with `variable`, Python's
`+ - * // %`, `minimum` and `maximum`; division rounds down, and a divisor must be positive. Equal expressions are
the same object.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, ClassVar, Self

from comp_affine.interning import WeakTable

UNBOUNDED = 1 << 62
"""Bounds are clipped to plus or minus this."""

_interned = WeakTable()  # A key names the parts by `id`: they live as long as its value, and it keeps none alive.
# A compile asks the same few questions many times. The table above stays the judge of identity, so these may forget.
_remembered = lru_cache(maxsize=1 << 12)


class Atom:
    """A term that is not a sum. It lies in `[low, high]`; `text` spells and orders it; `expr` is it alone."""

    __slots__ = ("__weakref__", "expr", "high", "low", "parts", "text", "variables")
    low: int
    high: int
    text: str
    expr: Expr
    parts: tuple[Expr, ...]
    variables: frozenset[Var]
    spelling: ClassVar[str]

    @classmethod
    def of(cls, *parts: Expr) -> Self:
        key = (cls, *map(id, parts))
        atom: Self | None = _interned.get(key)
        if atom is None:
            atom = cls()
            atom.parts = parts
            atom.variables = frozenset().union(*[part.variables for part in parts])
            low, high = atom.bounds()
            atom.low, atom.high = max(low, -UNBOUNDED), min(high, UNBOUNDED)
            atom.text = atom.spell()
            atom = atom.interned(key)
        return atom

    def interned(self, key: Any) -> Self:
        alone = self.expr = Expr()
        alone.terms, alone.offset, alone.atom = ((self, 1),), 0, self
        alone.low, alone.high, alone.variables = max(self.low, -UNBOUNDED), min(self.high, UNBOUNDED), self.variables
        return _interned.add(key, self)  # type: ignore[no-any-return]

    def bounds(self) -> tuple[int, int]:
        raise NotImplementedError

    def spell(self) -> str:
        return self.spelling.format(*[part.operand_text for part in self.parts])

    def rebuild(self, parts: list[Expr]) -> Expr:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.text


class Var(Atom):
    """A named integer. `limit`, if any, is an expression that it stays below."""

    __slots__ = ("limit",)
    limit: Expr | None


class FloorDiv(Atom):
    __slots__ = ()
    spelling = "({} // {})"

    def bounds(self) -> tuple[int, int]:
        value, divisor = self.parts
        corners = [n // max(d, 1) for n in (value.low, value.high) for d in (divisor.low, divisor.high)]
        return (
            -UNBOUNDED if value.low == -UNBOUNDED else min(corners),
            UNBOUNDED if value.high == UNBOUNDED else max(corners),
        )

    def rebuild(self, parts: list[Expr]) -> Expr:
        return parts[0] // parts[1]


class Mod(Atom):
    __slots__ = ()
    spelling = "({} % {})"

    def bounds(self) -> tuple[int, int]:
        return 0, max(self.parts[1].high - 1, 0)

    def rebuild(self, parts: list[Expr]) -> Expr:
        return parts[0] % parts[1]


class Product(Atom):
    """Two or more atoms multiplied, each part being one atom."""

    __slots__ = ()

    def bounds(self) -> tuple[int, int]:
        low = high = 1
        for part in self.parts:
            corners = (low * part.low, low * part.high, high * part.low, high * part.high)
            low, high = min(corners), max(corners)
        return low, high

    def spell(self) -> str:
        return "*".join(map(str, self.parts))

    def rebuild(self, parts: list[Expr]) -> Expr:
        return math.prod(parts[1:], start=parts[0])


class Min(Atom):
    __slots__ = ()
    spelling = "min({}, {})"

    def bounds(self) -> tuple[int, int]:
        return min(part.low for part in self.parts), min(part.high for part in self.parts)

    def rebuild(self, parts: list[Expr]) -> Expr:
        return minimum(*parts)


class Max(Atom):
    __slots__ = ()
    spelling = "max({}, {})"

    def bounds(self) -> tuple[int, int]:
        return max(part.low for part in self.parts), max(part.high for part in self.parts)

    def rebuild(self, parts: list[Expr]) -> Expr:
        return maximum(*parts)


Terms = tuple[tuple[Atom, int], ...]


class Expr:
    """`offset + sum(factor * atom for atom, factor in terms)`, which lies in `[low, high]`."""

    __slots__ = ("__weakref__", "atom", "high", "low", "offset", "terms", "variables")
    terms: Terms
    offset: int
    low: int
    high: int
    variables: frozenset[Var]
    atom: Any
    """The atom that it is, if it is exactly one."""

    def factor(self, variable: Var) -> int | None:
        """How much it grows when `variable` grows by one, or None if that is not a constant."""
        if variable not in self.variables:
            return 0
        found = [(atom, factor) for atom, factor in self.terms if variable in atom.variables]
        return found[0][1] if len(found) == 1 and found[0][0] is variable else None

    def split(self, variables: Iterable[Var]) -> tuple[Expr, Expr]:
        """Two parts that add up to it: the terms that use any of `variables`, and the rest."""
        using = tuple([term for term in self.terms if not term[0].variables.isdisjoint(variables)])
        return _make(using, 0), _make(tuple([term for term in self.terms if term not in using]), self.offset)

    def substitute(self, values: Mapping[Var, Expr]) -> Expr:
        if self.variables.isdisjoint(values):
            return self
        if type(self.atom) is Var:
            return values[self.atom]
        parts: list[tuple[Expr, int]] = []
        for atom, factor in self.terms:
            if atom.variables.isdisjoint(values):
                parts.append((atom.expr, factor))
            elif isinstance(atom, Var):
                parts.append((values[atom], factor))
            else:
                parts.append((atom.rebuild([part.substitute(values) for part in atom.parts]), factor))
        return _sum(tuple(parts), self.offset)

    def __add__(self, other: Expr | int) -> Expr:
        if isinstance(other, int):
            return _make(self.terms, self.offset + other) if other else self
        return _sum(((self, 1), (other, 1)), 0)

    __radd__ = __add__

    def __neg__(self) -> Expr:
        return self * -1

    def __sub__(self, other: Expr | int) -> Expr:
        return self + -other if isinstance(other, int) else _sum(((self, 1), (other, -1)), 0)

    def __rsub__(self, other: int) -> Expr:
        return -self + other

    def __mul__(self, other: Expr | int) -> Expr:
        return _multiply(self, other)

    __rmul__ = __mul__

    def __floordiv__(self, divisor: Expr | int) -> Expr:
        return _divide(self, expr(divisor))[0]

    def __mod__(self, divisor: Expr | int) -> Expr:
        return _divide(self, expr(divisor))[1]

    @property
    def operand_text(self) -> str:
        return str(self) if not self.terms or (self.atom and type(self.atom) is not Product) else f"({self})"

    def __repr__(self) -> str:
        parts = [{1: a.text, -1: f"-{a.text}"}.get(factor) or f"{factor}*{a.text}" for a, factor in self.terms]
        if self.offset or not parts:
            parts.append(str(self.offset))
        return " + ".join(parts).replace(" + -", " - ")


@_remembered
def _make(terms: Terms, offset: int) -> Expr:
    if not offset and len(terms) == 1 and terms[0][1] == 1:
        return terms[0][0].expr
    made = Expr()
    made.terms, made.offset, made.atom = terms, offset, None
    low = high = offset
    open_below = open_above = False
    variables, key = _NO_VARIABLES, [offset]
    for atom, factor in terms:
        key += id(atom), factor
        least, most = (atom.low, atom.high) if factor > 0 else (-atom.high, -atom.low)
        low, high = low + abs(factor) * least, high + abs(factor) * most
        open_below, open_above = open_below or least == -UNBOUNDED, open_above or most == UNBOUNDED
        variables = variables | atom.variables if variables else atom.variables
    made.low = -UNBOUNDED if open_below or low < -UNBOUNDED else low
    made.high = UNBOUNDED if open_above or high > UNBOUNDED else high
    made.variables = variables
    return _interned.add(tuple(key), made)  # type: ignore[no-any-return]


_NO_VARIABLES: frozenset[Var] = frozenset()
ZERO, ONE = _make((), 0), _make((), 1)


@_remembered
def expr(value: Expr | int) -> Expr:
    return value if isinstance(value, Expr) else _make((), int(value))


@_remembered
def variable(name: str, low: int = -UNBOUNDED, high: int = UNBOUNDED, limit: Expr | None = None) -> Var:
    key = (name, low, high, id(limit))
    made: Var | None = _interned.get(key)
    if made is None:
        made = Var()
        made.text, made.low, made.high, made.limit, made.parts = name, low, high, limit, ()
        made.variables = frozenset((made,))
        made = made.interned(key)
    return made


@_remembered
def counter(name: str, extent: Expr | int) -> Var:
    """A variable that runs from 0 up to, but not including, `extent`."""
    extent = expr(extent)
    high = UNBOUNDED if extent.high == UNBOUNDED else max(extent.high - 1, 0)
    return variable(name, 0, high, extent if extent.terms else None)


def weighted_sum(parts: Iterable[tuple[Expr, int]], offset: int = 0) -> Expr:
    return _sum(tuple(parts), offset)


@_remembered
def _sum(parts: tuple[tuple[Expr, int], ...], offset: int) -> Expr:
    factors: dict[Atom, int] = {}
    for part, scale in parts:
        offset += part.offset * scale
        for atom, factor in part.terms:
            factors[atom] = factors.get(atom, 0) + factor * scale
    terms = []
    remainders = 0
    for atom, factor in factors.items():
        if atom.low == atom.high:
            offset += factor * atom.low
        elif factor:
            terms.append((atom, factor))
            remainders += type(atom) is Mod or type(atom) is Product
    if len(terms) < 2:
        return _make(tuple(terms), offset)
    terms.sort(key=_term_order)
    total = _make(tuple(terms), offset)
    return _recombined(total) if remainders else total


@_remembered
def _multiply(x: Expr, y: Expr | int) -> Expr:
    if isinstance(y, Expr) and y.terms:
        cross = [(_product(a, b), m * n) for a, m in x.terms for b, n in y.terms]
        return weighted_sum([*cross, (x, y.offset), (y - y.offset, x.offset)])
    scale = y.offset if isinstance(y, Expr) else y
    if scale in (0, 1):
        return x if scale else ZERO
    return _make(tuple([(atom, factor * scale) for atom, factor in x.terms]), x.offset * scale)


def _term_order(term: tuple[Atom, int]) -> str:
    return term[0].text


def _factors(atom: Atom) -> list[Atom]:
    return [part.atom for part in atom.parts] if type(atom) is Product else [atom]


def _monomial(atoms: list[Atom]) -> Expr:
    if len(atoms) < 2:
        return atoms[0].expr if atoms else ONE
    return Product.of(*[atom.expr for atom in sorted(atoms, key=repr)]).expr


def _product(a: Atom, b: Atom) -> Expr:
    return _monomial(_factors(a) + _factors(b))


def _recombined(total: Expr) -> Expr:
    """k*(x // k) + x % k -> x, and k*(x // k % m) + x % k -> x % (k*m): what undoing a reshape leaves."""
    present = dict(total.terms)
    for atom, factor in total.terms:
        factors = _factors(atom)
        for remainder in factors:
            if type(remainder) is not Mod:
                continue
            value, divisor = remainder.parts
            if len(divisor.terms) + bool(divisor.offset) != 1:
                continue
            rest = list(factors)
            rest.remove(remainder)
            scale = _monomial(rest) * factor
            quotient = value // divisor
            candidates = [(quotient, value)] + [
                (other.expr, value % (divisor * other.parts[1]))
                for term in present
                for other in _factors(term)
                if type(other) is Mod and other.parts[0] is quotient and other is not remainder
            ]
            for upper, whole in candidates:
                partner = upper * divisor * scale
                if partner.terms and all(present.get(a) == f for a, f in partner.terms):
                    gone = (*partner.terms, (atom, factor))
                    kept = _make(tuple([term for term in total.terms if term not in gone]), total.offset)
                    return weighted_sum(((kept, 1), (whole * scale, 1)), -partner.offset)
    return total


@_remembered
def _divide(value: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """The quotient and the remainder."""
    if divisor.terms:
        return _divide_symbolic(value, divisor)
    k = divisor.offset
    if k <= 1:  # Only an empty tensor has an extent of 0 to divide by, and none of its elements is read.
        return value, ZERO
    whole = _make(tuple([(atom, f // k) for atom, f in value.terms if f % k == 0]), value.offset // k)
    rest = _make(tuple([term for term in value.terms if term[1] % k]), value.offset % k)
    bounded = rest.low > -UNBOUNDED and rest.high < UNBOUNDED
    if bounded and rest.low // k == rest.high // k:
        return whole + rest.low // k, rest - rest.low // k * k
    # With 0 <= small < g and g dividing k, (g*big + small) // k is big // (k/g).
    for g in sorted({math.gcd(f, k) for _, f in rest.terms} - {1}, reverse=True):
        small = _make(tuple([term for term in rest.terms if term[1] % g]), rest.offset % g)
        if small.low >= 0 and small.high < g:
            big = _make(tuple([(atom, f // g) for atom, f in rest.terms if f % g == 0]), rest.offset // g)
            quotient, remainder = _divide(big, expr(k // g))
            return whole + quotient, weighted_sum(((remainder, g), (small, 1)))
    inner = rest.atom
    if type(inner) is Mod and not inner.parts[1].terms and inner.parts[1].offset % k == 0:
        quotient, remainder = _divide(inner.parts[0], divisor)
        return whole + quotient % (inner.parts[1].offset // k), remainder
    if type(inner) is FloorDiv:
        return whole + inner.parts[0] // (inner.parts[1] * k), Mod.of(rest, divisor).expr
    return whole + FloorDiv.of(rest, divisor).expr, Mod.of(rest, divisor).expr


def _divide_symbolic(value: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    whole, rest = ZERO, value
    if len(divisor.terms) == 1 and not divisor.offset:
        ((monomial, k),) = divisor.terms
        needed = _factors(monomial)
        for atom, factor in value.terms:
            left = _factors(atom)
            if factor % k == 0 and all(left.count(each) >= needed.count(each) for each in needed):
                for each in needed:
                    left.remove(each)
                whole += _monomial(left) * (factor // k)
                rest = _make(tuple([term for term in rest.terms if term[0] is not atom]), rest.offset)
        # (g*big + small) // (g*s) is big // s, as for constants.
        small = _make(tuple([term for term in rest.terms if term[1] % k]), rest.offset % k)
        if k > 1 and small.low >= 0 and small.high < k:
            quotient, remainder = _divide_symbolic((rest - small) // k, monomial.expr)
            return whole + quotient, remainder * k + small
    if rest.low >= 0 and (not (rest.terms or rest.offset) or is_nonnegative(divisor - 1 - rest)):
        return whole, rest
    return whole + FloorDiv.of(rest, divisor).expr, Mod.of(rest, divisor).expr


@_remembered
def is_nonnegative(value: Expr) -> bool:
    """Whether it can be shown never to be negative, using symbolic limits as well as numeric bounds."""
    if value.low >= 0:
        return True
    parts = []
    for atom, factor in value.terms:
        factors = _factors(atom)
        if factor < 0 and all(each.low >= 0 for each in factors):
            parts.append((math.prod(map(_largest, factors), start=ONE), factor))
        else:
            parts.append((atom.expr, factor))
    return weighted_sum(parts, value.offset).low >= 0


def _largest(atom: Atom) -> Expr:
    limit = atom.limit if isinstance(atom, Var) else atom.parts[1] if type(atom) is Mod else None
    return atom.expr if limit is None else limit - 1


def minimum(a: Expr | int, b: Expr | int) -> Expr:
    a, b = expr(a), expr(b)
    return a if is_nonnegative(b - a) else b if is_nonnegative(a - b) else Min.of(a, b).expr


def maximum(a: Expr | int, b: Expr | int) -> Expr:
    a, b = expr(a), expr(b)
    return a if is_nonnegative(a - b) else b if is_nonnegative(b - a) else Max.of(a, b).expr


def ceil_div(value: Expr | int, divisor: Expr | int) -> Expr:
    return (expr(value) + divisor - 1) // divisor


def linearize(indices: Iterable[Expr], extents: Iterable[Expr | int]) -> Expr:
    """The row-major offset of an element."""
    return _linearize(tuple(indices), tuple(extents))


@_remembered
def _linearize(indices: tuple[Expr, ...], extents: tuple[Expr | int, ...]) -> Expr:
    parts, stride = [], ONE
    for position, extent in zip(reversed(indices), reversed(extents), strict=True):
        parts.append((position * stride, 1) if stride.terms else (position, stride.offset))
        stride *= extent
    return weighted_sum(parts)


def delinearize(offset: Expr, extents: Iterable[Expr | int]) -> list[Expr]:
    """The inverse of `linearize`, for an offset that is in range."""
    inner = list(extents)
    indices = []
    for extent in reversed(inner[1:]):
        offset, remainder = _divide(offset, expr(extent))
        indices.append(remainder)
    return [offset, *reversed(indices)] if inner else []
