"""The pass `linalg-simplify`: laws of views and scatters that make a program smaller."""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Builder, DenseAttr, Op, Value, constant_of
from comp.rewrite import PatternSet, apply_patterns
from comp_affine.index import expr
from comp_affine.index_map import IndexMap
from comp_linalg import build
from comp_linalg.ext import Scatter
from comp_linalg.ops import Iota, Reduce, View
from comp_shape.extents import filled, tie
from comp_std import arith, tensor

patterns = PatternSet()


def run(function: Op, context: Context) -> None:
    apply_patterns(function, patterns, fold=True)


@patterns.on(View, Iota, Scatter)
def nothing_to_compute(op: Any, b: Builder) -> Any:
    """An empty result has no elements to define; an empty update changes nothing."""
    if isinstance(op, Scatter):
        return op.targets if 0 in op.updates[0].type.shape else None
    if 0 not in op.result.type.shape:
        return None
    shape = filled(op.result.type.shape, op.extents)
    return tie(b, b.emit(tensor.Empty, op.extents, type=op.result.type), shape)


@patterns.on(View, Iota, Scatter)
def absorb_constant_symbols(op: Any, b: Builder) -> Any:
    """A symbol that is a constant becomes part of the map."""
    if not op.symbols or all(arith.integer_of(symbol) is None for symbol in op.symbols):
        return None
    map: IndexMap = op.map
    pairs = list(zip(map.variables[-len(op.symbols) :], op.symbols, strict=True))
    known = {var: expr(n) for var, symbol in pairs if (n := arith.integer_of(symbol)) is not None}
    symbols = [symbol for var, symbol in pairs if var not in known]
    guards = [guard for guard in (each.substitute(known) for each in map.guards) if guard.low < 0]
    map = IndexMap(
        tuple(var for var in map.variables if var not in known),
        tuple(each.substitute(known) for each in map.results),
        tuple(guards),
    )
    types = [result.type for result in op.results]
    if isinstance(op, View):
        return b.create(View, op.source, symbols, op.extents, op.fallback if guards else None, types=types, map=map)
    if isinstance(op, Iota):
        return b.create(Iota, symbols, op.extents, types=types, map=map)
    operands = (op.targets, op.updates, symbols, op.captured)
    return b.create(Scatter, *operands, types=types, regions=[op.body.take()], map=map, unique=op.unique)


@patterns.pattern
def fold_view(op: View, b: Builder) -> Any:
    """view(x, identity) -> x; view(splat) -> splat; one known element of a constant -> splat"""
    source, type, map = op.operands[0], op.results[0].type, op.map
    if map.guards:
        if not (0 in source.type.shape or any(guard.high < 0 for guard in map.guards)):
            return None
        assert op.fallback is not None
        return (
            op.fallback if op.fallback.type is type else build.broadcast(b, op.fallback, filled(type.shape, op.extents))
        )
    if not type.is_static:
        return None
    if source.type is type and all(
        at.atom is var or extent == 1 for at, var, extent in zip(map.results, map.variables, type.shape, strict=False)
    ):
        return source
    known = constant_of(source)
    if isinstance(known, DenseAttr) and known.type.size and (known.is_splat or not any(e.terms for e in map.results)):
        element = known.data if known.is_splat else known.data[tuple(at.offset for at in map.results)]
        return arith.constant(b, DenseAttr(type, element))
    return None


@patterns.pattern
def read_one_piece(op: View, b: Builder) -> Value | None:
    """slice(concatenate(x, y)) -> a view of x or of y, if it stays inside one

    Not if other work reads the whole, which would then be a copy of pieces that are stored as well.
    """
    whole = op.operands[0].owner
    if len(op.operands) > 1 or type(whole) is not View or not whole.map.guards or whole.symbols or whole.extents:
        return None
    if not whole.source.type.is_static or any(type(user) is not View for user in whole.result.uses):
        return None
    at = dict(zip(whole.map.variables, op.map.results, strict=True))
    guards = [guard.substitute(at) for guard in whole.map.guards]
    if all(guard.low >= 0 for guard in guards):
        piece, below = whole.source, tuple([each.substitute(at) for each in whole.map.results])
    elif any(guard.high < 0 for guard in guards):
        piece = whole.operands[-1]
        below = op.map.results[: piece.type.rank]
    else:
        return None
    return b.emit(View, piece, (), (), None, map=IndexMap(op.map.variables, below, ()), type=op.result.type)


@patterns.pattern
def reduce_nothing(op: Reduce, b: Builder) -> Any:
    """A reduction of no elements is its init."""
    domain = op.inputs[0].type
    if 0 not in domain.shape:
        return None
    shape = build.extents(b, op.inputs[0])[: domain.rank - op.count]
    return [build.broadcast(b, init, shape) for init in op.inits]


@patterns.pattern
def overwrite_by_view(op: Scatter, b: Builder) -> Value | None:
    """A fixed window that covers most of its target -> a view of the update, with the target as fallback

    Writing the whole result anew then costs no more than the update, and lets it fuse and read the old target.
    """
    if op.symbols or op.body.blocks or len(op.targets) != 1:
        return None
    target, update = op.targets[0], op.updates[0]
    if not (target.type.is_static and update.type.is_static) or 2 * update.type.size < target.type.size:
        return None
    domain = build.Domain(target.type.shape)
    sources, guards = dict.fromkeys(op.map.variables, expr(0)), []
    for position, at in zip(domain.indices, op.map.results, strict=True):
        var = (at - at.offset).atom
        if at.terms and (var not in sources or sources[var].terms):
            return None
        extent = update.type.shape[op.map.variables.index(var)] if at.terms else 1
        guards += [position - at.offset, at.offset + extent - 1 - position]
        if at.terms:
            sources[var] = position - at.offset
    if any(extent > 1 and not at.terms for extent, at in zip(update.type.shape, sources.values(), strict=True)):
        return None
    guards += [guard.substitute(sources) for guard in op.map.guards]
    return build.view(b, update, domain, sources.values(), guards, target)
