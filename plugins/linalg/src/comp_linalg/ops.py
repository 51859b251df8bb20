"""The linalg dialect: tensors as functions of their indices.

Elementwise work needs no op here, since `arith` and `math` take whole tensors. What remains is to read a tensor
at other indices (`view`) and to fold dimensions away (`reduce`). No op says that its result is stored: a matrix
product is the sum of a product of two views, and only fusion decides what reaches memory.

A result has an `extents` operand for each `?` that its operands do not settle. `comp_linalg.build` makes these ops.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import (
    DYNAMIC,
    Attr,
    Body,
    Dialect,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    attr,
    element_type,
)
from comp_affine.index_map import INDEX_MAP, IndexMap

linalg = Dialect("linalg", "Tensors as functions of their indices, and the dispatches that they fuse into.")


def check_indexing(op: Any, domain: TensorType, results: int) -> None:
    """For ops whose `map` takes the indices of `domain`, then the op's `symbols`."""
    if len(op.map.variables) != domain.rank + len(op.symbols) or len(op.map.results) != results:
        raise op.error(f"needs a map from {domain.rank} indices and {len(op.symbols)} symbols to {results} indices")
    for symbol in op.symbols:
        shape = symbol.type.shape if isinstance(symbol.type, TensorType) else ()
        if not isinstance(element_type(symbol.type), (IntegerType, IndexType)) or shape not in ((), domain.shape):
            raise op.error(f"needs symbols that are integers, alone or in the shape of {domain}, got {symbol.type}")


def check_combiner(op: Op, body: Region, takes: Sequence[Type], gives: Sequence[Type]) -> None:
    if len(body.blocks) != 1 or [arg.type for arg in body.entry.args] != list(takes):
        raise op.error(f"needs a body with the arguments ({', '.join(map(str, takes))})")
    if [value.type for value in body.entry.terminator.operands] != list(gives):
        raise op.error(f"needs a body that yields ({', '.join(map(str, gives))})")


def elements(values: Sequence[Value]) -> list[Type]:
    return [element_type(value.type) for value in values]


def _check_extents(op: Any) -> None:
    if len(op.extents) != op.result.type.shape.count(DYNAMIC):
        raise op.error(f"needs one extent for each ? of {op.result.type}, got {len(op.extents)}")


@linalg.op("view", pure=True)
class View(Op):
    """`result[i] = source[map(i, symbols[i])]` where no guard of the map is negative, and else `fallback[i]`.

    A symbol is a signed integer: a scalar, a tensor of rank 0, or a tensor of the result's shape. The fallback is
    of the result's shape or of rank 0. Wherever the guards hold, the indices must be in range.
    """

    source: Operand[TensorType]
    symbols: Operands[Any]
    extents: Operands[IndexType]
    fallback: OptionalOperand[TensorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[TensorType]

    def verify(self) -> None:
        result = self.result.type
        _check_extents(self)
        check_indexing(self, result, self.source.type.rank)
        self.expect_result(result.with_element(self.source.type.element))
        if bool(self.map.guards) != (self.fallback is not None):
            raise self.error("needs a fallback exactly if its map has guards")
        if self.fallback is not None and self.fallback.type not in (result, result.with_shape(())):
            raise self.error(f"needs a fallback of type {result} or of rank 0, got {self.fallback.type}")


@linalg.op("iota", pure=True)
class Iota(Op):
    """`result[i] = map(i, symbols[i])`, an integer that wraps to the element type."""

    symbols: Operands[Any]
    extents: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[TensorType]

    def verify(self) -> None:
        _check_extents(self)
        check_indexing(self, self.result.type, 1)
        if not isinstance(self.result.type.element, IntegerType) or self.map.guards:
            raise self.error("gives integers, and has no guards")


@linalg.op("reduce", pure=True, isolated=True)
class Reduce(Op):
    """Folds the last `count` dimensions of the inputs into the rank-0 `inits`, in row-major order.

    The body takes scalars: the accumulators, the elements, then the rank-0 `captured` tensors. If the body is one
    sum, product, minimum, maximum or bitwise op, any order may be used. `any_order` claims that for another body,
    and also that the inits may be folded in any number of times.
    """

    inputs: Operands[TensorType]
    inits: Operands[TensorType]
    captured: Operands[TensorType]
    count: Attr[int]
    any_order: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    body: Body

    def verify(self) -> None:
        kinds = elements(self.inputs)
        if not kinds or elements(self.inits) != kinds or len(self.outputs) != len(kinds):
            raise self.error("needs an init and a result of the element type of each input")
        shape = self.inputs[0].type.shape
        if not 0 <= self.count <= len(shape) or any(value.type.shape != shape for value in self.inputs):
            raise self.error(f"needs inputs of one shape, with at least {self.count} dimensions")
        for position, kind in enumerate(kinds):
            self.expect_result(TensorType(shape[: len(shape) - self.count], kind), position)
        check_combiner(self, self.body, [*kinds, *kinds, *elements(self.captured)], kinds)


@linalg.op("barrier", pure=True)
class Barrier(Op):
    """Its operand, stored in memory: nothing is folded or fused across it."""

    source: Operand[TensorType]
    result: Result[TensorType]


@linalg.op("stage", pure=True)
class Stage(Op):
    """Its operand, computed once for each tile of a dispatch's shared loops and kept in the thread's scratch."""

    source: Operand[TensorType]
    result: Result[TensorType]


@linalg.op("dispatch", pure=True, isolated=True)
class Dispatch(Op):
    """Tensor ops that run as one kernel. Only the results reach memory; the body's arguments are the operands.

    Every stage and result has the same first `shared` dimensions, and each slice along them is computed alone.
    """

    arguments: Operands[Any]
    shared: Attr[int] = attr(default=0)
    outputs: Results[TensorType]
    body: Body

    def verify(self) -> None:
        takes, gives = ([value.type for value in values] for values in (self.operands, self.results))
        check_combiner(self, self.body, takes, gives)


@linalg.op("yield", terminator=True)
class Yield(Op):
    """Ends the body of a linalg or linalg_ext op."""

    values: Operands[Any]
