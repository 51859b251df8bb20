"""Builds linalg ops from index expressions. Results with a `?` come back tied to their extents.

domain = Domain([6, n])                      # an extent is an int or an index value
i, j = domain.indices
view(b, x, domain, [j, 5 - i])               # x transposed and reversed
view(b, x, domain, [domain.symbol(rows), j]) # a gather: `rows` has the shape [6, n]
view(b, x, domain, [i - 1, j], guards=[i - 1, 4 - i], fallback=zero)    # padding
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from comp.ir import Block, Builder, Region, TensorType, Type, Value
from comp_affine.index import UNBOUNDED, Expr, Var, counter, delinearize, expr, is_nonnegative, linearize, variable
from comp_affine.index_map import IndexMap
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import is_elementwise
from comp_linalg.ops import Iota, Reduce, View, Yield
from comp_shape import extents as tied
from comp_shape.extents import Extent, static_shape, tie
from comp_std import arith


class Domain:
    """The indices of a tensor, and the run-time integers that expressions over them use."""

    def __init__(self, shape: Iterable[Extent]) -> None:
        self.shape = list(shape)
        self.symbols: dict[Value, Var] = {}
        self.variables = [counter(f"d{i}", self.extent(extent)) for i, extent in enumerate(self.shape)]
        self.indices = [v.expr for v in self.variables]

    def symbol(self, value: Value, low: int = -UNBOUNDED, high: int = UNBOUNDED) -> Expr:
        """A signed integer scalar, or tensor of rank 0 or of this shape. Give bounds only if they always hold."""
        known = arith.integer_of(value)
        if known is not None:
            return expr(known)
        return self.symbols.setdefault(value, variable(f"s{len(self.symbols)}", low, high)).expr

    def extent(self, extent: Extent) -> Expr:
        """Any tensor's extent, as an expression."""
        return expr(extent) if isinstance(extent, int) else self.symbol(extent, 0)

    def map(self, results: Iterable[Expr | int], guards: Iterable[Expr | int] = ()) -> IndexMap:
        open_guards = dict.fromkeys(guard for guard in map(expr, guards) if not is_nonnegative(guard))
        return IndexMap((*self.variables, *self.symbols.values()), tuple(map(expr, results)), tuple(open_guards))

    def type(self, element: Type) -> TensorType:
        return TensorType(static_shape(self.shape), element)

    @property
    def dynamic(self) -> list[Value]:
        return [extent for extent in self.shape if isinstance(extent, Value)]


def extents(b: Builder, value: Value) -> list[Extent]:
    """A tensor's extents. An elementwise result need not be tied: it has those of its operands."""
    owner: Any = value.owner
    while not value.type.is_static and is_elementwise(owner):
        value = owner.operands[-1]
        owner = value.owner
    return tied.extents(value, b)


def view(
    b: Builder,
    source: Value,
    domain: Domain,
    indices: Iterable[Expr | int],
    guards: Iterable[Expr | int] = (),
    fallback: Value | None = None,
) -> Value:
    """`source[indices]` where no guard is negative, and `fallback` (of rank 0, or of this shape) elsewhere."""
    mapped = domain.map(indices, guards)
    result = b.emit(
        View,
        source,
        domain.symbols,
        domain.dynamic,
        fallback if mapped.guards else None,
        map=mapped,
        type=domain.type(source.type.element),
    )
    return tie(b, result, domain.shape)


def iota(b: Builder, domain: Domain, value: Expr, element: Type) -> Value:
    result = b.emit(Iota, domain.symbols, domain.dynamic, map=domain.map([value]), type=domain.type(element))
    return tie(b, result, domain.shape)


def broadcast(b: Builder, source: Value, shape: Sequence[Extent], dims: Sequence[int] = ()) -> Value:
    """Dimension i of the source becomes dimension `dims[i]`; a static extent of 1 stretches."""
    domain = Domain(shape)
    pairs = zip(dims, source.type.shape, strict=True)
    return view(b, source, domain, [0 if extent == 1 else domain.indices[dim] for dim, extent in pairs])


def splat(b: Builder, value: Any, shape: Sequence[Extent], element: Type) -> Value:
    """One number in every element."""
    if all(isinstance(extent, int) for extent in shape):
        return arith.constant(b, value, TensorType(static_shape(shape), element))
    return broadcast(b, arith.constant(b, value, TensorType((), element)), shape)


def transpose(b: Builder, source: Value, dims: Sequence[int]) -> Value:
    """Dimension i of the result is dimension `dims[i]` of the source."""
    if list(dims) == sorted(dims):
        return source
    shape = extents(b, source)
    domain = Domain([shape[dim] for dim in dims])
    return view(b, source, domain, [domain.indices[dims.index(dim)] for dim in range(len(dims))])


def reshape(b: Builder, source: Value, shape: Sequence[Extent]) -> Value:
    old = extents(b, source)
    if old == list(shape):
        return source
    domain = Domain(shape)
    offset = linearize(domain.indices, map(domain.extent, shape))
    return view(b, source, domain, delinearize(offset, map(domain.extent, old)))


def body(b: Builder, types: Sequence[Type], compute: Callable[..., Value | Sequence[Value]]) -> Region:
    """A region on scalars, which yields `compute(builder, *arguments)`."""
    block = Block(types)
    inner = Builder(block, loc=b.loc)
    results = compute(inner, *block.args)
    inner.create(Yield, results)
    return Region([block])


def combiner(b: Builder, op: Any, element: Type) -> Region:
    """The body that applies one binary op, such as `arith.AddF`."""
    return body(b, [element, element], lambda inner, total, item: inner.emit(op, total, item))


def reduce(
    b: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    count: int,
    region: Region,
    captured: Sequence[Value] = (),
    any_order: bool = False,
) -> list[Value]:
    """Fold the last `count` dimensions. For a contraction, reduce the product of two views."""
    shape = extents(b, inputs[0])[: inputs[0].type.rank - count]
    types = [TensorType(static_shape(shape), value.type.element) for value in inputs]
    op = b.create(
        Reduce, inputs, inits, captured, types=types, regions=[region], count=count, any_order=any_order or None
    )
    return [tie(b, result, shape) for result in op.results]


def scan(
    b: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    region: Region,
    dimension: int,
    reverse: bool = False,
    captured: Sequence[Value] = (),
) -> list[Value]:
    shape, types = extents(b, inputs[0]), [value.type for value in inputs]
    op = b.create(Scan, inputs, inits, captured, types=types, regions=[region], dimension=dimension, reverse=reverse)
    return [tie(b, result, shape) for result in op.results]


def scatter(
    b: Builder,
    targets: Sequence[Value],
    updates: Sequence[Value],
    domain: Domain,
    indices: Iterable[Expr | int],
    guards: Iterable[Expr | int] = (),
    region: Region | None = None,
    captured: Sequence[Value] = (),
    unique: bool = False,
) -> list[Value]:
    """`domain` is that of the updates. Without a region they overwrite."""
    mapped, shape = domain.map(indices, guards), extents(b, targets[0])
    types, regions = [target.type for target in targets], [region or Region()]
    op = b.create(
        Scatter, targets, updates, domain.symbols, captured, types=types, regions=regions, map=mapped, unique=unique
    )
    return [tie(b, result, shape) for result in op.results]
