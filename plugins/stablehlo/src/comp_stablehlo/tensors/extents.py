"""Extents: integers, or polynomials in host scalars. No code is emitted for one until an op needs it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from comp.ir import DYNAMIC, Value
from comp_shape.bounds import Bounds, implied_low, not_negative
from comp_shape.extents import broadcast_extents
from comp_shape.polynomial import Polynomial, Size, exact_quotient, from_terms, terms_of
from comp_stablehlo.tensors.scope import builder, current
from comp_std import arith, integers, tensor

Extent: TypeAlias = "int | Symbolic"
Shape: TypeAlias = "tuple[Extent, ...]"


class Symbolic:
    """An integer that is known at run time. `==` says whether two are known to be equal; `//` and `%` are Python's.

    To compare at run time, make it a tensor: `scalar(n) < 3`.
    """

    __slots__ = ("size",)

    def __init__(self, size: Polynomial) -> None:
        self.size = size

    def __add__(self, other: Extent) -> Extent:
        return _extent(self.size + _size(other)) if isinstance(other, _EXTENTS) else NotImplemented

    def __sub__(self, other: Extent) -> Extent:
        return _extent(self.size - _size(other)) if isinstance(other, _EXTENTS) else NotImplemented

    def __rsub__(self, other: int) -> Extent:
        return _extent(other - self.size) if isinstance(other, int) else NotImplemented

    def __mul__(self, other: Extent) -> Extent:
        return _extent(self.size * _size(other)) if isinstance(other, _EXTENTS) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Extent:
        return self * -1

    def __floordiv__(self, other: Extent) -> Extent:
        return _floor_divide(self, other) if isinstance(other, _EXTENTS) else NotImplemented

    def __rfloordiv__(self, other: int) -> Extent:
        return _floor_divide(other, self)

    def __mod__(self, other: Extent) -> Extent:
        return self - self // other * other

    def __rmod__(self, other: int) -> Extent:
        return other - other // self * self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbolic) and self.size == other.size

    def __hash__(self) -> int:
        return hash(self.size)

    def __bool__(self) -> bool:
        raise TypeError("a dynamic extent has no truth value while a program is built")

    def __repr__(self) -> str:
        return "?"


_EXTENTS = (int, Symbolic)
_MEASURED, _READ, _STRETCHED = "measured", "read", "stretched"


def _size(extent: Extent) -> Size:
    return extent.size if isinstance(extent, Symbolic) else extent


def _extent(size: Size) -> Extent:
    return Symbolic(size) if isinstance(size, Polynomial) else size


def _unknown(*recipe: Any) -> Symbolic:
    scope = current()
    if recipe not in scope.unknowns:
        scope.unknowns[recipe] = len(scope.recipes)
        scope.recipes.append(recipe)
    return Symbolic(Polynomial.unknown(scope.unknowns[recipe]))


def measured(value: Value) -> Shape:
    """The shape of a tensor, whose dynamic extents are asked of it."""
    return tuple([_unknown(_MEASURED, value, d) if n == DYNAMIC else n for d, n in enumerate(value.type.shape)])


def from_index(value: Value) -> Extent:
    """The extent that a value of type `index` holds."""
    known = arith.integer_of(value)
    return _unknown(_READ, value) if known is None else known


def never_negative(extent: Extent) -> bool:
    """Whether that is evident."""
    return not_negative(_size(extent), _bounds)


def assume_not_negative(extent: Extent) -> None:
    """For the rest of this block. Something must check it, such as an op that takes the extent."""
    if implied := implied_low(_size(extent)):
        number, low = implied
        known = _bounds(number)
        if known.low is None or known.low < low:
            current().bounds[number] = known._replace(low=low)


def _bounds(unknown: int) -> Bounds:
    scope = current()
    if unknown not in scope.bounds:
        kind, *parts = scope.recipes[unknown]
        sizes = tuple(map(_size, parts)) if kind in (arith.MaxSI, arith.MinSI) else ()
        if kind is arith.MaxSI:
            found = Bounds(0 if any(map(never_negative, parts)) else None, above=sizes, among=sizes)
        elif kind in (_MEASURED, _READ, _STRETCHED):
            found = Bounds(None if kind == _READ else 0)
        else:
            found = Bounds(0 if all(map(never_negative, parts)) else None, below=sizes, among=sizes)
        scope.bounds[unknown] = found
    return scope.bounds[unknown]


def depends_on_data(extent: Extent) -> bool:
    """Whether it was read from the elements of a tensor, and not only computed from shapes."""
    recipes = [current().recipes[number] for number in getattr(_size(extent), "unknowns", ())]
    return any(kind == _READ or (kind != _MEASURED and any(map(depends_on_data, parts))) for kind, *parts in recipes)


def divide_toward_zero(x: Extent, y: Extent) -> Extent:
    """C's division. It gives -1 for a divisor of 0."""
    if isinstance(x, int) and isinstance(y, int):
        return integers.divide_toward_zero(x, y) if y else -1
    is_exact = exact_quotient(_size(x), _size(y)) is not None
    return x // y if is_exact or (never_negative(x) and never_negative(y - 1)) else _unknown(arith.DivSI, x, y)


def _floor_divide(x: Extent, y: Extent) -> Extent:
    if (exact := exact_quotient(_size(x), _size(y))) is not None:
        return _extent(exact)
    if not isinstance(y, int) or y <= 0:
        return _unknown(arith.FloorDivSI, x, y)
    terms = terms_of(_size(x)).items()
    whole = _extent(from_terms({monomial: c // y for monomial, c in terms if not monomial or c % y == 0}))
    rest = x - whole * y
    if isinstance(rest, int):
        return whole
    return whole + _unknown(arith.DivSI if never_negative(rest) else arith.FloorDivSI, rest, y)


def ceil_divide(x: Extent, y: Extent) -> Extent:
    """For a positive `y`."""
    return (x + y - 1) // y


def larger(x: Extent, y: Extent) -> Extent:
    return x if never_negative(x - y) else y if never_negative(y - x) else _unknown(arith.MaxSI, x, y)


def smaller(x: Extent, y: Extent) -> Extent:
    return y if never_negative(x - y) else x if never_negative(y - x) else _unknown(arith.MinSI, x, y)


def stretched(x: Symbolic, y: Symbolic) -> Symbolic:
    """What two extents broadcast to, if either may be 1."""
    for joined, member in ((x, y), (y, x)):
        number = joined.size.sole_unknown
        if number is not None and current().recipes[number][0] == _STRETCHED and member in current().recipes[number]:
            return joined
    return _unknown(_STRETCHED, x, y)


def product(extents: Iterable[Extent]) -> Extent:
    total: Extent = 1
    for extent in extents:
        total = total * extent
    return total


def is_static(extents: Iterable[Extent]) -> bool:
    return not any(isinstance(extent, Symbolic) for extent in extents)


def declared(shape: Iterable[Extent]) -> tuple[int, ...]:
    """The shape as a type spells it."""
    return tuple([DYNAMIC if isinstance(extent, Symbolic) else extent for extent in shape])


def as_index(extent: Extent) -> Value:
    """A value of type `index` that holds the extent."""
    emitted = current().emitted
    if extent not in emitted:
        emitted[extent] = _compute(extent)
    return emitted[extent]


def lowered(extents: Sequence[Extent]) -> list[int | Value]:
    """In the form that `comp_shape.extents` works with."""
    return [as_index(extent) if isinstance(extent, Symbolic) else extent for extent in extents]


def _compute(extent: Extent) -> Value:
    b = builder()
    if not isinstance(extent, Symbolic):
        return arith.constant(b, int(extent))
    if (number := extent.size.sole_unknown) is not None:
        return _follow(*current().recipes[number])
    addends = []
    for monomial, coefficient in sorted(extent.size.terms.items(), reverse=True):
        factors = [as_index(Symbolic(Polynomial.unknown(number))) for number in monomial]
        factors += [as_index(coefficient)] if coefficient != 1 or not factors else []
        addends.append(reduce(lambda x, y: b.emit(arith.MulI, x, y), factors))
    return reduce(lambda x, y: b.emit(arith.AddI, x, y), addends)


def _follow(kind: Any, *parts: Any) -> Any:
    if kind == _READ:
        return parts[0]
    if kind == _MEASURED:
        return builder().emit(tensor.Dim, parts[0], as_index(parts[1]))
    if kind == _STRETCHED:
        return broadcast_extents(builder(), lowered(parts))
    return builder().emit(kind, *map(as_index, parts))
