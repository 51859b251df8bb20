"""Rewrites ops so that their batch is the last dimension, which vectors then run along: one problem to a lane.

With a tile smaller than the batch, they go into a loop over tiles, which reads and writes slices of the old tensors.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import UNIT, Block, Builder, DenseAttr, Op, Region, TensorType, Value, constant_of
from comp_affine.index import Expr, expr
from comp_codegen.batches.axes import Batch, needs, shape_of
from comp_codegen.batches.independence import early_exit
from comp_codegen.loops.join import INDEPENDENT
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import is_elementwise
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Barrier, Iota, Reduce, View
from comp_linalg.ties import is_fusible
from comp_std import arith, scf, tensor

Order = tuple[int, ...]
"""The old dimensions of a tensor, as they follow each other now."""


def is_spread(op: Any) -> bool:
    """Whether it makes many elements from few, so that it is better made again than stored."""
    return type(op) is Iota or (type(op) is View and not op.symbols and op.result.type.size > op.source.type.size)


def is_sparse(part: Value, whole: Value) -> bool:
    return bool(part.type.size * CostModel.sparse_ratio <= whole.type.size)


def is_sparse_read(op: Any) -> bool:
    """Whether it reads so little of its source that a copy of that in a better order would not pay."""
    return type(op) is View and bool(op.symbols) and is_sparse(op.result, op.source)


def leaving(ops: Sequence[Op]) -> tuple[list[Value], list[Op]]:
    """The results that other ops need, and the ops that are made again from those for the others."""
    inside, remade = {inner for op in ops for inner in op.walk()}, []
    for op in reversed(ops):
        if is_spread(op) and not inside.issuperset(op.results[0].uses):
            inside.remove(op)
            remade.append(op)
    values = [value for op in ops if op in inside for value in op.results if not inside.issuperset(value.uses)]
    return values, remade[::-1]


def rewrite(ops: Sequence[Op], batch: Batch, tile: int) -> Op:
    """Replace ops that stand in a row. Returns the copy of the last."""
    results, remade = leaving(ops)
    b = Builder.before(ops[0])
    if tile == batch.extent:
        copier = _Copier(b, batch, tile, None)
        copies = [copier.copy(b, op) for op in ops]
        replacements = [copier.whole(b, value) for value in results]
    else:
        empties = [b.emit(tensor.Empty, (), type=_as_tensor(value)) for value in results]
        zero, count, one = (arith.constant(b, n) for n in (0, -(-batch.extent // tile), 1))
        loop = scf.For.build(b, zero, count, one, empties)
        loop.attrs[INDEPENDENT] = UNIT
        inner = b.at(loop.body.entry)
        first = inner.emit(arith.MulI, loop.counter, arith.constant(inner, tile))
        start = inner.emit(arith.MinSI, first, arith.constant(inner, batch.extent - tile))  # The last overlaps.
        end = inner.create(scf.Yield, loop.carried)
        inner = Builder.before(end)
        copier = _Copier(inner, batch, tile, start)
        copies = [copier.copy(inner, op) for op in ops]
        end.set_operands([copier.put(value, target, first) for value, target in zip(results, loop.carried)])
        replacements = [
            new if new.type is old.type else b.emit(tensor.Extract, new, ()) for old, new in zip(results, loop.results)
        ]
    for old, new in zip(results, replacements, strict=True):
        old.replace_uses(new)
    for op in reversed(ops):
        if op not in remade:
            op.erase()
    return copies[-1]


def _as_tensor(value: Value) -> Any:
    return value.type if type(value.type) is TensorType else TensorType((), value.type)


def _order(rank: int, dim: int, position: int | None = None) -> Order:
    order = [other for other in range(rank) if other != dim]
    order.insert(rank if position is None else position, dim)
    return tuple(order)


class _Copier:
    """Copies ops for the `tile` problems from `start` on. What comes from outside is sliced where `top` builds."""

    def __init__(self, top: Builder, batch: Batch, tile: int, start: Value | None) -> None:
        self.top, self.batch, self.tile, self.start = top, batch, tile, start
        self.copies: dict[Value, tuple[Value, Order | None]] = {}  # with no order if it has no batch
        self.fetched: dict[tuple[Value, int, Order, Block], Value] = {}
        self.votes: set[Op | None] = set()

    def copy(self, b: Builder, op: Any) -> Op:
        b.loc = op.loc
        dims = needs(op, self.batch)
        if op.dialect is scf.scf:
            return self._control(b, op, dims)
        if op.constant:
            new: Op = self.top.insert(op.clone({}))
        elif op in self.votes:
            new = self._like(b, op, [self.sliced(b, op.inputs[0], 0), self.whole(b, op.inits[0])])
        elif dims is None or op.results[0] not in self.batch.dims if op.results else True:
            new = self._like(b, op, [self.whole(b, value) for value in op.operands])
        else:
            dim = self.batch.dims[op.results[0]]
            order = self._result_order(op, dim)
            new = self._sliced_op(b, op, dim, order, dims)
            self.copies.update({old: (result, order) for old, result in zip(op.results, new.results, strict=True)})
            return new
        self.copies.update({old: (result, None) for old, result in zip(op.results, new.results, strict=True)})
        return new

    def _result_order(self, op: Op, dim: int) -> Order:
        """A reduction folds its last dimensions, and looks at the op before it to see a sum of products."""
        result = op.results[0]
        user: Any = next(iter(result.uses), None)
        is_folded = type(user) is Reduce and len(result.uses) == 1 and result in user.inputs and is_elementwise(op)
        kept = result.type.rank - (user.count if is_folded else 0)
        return _order(result.type.rank, dim, kept - 1 if dim < kept else None)

    def _type(self, value: Value, dim: int, order: Order) -> TensorType:
        return value.type.with_shape([self.tile if each == dim else value.type.shape[each] for each in order])  # type: ignore[no-any-return]

    def _like(self, b: Builder, op: Op, operands: Sequence[Value], types: Any = None, **attrs: Any) -> Op:
        types = types or [result.type for result in op.results]
        regions = [region.clone({}) for region in op.regions]
        return b.insert(type(op)(operands, types, op.attrs | attrs, regions, loc=op.loc))

    def _sliced_op(self, b: Builder, op: Any, dim: int, order: Order, dims: Any) -> Op:
        if type(op) in (View, Iota, Scatter):
            return self._mapped_op(b, op, dim, order, dims)
        own = (*order, *range(len(order), op.inputs[0].type.rank)) if type(op) is Reduce else order
        operands = [self._operand(b, value, each, own) for value, each in zip(op.operands, dims, strict=True)]
        attrs = {"dimension": order.index(op.dimension)} if type(op) is Scan else {}
        return self._like(b, op, operands, [self._type(result, dim, order) for result in op.results], **attrs)

    def _mapped_op(self, b: Builder, op: Any, dim: int, order: Order, dims: Any) -> Op:
        is_scatter = type(op) is Scatter
        over, own = (op.updates[0], dims[len(op.targets)]) if is_scatter else (op.result, dim)
        layout = _order(over.type.rank, own) if is_scatter else order
        domain = build.Domain(self._type(over, own, layout).shape)
        values = {op.map.variables[old]: at for old, at in zip(layout, domain.indices, strict=True)}
        for var, symbol in zip(op.map.variables[len(layout) :], op.symbols, strict=True):
            moved = self._operand(b, symbol, own if shape_of(symbol) else None, layout)
            values[var] = domain.symbol(moved, var.low, var.high)
        var = op.map.variables[own]
        lane = values[var]
        along = None if type(op) is Iota or (is_sparse_read(op) and op.source not in self.copies) else dims[0]
        rest = [at for position, at in enumerate(op.map.results) if position != along]
        if any(var in at.variables for at in (*rest, *op.map.guards)):
            values[var] = self._start(domain) + lane
        indices = [at.substitute(values) for at in rest] + [lane] * (along is not None)
        guards = [guard.substitute(values) for guard in op.map.guards]
        if type(op) is Iota:
            made = build.iota(b, domain, indices[0], op.result.type.element)
        elif is_scatter:
            targets, updates = (
                [self.sliced(b, value, at) for value in part] for part, at in ((op.targets, dim), (op.updates, own))
            )
            captured = [self.whole(b, value) for value in op.captured]
            made = build.scatter(b, targets, updates, domain, indices, guards, op.body.clone({}), captured, op.unique)[
                0
            ]
        else:
            source = self._operand(b, op.source, along, None)
            fallback = op.fallback and self._operand(b, op.fallback, dims[-1], layout)
            made = build.view(b, source, domain, indices, guards, fallback)
        return made.owner  # type: ignore[return-value]

    def _start(self, domain: build.Domain) -> Expr:
        return expr(0) if self.start is None else domain.symbol(self.start, 0, self.batch.extent - self.tile)

    def _control(self, b: Builder, op: Op, dims: Any) -> Op:
        operands = [self._operand(b, value, dim, None) for value, dim in zip(op.operands, dims, strict=True)]
        if isinstance(op, scf.While) and self.start is not None:
            self.votes.add(early_exit(op, self.batch))
        regions = [
            Region([Block([value.type for value in block.args]) for block in each.blocks]) for each in op.regions
        ]
        for old, region in zip(op.regions, regions, strict=True):
            for block, twin in zip(old.blocks, region.blocks, strict=True):
                self._adopt(block.args, twin.args)
                for inner in block.ops:
                    self.copy(b.at(twin), inner)
        new = b.insert(type(op)(operands, [value.type for value in op.results], op.attrs.copy(), regions, loc=op.loc))
        self._adopt(op.results, new.results)
        return new

    def _adopt(self, values: Sequence[Value], twins: Sequence[Value]) -> None:
        for value, twin in zip(values, twins, strict=True):
            dim, order = self.batch.dims.get(value), None
            if dim is not None:
                order = _order(value.type.rank, dim)
                twin.type = self._type(value, dim, order)
            self.copies[value] = twin, order

    def _operand(self, b: Builder, value: Value, dim: int | None, order: Order | None) -> Value:
        return self.whole(b, value) if dim is None else self.sliced(b, value, dim, order)

    def whole(self, b: Builder, value: Value) -> Value:
        """A value in its old form. One that has the batch is only there whole if the tile is the whole batch."""
        new, order = self.copies.get(value, (value, None))
        return new if order is None else build.transpose(b, new, [order.index(dim) for dim in range(len(order))])

    def sliced(self, b: Builder, value: Value, dim: int, order: Order | None = None) -> Value:
        """The tile's slice of a tensor along `dim`, by default with that dimension last."""
        usual = _order(value.type.rank, dim)
        new, present = self.copies.get(value, (value, None))
        if present is None or self.batch.dims[value] != dim:
            new, present = self._fetch(b, value, dim, usual), usual
        return build.transpose(b, new, [present.index(each) for each in order or usual])

    def _fetch(self, b: Builder, value: Value, dim: int, order: Order) -> Value:
        op: Any = value.owner
        known = constant_of(value)
        is_splat = isinstance(known, DenseAttr) and known.is_splat
        is_outer = value not in self.copies
        here = self.top if is_splat or (is_outer and not is_spread(op)) else b
        key = value, dim, order, here.block
        if key not in self.fetched:
            type = self._type(value, dim, order)
            if is_splat:
                made = arith.constant(here, DenseAttr(type, known.data))
            elif is_outer and is_spread(op):
                made = self._mapped_op(b, op, dim, order, meaning_of(op).slices(op, dim)).results[0]
            else:
                made = self._slice(here, self.whole(here, value), dim, order)
            self.fetched[key] = made
        return self.fetched[key]

    def _slice(self, b: Builder, value: Value, dim: int, order: Order) -> Value:
        domain = build.Domain(self._type(value, dim, order).shape)
        at = [domain.indices[order.index(each)] for each in range(len(order))]
        at[dim] += self._start(domain)
        made = build.view(b, value, domain, at)
        is_transposed = any(extent > 1 for extent in value.type.shape[dim + 1 :])
        return b.emit(Barrier, made) if is_transposed else made  # Its lanes are gathered once, and not by each user.

    def put(self, value: Value, target: Value, first: Value) -> Value:
        """Write the problems from `first` on into the whole result. The first tile writes what has no batch."""
        b, (new, order) = self.top, self.copies[value]
        if type(new.type) is not TensorType:
            new = b.emit(tensor.FromElements, [new], type=target.type)
        elif isinstance(new.owner, Op) and is_fusible(new.owner) and type(new.owner) not in (View, Scatter, Scan):
            new = b.emit(Barrier, new)  # What is left is a copy, whose kernel all results of one shape share.
        domain = build.Domain(new.type.shape)
        if order is None:
            return build.scatter(b, [target], [new], domain, domain.indices, [-domain.symbol(first, 0)], unique=True)[0]
        at, dim = [domain.indices[order.index(each)] for each in range(len(order))], self.batch.dims[value]
        at[dim] += self._start(domain)
        guards = [at[dim] - domain.symbol(first, 0, self.batch.extent)] if self.batch.extent % self.tile else []
        return build.scatter(b, [target], [new], domain, at, guards, unique=True)[0]
