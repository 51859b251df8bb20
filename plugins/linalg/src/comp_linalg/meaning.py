"""What each op that can be fused means: which elements it reads, what it costs, and how its element is made.

Fusion, scheduling and both code generators ask only this, so none of them has a case for each op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from comp.ir import Op, TensorType, Type, Value
from comp_affine.index import Expr
from comp_affine.space import Axis, variables
from comp_linalg.costs import op_cycles
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import Index, Indexer, Mapped, indices, is_elementwise, splat_of
from comp_linalg.matrices import MatrixOp
from comp_linalg.ops import Barrier, Contract, Iota, PackedContract, Reduce, View
from comp_shape.shapex import TieShape
from comp_std import arith, tensor

Dims = Sequence[int | None]


class Needs(NamedTuple):
    """What one element takes. An operand of rank 0, or a scalar, is the same at every index."""

    reads: Sequence[tuple[Value, Index]] = ()
    guarded_reads: Sequence[tuple[Value, Index]] = ()  # made only where the guards hold, or only where they do not
    loops: Sequence[Axis] = ()  # that the op runs for one element; its reads are over them too
    guards: Index = ()
    numbers: Index = ()  # indices that it computes with, besides addresses


class Evaluator(Protocol):
    """Emits elements. A `point` is whatever it needs to know about where it is."""

    def at(self, value: Value, at: Index, point: Any) -> Value: ...
    def mapped(self, op: Any, at: Index, point: Any) -> Mapped: ...
    def apply(self, op: Op, operands: Sequence[Value]) -> Sequence[Value]: ...
    def constant(self, number: Any, type: Type) -> Value: ...
    def integer(self, number: Expr, type: Type, point: Any) -> Value: ...
    def fold(self, op: Reduce, at: Index, point: Any) -> Sequence[Value]: ...
    def guarded(
        self, guards: Sequence[Expr], point: Any, then: Callable[[Any], Any], otherwise: Callable[[Any], Any]
    ) -> Sequence[Value]: ...


class Meaning:
    """An op whose element is not a function of its index alone, and so has a dispatch to itself, has no `element`."""

    def needs(self, op: Any, at: Index, indexer: Indexer) -> Needs:
        return Needs([(operand, at) for operand in op.operands])

    def cycles(self, op: Any) -> float:
        """For one vector, in each turn of its loops."""
        return 0

    def element(self, value: Value, op: Any, at: Index, evaluator: Evaluator, point: Any) -> Value:
        raise op.error("cannot be compiled inside a dispatch")

    @property
    def has_elements(self) -> bool:
        return type(self).element is not Meaning.element

    def domain(self, op: Any) -> Value:
        """The tensor for each of whose elements it does `cycles` of work."""
        return op.results[0]  # type: ignore[no-any-return]

    def slices(self, op: Any, dim: int) -> Dims | None:
        """The dimension of each operand that a slice of the results along `dim` needs just the same slice of.

        An operand with None is needed whole. If the op cannot be computed in such slices, there is no answer.
        """
        return _alike(op.operands, dim)


def _alike(operands: Sequence[Value], dim: int) -> list[int | None]:
    return [dim if getattr(operand.type, "shape", ()) else None for operand in operands]


def _position(op: Any, dim: int, indexed: Value, domain: Value) -> int | None:
    """The dimension of `indexed` that the op's map fills with dimension `dim` of its domain, and nothing else."""
    var, results = op.map.variables[dim], op.map.results
    found = [position for position, at in enumerate(results) if var in at.variables]
    if len(found) == 1 and results[found[0]].atom is var and indexed.type.shape[found[0]] == domain.type.shape[dim]:
        return found[0]
    return None


class _Whole(Meaning):
    """Any element may need all of every operand."""

    def slices(self, op: Op, dim: int) -> None:
        return None


class _Elementwise(Meaning):
    def cycles(self, op: Op) -> float:
        return op_cycles(op)

    def element(self, value: Value, op: Op, at: Index, evaluator: Evaluator, point: Any) -> Value:
        return evaluator.apply(op, [evaluator.at(operand, at, point) for operand in op.operands])[value.index]


class _Same(_Whole):
    """Its first operand under another name."""

    def needs(self, op: Op, at: Index, indexer: Indexer) -> Needs:
        return Needs([(op.operands[0], at)])

    def element(self, value: Value, op: Op, at: Index, evaluator: Evaluator, point: Any) -> Value:
        return evaluator.at(op.operands[0], at, point)


class _Barrier(_Same):
    slices = Meaning.slices  # type: ignore[assignment]


class _Constant(_Whole):
    def element(self, value: Value, op: arith.Constant, at: Index, evaluator: Evaluator, point: Any) -> Value:
        if type(value.type) is TensorType:
            return evaluator.constant(splat_of(value), value.type.element)
        return evaluator.constant(op.value, value.type)


def _symbols_read(op: View) -> list[Value]:
    """Without the scalars that are only its extents: weights that are broadcast to dynamic rows stay constant."""
    map, symbols = op.map, op.symbols
    if not symbols:
        return []
    used = variables((*map.results, *map.guards))
    pairs = zip(symbols, map.variables[-len(symbols) :], strict=True)
    return [symbol for symbol, var in pairs if var in used or type(symbol.type) is TensorType]


class _View(Meaning):
    def needs(self, op: View, at: Index, indexer: Indexer) -> Needs:
        below, guards = indexer.apply(op, at)
        symbols, source = [(symbol, at) for symbol in _symbols_read(op)], [(op.operands[0], below)]
        fallback = [(op.operands[-1], at)] if op.map.guards else []
        return Needs(symbols, source + fallback, guards=guards) if guards else Needs(symbols + source, fallback)

    def cycles(self, op: View) -> float:
        return bool(op.map.guards)

    def slices(self, op: View, dim: int) -> Dims:
        return [_position(op, dim, op.source, op.result), *_alike(op.operands[1:], dim)]

    def element(self, value: Value, op: View, at: Index, evaluator: Evaluator, point: Any) -> Value:
        below, guards = evaluator.mapped(op, at, point)
        if not guards:
            return evaluator.at(op.operands[0], below, point)
        return evaluator.guarded(
            guards,
            point,
            lambda here: [evaluator.at(op.operands[0], below, here)],
            lambda here: [evaluator.at(op.operands[-1], at, here)],
        )[0]


class _Iota(Meaning):
    def needs(self, op: Iota, at: Index, indexer: Indexer) -> Needs:
        return Needs([(symbol, at) for symbol in op.symbols], numbers=indexer.apply(op, at).results)

    def cycles(self, op: Iota) -> float:
        return 1

    def element(self, value: Value, op: Iota, at: Index, evaluator: Evaluator, point: Any) -> Value:
        return evaluator.integer(evaluator.mapped(op, at, point).results[0], value.type.element, point)


class _Combining(Meaning):
    """An op with a body on scalars."""

    def cycles(self, op: Any) -> float:
        return sum(op_cycles(inner) for block in op.body.blocks for inner in block.ops[:-1])


class _Reduce(_Combining):
    def needs(self, op: Reduce, at: Index, indexer: Indexer) -> Needs:
        loops = indexer.reduced_axes(op)
        whole = at + indices(loops)
        return Needs([(operand, whole) for operand in op.operands], loops=loops)

    def element(self, value: Value, op: Reduce, at: Index, evaluator: Evaluator, point: Any) -> Value:
        return evaluator.fold(op, at, point)[value.index]

    def domain(self, op: Op) -> Value:
        return op.operands[0]


class _Contract(_Whole):
    """It is not sliced, since its operands are laid out for a register tile already."""

    domain = _Reduce.domain  # type: ignore[assignment]

    def needs(self, op: Contract, at: Index, indexer: Indexer) -> Needs:
        loops = indexer.reduced_axes(op)
        reads = [(operand, at + indices([*loops, *indexer.words(op, operand)])) for operand in op.operands]
        return Needs(reads, loops=loops)

    def cycles(self, op: Contract) -> float:
        return 1


class _Scatter(_Combining):
    """Its index is that of an update."""

    def needs(self, op: Scatter, at: Index, indexer: Indexer) -> Needs:
        reads = [(operand, at) for operand in (*op.symbols, *op.updates, *op.captured)]
        return Needs(reads, guards=indexer.apply(op, at).guards)

    def domain(self, op: Scatter) -> Value:
        return op.updates[0]

    def slices(self, op: Scatter, dim: int) -> Dims | None:
        place = op.map.results[dim].atom
        own = op.map.variables.index(place) if place in op.map.variables else None
        if own is None or own >= op.updates[0].type.rank or _position(op, own, op.targets[0], op.updates[0]) != dim:
            return None
        return [dim] * len(op.targets) + _alike(op.operands[len(op.targets) :], own)


class _Scan(_Combining):
    def slices(self, op: Scan, dim: int) -> Dims | None:
        return None if dim == op.dimension else _alike(op.operands, dim)


class _Matrix(Meaning):
    def cycles(self, op: MatrixOp) -> float:
        return 2 * op.problems * op.problem_steps / op.results[0].type.size  # type: ignore[no-any-return]

    def slices(self, op: MatrixOp, dim: int) -> Dims | None:
        return _alike(op.operands, dim) if dim >= 2 else None


ELEMENTWISE, _UNKNOWN = _Elementwise(), _Whole()
MEANINGS: dict[type[Op], Meaning] = {
    View: _View(),
    Iota: _Iota(),
    Reduce: _Reduce(),
    **dict.fromkeys((Contract, PackedContract), _Contract()),
    Scatter: _Scatter(),
    Scan: _Scan(),
    Barrier: _Barrier(),
    tensor.Empty: Meaning(),
    arith.Constant: _Constant(),
    **dict.fromkeys((TieShape, tensor.FromElements), _Same()),
    **dict.fromkeys(MatrixOp.__subclasses__(), _Matrix()),
}


def meaning_of(op: Any) -> Meaning:
    return MEANINGS.get(type(op)) or (ELEMENTWISE if is_elementwise(op) else _UNKNOWN)
