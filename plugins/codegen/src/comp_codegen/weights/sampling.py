"""Computes a constant tensor at compile time, at the indices that some axes run through."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, DenseAttr, IntegerType, Value, constant_of
from comp_affine.index import Expr, FloorDiv, Max, Min, Mod, Product, Var, linearize
from comp_affine.space import Axis
from comp_linalg.indexing import Index, Indexer
from comp_linalg.ops import Iota, View
from comp_std import arith

Array = NDArray[Any]


class Unknown(Exception):
    """The tensor is not made of constants, views and the ops below."""


def unsigned(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


_ATOMS: dict[type, Any] = {
    FloorDiv: np.floor_divide,
    Mod: np.mod,
    Product: np.multiply,
    Min: np.minimum,
    Max: np.maximum,
}
_OPS: dict[type, Callable[..., Array]] = {
    **dict.fromkeys((arith.ExtSI, arith.TruncI, arith.SIToFP, arith.ExtF, arith.TruncF), np.asarray),
    **dict.fromkeys((arith.ExtUI, arith.UIToFP), unsigned),
    arith.AddI: np.add,
    arith.SubI: np.subtract,
    arith.MulI: np.multiply,
    arith.AndI: np.bitwise_and,
    arith.OrI: np.bitwise_or,
    arith.XOrI: np.bitwise_xor,
    arith.ShLI: np.left_shift,
    arith.ShRSI: np.right_shift,
    arith.ShRUI: lambda x, y: unsigned(x) >> unsigned(y),
    arith.MinUI: lambda x, y: np.minimum(unsigned(x), unsigned(y)),
    arith.Select: np.where,
    arith.MulF: np.multiply,
    arith.NegF: np.negative,
}


class Sampler:
    """Each array has a dimension for each axis, of extent 1 where it does not depend on it."""

    def __init__(self, indexer: Indexer, axes: Sequence[Axis]) -> None:
        self._indexer, self._rank = indexer, len(axes)
        grids = np.ix_(*(np.arange(axis.extent.offset) for axis in axes))
        self._grids: dict[Var, Array] = dict(zip([axis.var for axis in axes], grids, strict=True))

    def at(self, value: Value, at: Index) -> Array:
        op: Any = value.owner
        element, at = value.type.element, at[: value.type.rank]
        if element not in DTYPES or (isinstance(element, IntegerType) and 1 < element.width < 8):
            raise Unknown
        if isinstance(held := constant_of(value), DenseAttr):
            address = self._number(linearize(at, self._indexer.shape(value)) * (not held.is_splat))
            return held.data.reshape(-1).take(address, mode="clip")  # Under a guard, it may lie outside.
        if type(op) in (View, Iota) and not op.symbols:
            below, guards = self._indexer.apply(op, at)
            found = self.at(op.source, below) if type(op) is View else self._number(below[0])
            for guard in guards:
                found = np.where(self._number(guard) >= 0, found, self.at(op.fallback, at))
        elif type(op) in _OPS:
            found = _OPS[type(op)](*(self.at(operand, at) for operand in op.operands))
        elif type(op) is arith.CmpI:
            read: Any = unsigned if op.predicate[0] == "u" else np.asarray
            found = getattr(operator, op.predicate[-2:])(*(read(self.at(operand, at)) for operand in op.operands))
        else:
            raise Unknown
        return found.astype(DTYPES[element], copy=False)

    def _number(self, value: Expr) -> Array:
        terms = [np.full((1,) * self._rank, value.offset)]
        for atom, factor in value.terms:
            if type(atom) in _ATOMS:
                terms.append(factor * functools.reduce(_ATOMS[type(atom)], map(self._number, atom.parts)))
            elif atom in self._grids:
                terms.append(factor * self._grids[atom])  # type: ignore[index]
            else:
                raise Unknown
        return functools.reduce(np.add, sorted(terms, key=np.size))
