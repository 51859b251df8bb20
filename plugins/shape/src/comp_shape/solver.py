"""Reasons about a function's extents, and emits the host code that computes and checks them.

Every size is a polynomial in unknowns, each of which is a scalar of the function. What is required of sizes is
proved where possible, and else checked at run time; a checked equation then rewrites one unknown in terms of the
others, so that equal extents end as one value. Code goes to the earliest place where its unknowns exist. Thus a
shape is like a type: it is checked before any kernel uses it, whichever branch the program then takes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Any

from comp.errors import Error
from comp.ir import Block, Builder, Op, Value, i1, index
from comp_shape.polynomial import Polynomial, Size, exact_quotient, terms_of
from comp_std import arith, cf
from comp_std.integers import divide_toward_zero

_MAX_TERMS, _MAX_DEGREE, _MAX_COEFFICIENT = 32, 8, 1 << 62  # A larger polynomial becomes an unknown of its own.


@dataclass(eq=False)
class Site:
    """A place for host code: before `marker`. Of two sites that are both in scope, the later has the higher `order`."""

    order: int
    marker: Op


@dataclass(eq=False)
class Unknown:
    value: Value  # an index, or an i1 for a truth
    site: Site
    low: int | None  # it is at least this
    recipe: tuple[Any, ...] = ()  # how it was derived: a name, then sizes


class Solver:
    """Truths are sizes too: 0, 1, or an unknown. `op` is the one on whose behalf code is emitted."""

    def __init__(self, function: Op) -> None:
        self.op = function
        self._unknowns: list[Unknown] = []
        self._solved: dict[int, Size] = {}
        self._aliases: dict[Size, Size] = {}
        self._resolved: dict[Size, Size] = {}  # holds until the next equation
        self._stretched: dict[Size, set[Size]] = {}  # for a size, others that are known to be 1 or equal to it
        self._derived: dict[tuple[Any, ...], Size] = {}
        self._values: dict[Hashable, Value] = {}
        self._checked: set[Size] = set()
        self._sites: dict[Op | Block, Site] = {}
        self._order: dict[Op | Block, int] = {}
        self._number(function, count().__next__)
        self.entry = self._floor = self.site(function.regions[0].entry)

    def _number(self, parent: Op, fresh: Callable[[], int]) -> None:
        for region in parent.regions:
            for block in region.blocks:
                self._order[block] = fresh()
                for op in block.ops:
                    if op.regions:
                        self._number(op, fresh)
                    self._order[op] = fresh()

    def site(self, owner: Op | Block) -> Site:
        """The place just after an op of the original function, or at the start of a block."""
        if owner not in self._sites:
            b = Builder(owner, owner.first, self.op.loc) if isinstance(owner, Block) else Builder.after(owner)
            marker: Any = arith.constant(b, 0).owner
            self._sites[owner] = Site(self._order[owner], marker)
        return self._sites[owner]

    def builder(self, site: Site) -> Builder:
        return Builder(site.marker.block, site.marker, self.op.loc)

    def builder_after(self, owner: Op | Block) -> Builder:
        """A builder for the first place at which everything that is known about `owner`'s values has been computed."""
        if owner in self._sites:
            return Builder.after(self._sites[owner].marker)
        return Builder(owner, owner.first, self.op.loc) if isinstance(owner, Block) else Builder.after(owner)

    def unknown(self, value: Value, site: Site, low: int | None = None, recipe: tuple[Any, ...] = ()) -> Polynomial:
        self._unknowns.append(Unknown(value, site, 0 if value.type is i1 else low, recipe))
        return Polynomial.unknown(len(self._unknowns) - 1)

    # What is known

    def resolve(self, size: Size) -> Size:
        """The simplest spelling of a size, given all that has been required so far."""
        if isinstance(size, int):
            return size
        if (found := self._resolved.get(size)) is None:
            found = self._resolved[size] = self._simplify(size)
        return found

    def _simplify(self, size: Size) -> Size:
        while isinstance(size, Polynomial):
            if not self._solved.keys().isdisjoint(size.unknowns):
                size = size.substitute(lambda n: self._solved[n] if n in self._solved else Polynomial.unknown(n))
            elif size in self._aliases:
                size = self._aliases[size]
            else:
                break
        return size

    def lower_bound(self, size: Size) -> int | None:
        total = 0
        for monomial, coefficient in terms_of(size).items():
            lows: list[Any] = [self._unknowns[number].low for number in monomial]
            if monomial and (coefficient < 0 or None in lows or (len(lows) > 1 and min(lows) < 0)):
                return None
            total += coefficient * math.prod(lows)
        return total

    def _at_least(self, size: Size, bound: int) -> bool:
        low = self.lower_bound(size)
        return low is not None and low >= bound

    def site_of(self, *sizes: Size) -> Site:
        sites = [self._unknowns[n].site for size in sizes if isinstance(size, Polynomial) for n in size.unknowns]
        return max(sites, key=lambda site: site.order, default=self.entry)

    def precedes(self, size: Size, block: Block) -> bool:
        """Whether a size is known before a block that may use it begins."""
        return self.site_of(size).order < self._order[block]

    def _sole(self, size: Size) -> Unknown | None:
        number = size.sole_unknown if isinstance(size, Polynomial) else None
        return None if number is None else self._unknowns[number]

    # Host code

    def shared(self, key: Hashable, sizes: Sequence[Size], emit: Callable[[Builder], Value]) -> Value:
        """A value that depends on nothing but `key` and `sizes`, which `emit` builds once."""
        key = (key, *sizes)
        if key not in self._values:
            self._values[key] = emit(self.builder(self.site_of(*sizes)))
        return self._values[key]

    def value(self, size: Size) -> Value:
        """An index that holds the size. Equal sizes give the same value."""
        size = self.resolve(size)
        if size not in self._values:
            self._values[size] = self._compute(self.builder(self.site_of(size)), size)
        return self._values[size]

    def _compute(self, b: Builder, size: Size) -> Value:
        if isinstance(size, int):
            return arith.constant(b, size)
        if sole := self._sole(size):
            return b.emit(arith.IndexCastUI, sole.value, type=index) if sole.value.type is i1 else sole.value
        addends = []
        for monomial, coefficient in size.terms.items():
            factors = [self.value(Polynomial.unknown(number)) for number in monomial]
            factors += [self.value(coefficient)] if coefficient != 1 or not factors else []
            addends.append(reduce(lambda x, y: b.emit(arith.MulI, x, y), factors))
        return reduce(lambda x, y: b.emit(arith.AddI, x, y), addends)

    def _condition(self, b: Builder, truth: Size) -> Value:
        sole = self._sole(truth)
        if sole and sole.value.type is i1:
            return sole.value
        return b.emit(arith.CmpI, self.value(truth), self.value(0), predicate="ne")

    def _derive(self, recipe: tuple[Any, ...], emit: Callable[[Builder], Value], low: int | None = None) -> Size:
        if recipe not in self._derived:
            site = self.site_of(*recipe[1:])
            self._derived[recipe] = self.unknown(emit(self.builder(site)), site, low, recipe)
        return self.resolve(self._derived[recipe])

    def _binary(self, cls: Any, x: Size, y: Size, low: int | None = None) -> Size:
        return self._derive((cls, x, y), lambda b: b.emit(cls, self.value(x), self.value(y)), low)

    # Arithmetic beyond polynomials

    def bounded(self, size: Size) -> Size:
        """The same size, in a form that further arithmetic cannot blow up."""
        terms = terms_of(size)
        too_long = len(terms) > _MAX_TERMS or max(map(len, terms)) > _MAX_DEGREE
        if too_long or max(map(abs, terms.values())) > _MAX_COEFFICIENT:
            return self._derive(("whole", size), lambda b: self.value(size))
        return size

    def divide(self, x: Size, y: Size) -> Size:
        """The quotient, rounded toward zero; -1 for a division by zero."""
        x, y = self.resolve(x), self.resolve(y)
        if isinstance(x, int) and isinstance(y, int):
            return divide_toward_zero(x, y) if y else -1
        if not self._at_least(y, 1):
            by_magnitude = self._binary(arith.DivSI, x, self.maximum(self.maximum(y, -y), 1))
            return self.select(self.equal(y, 0), -1, self.select(self.at_least(y, 0), by_magnitude, -by_magnitude))
        exact = exact_quotient(x, y)
        return self._binary(arith.DivSI, x, y, 0 if self._at_least(x, 0) else None) if exact is None else exact

    def remainder(self, x: Size, y: Size) -> Size:
        return self.resolve(x - y * self.divide(x, y))

    def maximum(self, x: Size, y: Size) -> Size:
        x, y = self.resolve(x), self.resolve(y)
        if self._at_least(x - y, 0) or self._at_least(y - x, 0):
            return x if self._at_least(x - y, 0) else y
        lows = [low for low in map(self.lower_bound, (x, y)) if low is not None]
        return self._binary(arith.MaxSI, x, y, max(lows, default=None))

    def minimum(self, x: Size, y: Size) -> Size:
        x, y = self.resolve(x), self.resolve(y)
        if self._at_least(x - y, 0) or self._at_least(y - x, 0):
            return y if self._at_least(x - y, 0) else x
        return self._binary(arith.MinSI, x, y, self._lowest(x, y))

    def select(self, truth: Size, x: Size, y: Size) -> Size:
        truth, x, y = self.resolve(truth), self.resolve(x), self.resolve(y)
        if isinstance(truth, int) or x == y:
            return x if truth else y

        def emit(b: Builder) -> Value:
            return b.emit(arith.Select, self._condition(b, truth), self.value(x), self.value(y))

        return self._derive(("select", truth, x, y), emit, self._lowest(x, y))

    def _lowest(self, *sizes: Size) -> int | None:
        lows: list[Any] = [self.lower_bound(size) for size in sizes]
        return None if None in lows else min(lows)

    def broadcast(self, x: Size, y: Size) -> Size:
        """The extent that two broadcast to; it is required that they do."""
        x, y = self.resolve(x), self.resolve(y)
        if self.stretches(x, y) == 1 or self.stretches(y, x) == 1:
            return y if self.stretches(x, y) == 1 else x
        x, y = (y, x) if isinstance(y, int) else (x, y)
        joined = self.select(self.equal(x, 1), y, x)
        self.require(self.stretches(y, joined), "the extents {0} and {1} do not broadcast together", (x, y))
        self._stretched.setdefault(self.resolve(joined), set()).update({x, y}, self._members(x), self._members(y))
        return self.resolve(joined)

    def _members(self, size: Size) -> set[Size]:
        return {self.resolve(member) for member in self._stretched.get(size, ())}

    # Truths

    def stretches(self, x: Size, y: Size) -> Size:
        """Whether x is 1 or y."""
        x, y = self.resolve(x), self.resolve(y)
        if x in (1, y) or x in self._members(y):
            return 1
        return self.either(self.equal(x, 1), self.equal(x, y))

    def equal(self, x: Size, y: Size) -> Size:
        x, y = self.resolve(x), self.resolve(y)
        if x == y or self._at_least(x - y, 1) or self._at_least(y - x, 1):
            return int(x == y)
        return self._compare("eq", x, y)

    def at_least(self, x: Size, y: Size) -> Size:
        x, y = self.resolve(x), self.resolve(y)
        if x == y or self._at_least(x - y, 0):
            return 1
        if self._at_least(y - x, 1):
            return 0
        return self._compare("sge", x, y)

    def _compare(self, predicate: str, x: Size, y: Size) -> Size:
        return self._derive(
            (predicate, x, y), lambda b: b.emit(arith.CmpI, self.value(x), self.value(y), predicate=predicate)
        )

    def negation(self, truth: Size) -> Size:
        return self.equal(truth, 0)

    def both(self, x: Size, y: Size) -> Size:
        return self._connect(arith.AndI, 1, x, y)

    def either(self, x: Size, y: Size) -> Size:
        return self._connect(arith.OrI, 0, x, y)

    def _connect(self, cls: Any, neutral: int, x: Size, y: Size) -> Size:
        x, y = self.resolve(x), self.resolve(y)
        for one, other in ((x, y), (y, x)):
            if isinstance(one, int) or one == other:
                return other if one == neutral else one
        return self._derive((cls, x, y), lambda b: b.emit(cls, self._condition(b, x), self._condition(b, y)))

    # Requirements

    @contextmanager
    def confined_to(self, block: Block) -> Iterator[None]:
        """What is required meanwhile is checked inside a block, and so teaches nothing about extents from outside."""
        outer, stretched = self._floor, {size: set(members) for size, members in self._stretched.items()}
        self._floor = self.site(block)
        yield
        self._floor, self._stretched = outer, stretched

    def require(self, truth: Size, message: str, shown: Sequence[Size] = ()) -> None:
        """Fail unless the truth holds: now if that is known, else at run time. `{0}`, ... stand for `shown`."""
        truth, shown = self.resolve(truth), [self.resolve(size) for size in shown]
        if truth == 1 or truth in self._checked:
            return
        if truth == 0 and self._floor is self.entry and all(isinstance(size, int) for size in shown):
            for position, size in enumerate(shown):
                message = message.replace(f"{{{position}}}", str(size))
            raise Error(message, self.op.loc)
        b = self.builder(max(self.site_of(truth, *shown), self._floor, key=lambda site: site.order))
        b.create(cf.Assert, self._condition(b, truth), [self.value(size) for size in shown], message=message)
        if b.anchor is self.site_of(truth).marker:
            self._learn(truth)

    def require_equal(self, x: Size, y: Size, message: str) -> Size:
        """`{0}` and `{1}` stand for the two. Gives the size that both are."""
        x, y = self.resolve(x), self.resolve(y)
        if x != y:
            self.require(self.equal(x, y), message, (x, y))
            self._cancel_broadcasts(x, y)
            self._cancel_broadcasts(y, x)
        return y if isinstance(y, int) else self.resolve(x)

    def _cancel_broadcasts(self, x: Size, y: Size) -> None:
        """Two equal products differ only in that factors of x are broadcast in y: then none of them really grew.

        PyTorch's exports give this at each reshape. It need not hold for empty tensors, so it is checked too.
        """
        (left, scale), *more = terms_of(x).items()
        (right, other_scale), *others = terms_of(y).items()
        if more or others or scale != other_scale or len(left) != len(right):
            return
        unmatched, pairs = [Polynomial.unknown(number) for number in left], []
        for grown in map(Polynomial.unknown, right):
            members = self._members(grown)
            factor = grown if grown in unmatched else next((f for f in unmatched if f in members), None)
            if factor is None:
                return
            unmatched.remove(factor)
            pairs.append((factor, grown))
        for factor, grown in pairs:
            self.require(self.equal(factor, grown), "the extents {0} and {1} must be equal", (factor, grown))

    def _learn(self, truth: Size) -> None:
        work = [truth]
        while work:
            sole = self._sole(truth := work.pop())
            self._checked.add(truth)
            match sole.recipe if sole else ():
                case (arith.AndI, x, y):
                    work += [x, y]
                case ("eq", x, y):
                    self.assume_equal(x, y)
                case (arith.OrI, x, y):
                    self._learn_stretch(x, y)
                case ("sge", x, y):
                    self._assume_not_negative(self.resolve(x - y))

    def _learn_stretch(self, *choices: Size) -> None:
        match [sole.recipe if (sole := self._sole(choice)) else () for choice in choices]:
            case [("eq", x, 1), ("eq", same, y)] if x == same:
                self._stretched.setdefault(y, set()).update({x}, self._members(x))

    def _assume_not_negative(self, size: Size) -> None:
        offset = terms_of(size).get((), 0)
        if sole := self._sole(size - offset):
            sole.low = -offset if sole.low is None else max(sole.low, -offset)

    def assume_equal(self, x: Size, y: Size) -> None:
        """From now on, spell the two alike."""
        x, y = self.resolve(x), self.resolve(y)
        if not isinstance(x - y, int):
            self._eliminate(x, y)
            self._forget_spellings()

    def _forget_spellings(self) -> None:
        aliases, self._aliases = self._aliases, {}
        for pair in aliases.items():  # Stale ones could lead in a circle.
            self._resolved.clear()
            self._alias(*map(self.resolve, pair))
        self._resolved.clear()
        stretched, self._stretched = self._stretched, {}
        for size, members in stretched.items():
            self._stretched.setdefault(self.resolve(size), set()).update(members)

    def _eliminate(self, x: Size, y: Size) -> None:
        difference: Any = x - y
        latest = self.site_of(difference)
        for number in sorted(difference.unknowns, reverse=True):
            unknown = self._unknowns[number]
            if unknown.site is latest and (solution := difference.solve_for(number)) is not None:
                self._solved[number] = solution
                if unknown.low is not None:
                    self._assume_not_negative(solution - unknown.low)
                return
        self._alias(x, y)

    def _alias(self, x: Size, y: Size) -> None:
        simple, other = sorted((x, y), key=lambda size: (self.site_of(size).order, sum(map(len, terms_of(size)))))
        if other != simple and isinstance(other, Polynomial) and self._sole(other) is None:
            self._aliases[other] = simple

    def settle(self, unknown: Polynomial, size: Size, message: str) -> Value:
        """An unknown turns out to be a size from further out. Gives its own value, which nothing uses any more."""
        (number,) = unknown.unknowns
        own = self._unknowns[number].value
        if number in self._solved:
            self.require_equal(size, unknown, message)
        self._solved[number] = size
        self._forget_spellings()
        own.replace_uses(self.value(size))
        return own
