"""The extents of tensors as expressions, and indices followed through maps, without emitting anything."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from comp.ir import DTYPES, DenseAttr, IndexType, IntegerType, Op, TensorType, Value, constant_of, element_bytes
from comp_affine.index import UNBOUNDED, Atom, Expr, Var, expr, variable
from comp_affine.space import Axis, estimate, variables
from comp_linalg.ext import Scan, Scatter
from comp_linalg.ops import Barrier, Contract, Iota, Reduce, Stage, View
from comp_shape.extents import Extent, filled, shape_extents
from comp_shape.shapex import MakeRankedShape, TieShape
from comp_std import arith, tensor

Index = tuple[Expr, ...]

_LONGEST_INDEX = 400  # characters


class Loaded(Atom):
    """An integer that comes from a tensor. Its parts are a serial number and the indices that it depends on."""

    __slots__ = ()

    def bounds(self) -> tuple[int, int]:
        return -UNBOUNDED, UNBOUNDED

    def spell(self) -> str:
        return f"loaded{list(self.parts)}"

    def rebuild(self, parts: list[Expr]) -> Expr:
        return Loaded.of(*parts).expr


class Mapped(NamedTuple):
    results: Index
    guards: Index


class Origin(NamedTuple):
    """What lies under a chain of views."""

    value: Value
    at: Index


def is_too_long(at: Index) -> bool:
    """Whether an index has grown too long to follow further. Reshapes that do not cancel can double it each time."""
    return sum([len(atom.text) for each in at for atom, _ in each.terms if atom.parts]) > _LONGEST_INDEX


def is_plain(at: Iterable[Expr], known: Collection[Var]) -> bool:
    """Whether an index depends on nothing but the `known` variables."""
    atoms = [atom for each in at for atom, _ in each.terms]
    return all(
        type(atom) is not Loaded and is_plain(atom.parts, known) if atom.parts else atom in known for atom in atoms
    )


def is_loaded(at: Iterable[Expr]) -> bool:
    """Whether an index depends on integers from a tensor."""
    return any(type(atom) is Loaded or is_loaded(atom.parts) for each in at for atom, _ in each.terms if atom.parts)


def is_gathered(at: Iterable[Expr]) -> bool:
    """Whether an index depends on integers from a tensor that differ from one element to the next."""
    atoms = [atom for each in at for atom, _ in each.terms if atom.parts]
    return any(bool(atom.variables) if type(atom) is Loaded else is_gathered(atom.parts) for atom in atoms)


def is_elementwise(op: Any) -> bool:
    return "elementwise" in getattr(op, "traits", ())


def splat_of(value: Value) -> Any:
    """The number that fills a constant tensor, or None."""
    held = constant_of(value)
    return held.data.item() if isinstance(held, DenseAttr) and held.is_splat else None


def is_immediate(value: Value) -> bool:
    """Whether a kernel can hold it without memory: a splat, or one integer from the host."""
    owner = value.owner
    if isinstance(owner, tensor.FromElements):
        return len(owner.operands) == 1 and isinstance(value.type.element, (IntegerType, IndexType))
    return splat_of(value) is not None


def item_bytes(value: Value) -> int:
    """The bits of a 6-bit float are an i6, which only ever stands in a register."""
    return element_bytes(value.type) if value.type.element in DTYPES else 1


class Indexer:
    """Knows the extents of the tensors of one block, as expressions over its integer `scalars`."""

    def __init__(self, ops: Iterable[Op] = ()) -> None:
        self.scalars: dict[Value, Var] = {}
        self._shapes: dict[Any, Index] = {}
        self._serials: dict[Any, int] = {}
        self._mapped: dict[tuple[Any, tuple[Value, ...], Index], Mapped] = {}
        for op in ops:
            self.learn(op)

    def learn(self, op: Any) -> None:
        """Note the extents of an op's results. Ops must come in order, so that nothing recurses along a chain."""
        kind, results = type(op), op.results
        if not results or not isinstance(results[0].type, TensorType) or results[0].type.is_static:
            return
        if kind is View or kind is Iota:
            shape = self.extents(filled(results[0].type.shape, op.extents))
        elif kind is Reduce or isinstance(op, Contract):
            shape = self.shape(op.operands[0])[: results[0].type.rank]
        elif kind in (Stage, Barrier, Scatter, Scan):
            shape = self.shape(op.operands[0])
        elif is_elementwise(op):
            shape = self.shape(op.operands[-1])
        else:
            return
        self._shapes.update(dict.fromkeys(results, shape))

    def declare(self, value: Value, shape: Index) -> None:
        self._shapes.setdefault(value, shape)

    def shape(self, value: Value) -> Index:
        type = value.type
        key = type if type.is_static else value
        if key not in self._shapes:
            self._shapes[key] = self.extents(type.shape) if type.is_static else self._find_shape(value)
        return self._shapes[key]

    def _find_shape(self, value: Value) -> Index:
        """For a tensor that is tied to its extents, or comes from an outer block, whose ops were not learnt."""
        source: Any = value
        while is_elementwise(source.owner):
            source = source.owner.operands[-1]
        owner = source.owner
        if isinstance(owner, TieShape) and isinstance(owner.shape.owner, MakeRankedShape):
            return self.extents(shape_extents(owner.shape))
        if isinstance(owner, Op):
            self.learn(owner)
        if source not in self._shapes:
            user = next(iter(value.uses))
            raise user.error(f"needs the extents of its {value.type}", hint="tie them to it with shapex.tie_shape")
        return self._shapes[source]

    def size(self, value: Value) -> int:
        """The number of elements, or a likely one."""
        type = value.type
        return type.size if type.is_static else math.prod(map(estimate, self.shape(value)))

    def extents(self, given: Iterable[Extent]) -> Index:
        return tuple([expr(extent) if isinstance(extent, int) else self.scalar(extent, 0) for extent in given])

    def scalar(self, value: Value, low: int) -> Expr:
        if value not in self.scalars:
            if (known := arith.integer_of(value)) is not None:
                return expr(known)
            self.scalars[value] = variable(f"n{len(self.scalars)}", 0 if low >= 0 else -UNBOUNDED)
        return self.scalars[value].expr

    def axes(self, value: Value, prefix: str = "d") -> list[Axis]:
        return [Axis.named(f"{prefix}{i}", extent) for i, extent in enumerate(self.shape(value))]

    def reduced_axes(self, op: Reduce | Contract) -> list[Axis]:
        prefix = f"r{self._serials.setdefault(op, len(self._serials))}_"
        return self.axes(op.operands[0], prefix)[op.results[0].type.rank :][: op.count]

    def words(self, op: Contract, operand: Value) -> list[Axis]:
        """The axis of the words in one step of a packed contraction. Others have none."""
        return self.axes(operand, "word")[op.result.type.rank + op.count :]

    def sides(self, op: Contract, at: Index) -> tuple[frozenset[Var], frozenset[Var]]:
        """The variables of an index that only a contraction's rows vary with, and those that only its columns do."""
        whole = at + indices(self.reduced_axes(op))
        origins = [self.origin(operand, whole + indices(self.words(op, operand))) for operand in op.operands]
        rows, columns = (variables(origin.at) & variables(at) for origin in origins)
        return rows - columns, columns - rows

    def apply(self, op: Any, at: Index, load: Callable[[Value, Index, Var], Expr] | None = None) -> Mapped:
        """An op's map at an index. `load` gives the symbols that come from tensors; by default they are opaque."""
        map, symbols = op.attrs["map"], op.symbols
        if (found := self._mapped.get((map, symbols, at))) is not None:
            return found
        values = dict(zip(map.variables, at, strict=False))
        for var, symbol in zip(map.variables[len(at) :], symbols, strict=True):
            if isinstance(symbol.type, TensorType):
                values[var] = (load or self._opaque)(symbol, at[: symbol.type.rank], var)
            else:
                values[var] = self.scalar(symbol, var.low)
        results = tuple([each.substitute(values) for each in map.results])
        guards = [each.substitute(values) for each in map.guards]
        mapped = Mapped(results, tuple([guard for guard in guards if guard.low < 0]))
        if TensorType not in [type(symbol.type) for symbol in symbols]:
            self._mapped[map, symbols, at] = mapped
        return mapped

    def _opaque(self, symbol: Value, at: Index, _: Var) -> Expr:
        serial = self._serials.setdefault(symbol, len(self._serials))
        return Loaded.of(expr(serial), *self.origin(symbol, at).at).expr

    def origin(self, value: Value, at: Index, accept: Callable[[Index], bool] | None = None) -> Origin:
        """Look through views that have no guards, for as long as `accept` likes the indices that they lead to."""
        owner: Any = value.owner
        while type(owner) is View and not owner.attrs["map"].guards and not is_too_long(at):
            below = self.apply(owner, at).results
            if accept is not None and not accept(below):
                break
            value, at = owner.operands[0], below
            owner = value.owner
        return Origin(value, at)


def indices(axes: Sequence[Axis]) -> Index:
    return tuple([axis.index for axis in axes])
