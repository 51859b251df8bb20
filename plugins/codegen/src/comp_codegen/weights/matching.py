"""Sees a constant factor of a product as matrices of narrow numbers: `(numbers - zero) * scale + bias`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from comp.ir import Type, Value, bf16, f16
from comp_affine.index import ZERO, Expr, delinearize, linearize
from comp_affine.space import Axis, product, variables, volume
from comp_codegen.weights.sampling import Array, Sampler, unsigned
from comp_linalg.indexing import Index, Indexer, Origin, is_loaded, splat_of
from comp_std import arith

_SIDES = {"bias": arith.AddF, "scale": arith.MulF, "zero": arith.SubF}  # outermost first
_WIDENINGS = arith.ExtF, arith.ExtSI, arith.ExtUI, arith.SIToFP, arith.UIToFP


class Dims(NamedTuple):
    """The dimensions of a tensor that count its matrices, their columns, and the steps of the sum, outermost first."""

    batch: tuple[int, ...]
    columns: tuple[int, ...]
    summed: tuple[int, ...]


class Part(NamedTuple):
    origin: Origin
    is_unsigned: bool = False


@dataclass
class Matrix:
    """`value` is the whole tensor. The indices of its parts are over `axes`: matrices, columns, and the sum."""

    indexer: Indexer
    value: Value
    dims: Dims
    summed: Sequence[Axis]  # the product's own
    axes: tuple[Axis, Axis, Axis]
    numbers: Part
    element: Type  # that holds the numbers
    sides: dict[str, Part]

    @property
    def columns(self) -> int:
        return self.axes[1].extent.offset

    def coordinates(self, at: Index) -> Index:
        shape = self.indexer.shape(self.value)
        return tuple([linearize([at[d] for d in dims], [shape[d] for d in dims]) for dims in self.dims])

    def batch_index(self, at: Index) -> Expr:
        return self.coordinates(at)[0]

    def has_groups_of(self, size: int) -> bool:
        """Whether so many neighbours along the sum always share their sides."""
        axes, moves = self._grouped(size)
        used = variables(each.substitute(moves) for side in self.sides.values() for each in side.origin.at)
        return self.summed[-1].extent.offset % size == 0 and axes[-1].var not in used

    def sample(self, part: Part, size: int) -> Array:
        """By matrix, column, group, and place in the group; an extent is 1 where it makes no difference."""
        axes, moves = self._grouped(size)
        found = Sampler(self.indexer, axes).at(part.origin.value, tuple([e.substitute(moves) for e in part.origin.at]))
        return unsigned(found) if part.is_unsigned else found

    def shape(self, size: int) -> tuple[int, ...]:
        return tuple([axis.extent.offset for axis in self._grouped(size)[0]])

    def _grouped(self, size: int) -> tuple[list[Axis], dict[Any, Expr]]:
        *outer, k = self.axes
        group, member = Axis.named("group", k.extent // size), Axis.named("member", size)
        return [*outer, group, member], {k.var: group.index * size + member.index}


def match_weights(
    indexer: Indexer, weights: Origin, own: Sequence[Axis], summed: Sequence[Axis], exact: Type | None
) -> Matrix | None:
    """`own` are the axes of the product that only this factor varies with. It must use each matrix whole.

    `exact` is a narrow type that holds the weights, if they are a constant of f32.
    """
    value, at = weights
    if not value.type.is_static or any(axis.extent.terms for axis in (*own, *summed)):
        return None
    shape = indexer.shape(value)
    columns, steps = (_dims_along(at, shape, axes) for axes in (own, summed))
    if columns is None or steps is None or set(columns) & set(steps):
        return None
    dims = Dims(tuple([d for d in range(len(at)) if d not in (*columns, *steps)]), columns, steps)
    if is_loaded(at):
        return None
    axes: Any = tuple([Axis.named(name, product(shape[d] for d in some)) for name, some in zip("bnk", dims)])
    whole: dict[int, Expr] = {}
    for axis, some in zip(axes, dims, strict=True):
        whole.update(zip(some, delinearize(axis.index, [shape[d] for d in some]) if some else (), strict=True))
    numbers, sides = _parts(indexer, Origin(value, tuple([whole[d] for d in range(len(at))])))
    element = exact or numbers.origin.value.type.element
    is_narrow = (element in (f16, bf16) and not sides) or str(element).startswith("i")
    return Matrix(indexer, value, dims, summed, axes, numbers, element, sides) if is_narrow else None


def _dims_along(at: Index, shape: Index, axes: Sequence[Axis]) -> tuple[int, ...] | None:
    """The dimensions that some axes run through, if they do so whole and in row-major order of those."""
    flat = Axis.named("flat", volume(axes))
    moves = dict(zip([a.var for a in axes], delinearize(flat.index, [a.extent for a in axes]), strict=True))
    places = {d: each.substitute(moves) for d, each in enumerate(at) if not each.variables.isdisjoint(moves)}
    dims: list[int] = []
    size = 1
    while size < flat.extent.offset:
        dim = next((d for d, place in places.items() if place is flat.index // size % shape[d]), None)
        if dim is None:
            return None
        dims.insert(0, dim)
        size *= shape[dim].offset
    return tuple(dims) if len(dims) == len(places) and size == flat.extent.offset else None


def _parts(indexer: Indexer, whole: Origin) -> tuple[Part, dict[str, Part]]:
    sides = {}
    for name, kind in _SIDES.items():
        op: Any = whole.value.owner
        if type(op) is kind:
            pair = [_narrowest(indexer, Origin(operand, whole.at)) for operand in op.operands]
            sizes = [indexer.size(part.origin.value) * bool(variables(part.origin.at)) for part in pair]
            main = name != "zero" and sizes[1] > sizes[0]
            whole, sides[name] = indexer.origin(op.operands[main], whole.at), pair[not main]
    numbers = _narrowest(indexer, whole)
    value, at = numbers.origin
    owner: Any = value.owner
    if type(owner) is arith.SubI and "zero" not in sides and not numbers.is_unsigned:
        left, right = (_narrowest(indexer, Origin(operand, at)) for operand in owner.operands)
        if max(part.origin.value.type.element.width for part in (left, right)) < value.type.element.width:
            numbers, sides["zero"] = left, right
    return numbers, sides


def _narrowest(indexer: Indexer, origin: Origin) -> Part:
    """Looks through views, and through conversions that change no number."""
    origin, is_unsigned = indexer.origin(*origin), False
    while True:
        op: Any = origin.value.owner
        if splat_of(origin.value) is not None:
            return Part(Origin(origin.value, (ZERO,) * len(origin.at)), is_unsigned)
        if type(op) is arith.TruncF:  # A byte is exact in any float of 16 bits.
            inner = _narrowest(indexer, Origin(op.operands[0], origin.at))
            is_exact = str(inner.origin.value.type.element) == "i8" and origin.value.type.element.width >= 16
            return inner if is_exact else Part(origin)
        if type(op) not in _WIDENINGS or (is_unsigned and type(op) is arith.ExtSI):
            return Part(origin, is_unsigned)
        origin, is_unsigned = indexer.origin(op.operands[0], origin.at), type(op) in (arith.ExtUI, arith.UIToFP)
