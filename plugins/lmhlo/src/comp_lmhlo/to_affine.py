"""The pass `lmhlo-legalize-to-affine`. An op that does not fit is left as it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp import Context
from comp.ir import Block, Builder, Op, Region, Value, index
from comp.rewrite import PatternSet, apply_patterns
from comp_affine import ops as affine
from comp_affine.index import variable
from comp_affine.index_map import IndexMap
from comp_lmhlo import ops
from comp_lmhlo.legality import obstacle
from comp_lmhlo.scalars import combine
from comp_std import func

patterns = PatternSet()


def run(module: Op, context: Context) -> None:
    apply_patterns(module, patterns)


def _nest(b: Builder, extents: Sequence[int]) -> tuple[Builder, list[Value]]:
    """A builder inside one loop for each extent, and their counters."""
    counters = []
    for extent in extents:
        body = Block([index])
        b.create(affine.For, regions=[Region([body])], upper=extent)
        b = b.at(body, b.at(body).create(affine.Yield))
        counters.append(body.args[0])
    return b, counters


def _identity(rank: int) -> IndexMap:
    variables = tuple(variable(f"d{dimension}") for dimension in range(rank))
    return IndexMap(variables, tuple(each.expr for each in variables))


def _load(b: Builder, buffer: Value, *at: Value) -> Value:
    return b.emit(affine.Load, buffer, at, map=_identity(len(at)))


def _store(b: Builder, value: Value, buffer: Value, *at: Value) -> None:
    b.create(affine.Store, value, buffer, at, map=_identity(len(at)))


@patterns.pattern
def elementwise(op: ops.Elementwise, b: Builder) -> Any:
    """out[i...] = lhs[i...] op rhs[i...]"""
    if obstacle(op):
        return None
    b, at = _nest(b, op.out.type.shape)
    _store(b, combine(b, type(op), _load(b, op.lhs, *at), _load(b, op.rhs, *at)), op.out, *at)
    return ()


@patterns.pattern
def dot(op: ops.Dot, b: Builder) -> Any:
    """out[i, j] += lhs[i, k] * rhs[k, j]"""
    if obstacle(op):
        return None
    b, (i, j, k) = _nest(b, (*op.out.type.shape, op.lhs.type.shape[1]))
    product = combine(b, ops.Multiply, _load(b, op.lhs, i, k), _load(b, op.rhs, k, j))
    _store(b, combine(b, ops.Add, product, _load(b, op.out, i, j)), op.out, i, j)
    return ()


@patterns.pattern
def terminator(op: ops.Terminator, b: Builder) -> Any:
    """lmhlo.terminator -> func.return"""
    function = op.parent_op
    if not isinstance(function, func.Func) or function.function_type.results:
        return None
    b.create(func.Return, ())
    return ()
