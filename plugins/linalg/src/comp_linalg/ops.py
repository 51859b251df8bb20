"""The linalg dialect: tensors as functions of their indices.

Elementwise work needs no op here, since `arith` and `math` take whole tensors. What remains is to read a tensor
at other indices (`view`) and to fold dimensions away (`reduce`). No op says that its result is stored: a matrix
product is the sum of a product of two views, and only fusion decides what reaches memory.

A result has an `extents` operand for each `?` that its operands do not settle. `comp_linalg.build` makes these ops.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import (
    DYNAMIC,
    Attr,
    Body,
    Dialect,
    FunctionType,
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
    codecs,
    element_type,
    with_element,
)
from comp_affine.index_map import BARE_MAP, INDEX_MAP, IndexMap
from comp_std import arith

linalg = Dialect("linalg", "Tensors as functions of their indices, and the dispatches that they fuse into.")

IDENTITIES: dict[type[Op], Callable[[int], float]] = {
    arith.AddF: lambda width: -0.0,
    arith.MulF: lambda width: 1.0,
    arith.MaximumF: lambda width: -math.inf,
    arith.MinimumF: lambda width: math.inf,
    arith.MulI: lambda width: 1,
    arith.MaxSI: lambda width: -(1 << width - 1),
    arith.MinSI: lambda width: (1 << width - 1) - 1,
    **dict.fromkeys((arith.AddI, arith.OrI, arith.XOrI, arith.MaxUI), lambda width: 0),
    **dict.fromkeys((arith.AndI, arith.MinUI), lambda width: -1),
}
"""The ops that may reduce in any order, each with the element that changes nothing, by the type's width."""


def operators(op: Any) -> list[Any]:
    """For each input of a reduction or scan, the op in `IDENTITIES` that alone combines it, or else None."""
    block, count = op.body.entry, len(op.results)
    found = []
    for total, item, result in zip(block.args, block.args[count:], block.terminator.operands, strict=False):
        owner = result.owner
        is_alone = type(owner) in IDENTITIES and set(owner.operands) == {total, item}
        found.append(type(owner) if is_alone and len(total.uses) == len(result.uses) == 1 else None)
    return found


def float_sums(op: Any) -> list[int]:
    """The positions of the inputs that a reduction or scan adds up with rounding."""
    return [position for position, operator in enumerate(operators(op)) if operator is arith.AddF]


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
    syntax = (
        "$source $map {{symbols($symbols)}} {{extents($extents)}} {{else $fallback}} $attrs "
        ": type($source) -> type($result)"
    )
    spellings = BARE_MAP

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
    syntax = "$map {{symbols($symbols)}} {{extents($extents)}} $attrs : type($result)"
    spellings = BARE_MAP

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
    syntax = "$inputs inits($inits) {{captured($captured)}} last $count $attrs : type($inputs) -> type($outputs) $body"

    @property
    def operator(self) -> Any:
        """The class of the one op in `IDENTITIES` that its body applies, if that is all that the body does."""
        return operators(self)[0] if len(self.body.entry.args) == 2 else None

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


@linalg.op("contract", pure=True)
class Contract(Op):
    """The sum of `rows * columns` over the last `count` dimensions: a reduction that is worth a register tile.

    Vectors run along the dimensions that only `columns` varies with. `rows` is read one element at a time.
    `holds` names a narrower type for each operand, such as `["ui8", "i8"]`. The bits of an element are then several
    numbers of that type, and the products of all that lie in like places are summed.
    `skips_zeros` allows it to leave out the terms whose rows are zero, of which there are likely to be many. That is
    right only if the columns are finite.
    """

    rows: Operand[TensorType]
    columns: Operand[TensorType]
    count: Attr[int]
    holds: Attr[tuple[str, ...]] = attr(default=(), codec=codecs.instance_of(tuple, "a list of two types' names"))
    skips_zeros: Attr[bool] = attr(default=False)
    result: Result[TensorType]
    syntax = "$rows, $columns last $count $attrs : type($rows) -> type($result)"

    def verify(self) -> None:
        domain = self.rows.type
        if self.columns.type is not domain or not 0 < self.count <= domain.rank:
            raise self.error(f"needs two operands of one type, with at least {self.count} dimensions")
        if len(self.holds) not in (0, 2) or not all(isinstance(name, str) for name in self.holds):
            raise self.error("needs `holds` to name one type for each operand")
        self.expect_result(domain.with_shape(domain.shape[: -self.count]))


@linalg.op("packed_contract", pure=True, isolated=True)
class PackedContract(Contract):
    """A contraction whose step is its body, on words that both operands have in one more, last dimension.

    The body takes the total, the words of the rows and those of the columns, and yields the next total, which starts
    at zero. `holds` is about the operands of its `linalg.multiply_add`s.
    """

    body: Body
    syntax = "$rows, $columns last $count $attrs : type($rows), type($columns) -> type($result) $body"

    def verify(self) -> None:
        rows, columns, total = self.rows.type, self.columns.type, self.result.type.element
        if rows.shape[:-1] != columns.shape[:-1] or not 0 < self.count < rows.rank:
            raise self.error(f"needs operands that differ only in their words, after {self.count} dimensions or more")
        self.expect_result(TensorType(rows.shape[: -1 - self.count], total))
        words = [side.element for side in (rows, columns) for _ in range(side.shape[-1])]
        check_combiner(self, self.body, [total, *words], [total])
        if len({op.results[0].type for op in self.body.entry.ops if type(op) is MultiplyAdd}) != 1:
            raise self.error("needs a body with multiply_adds, all of one type")


@linalg.op("multiply_add", pure=True)
class MultiplyAdd(arith.SameType):
    """`total + row * column`, or the sum of several products that they hold: what a micro-kernel does."""

    total: Operand[Any]
    row: Operand[Any]
    column: Operand[Any]
    result: Result[Any]
    syntax = "$total, $row, $column $attrs : $type"
    elements = (*arith.INTEGERS, *arith.FLOATS)


@linalg.op("formula", isolated=True)
class Formula(Op):
    """A function of scalars, made of elementwise ops and constants."""

    sym_name: Attr[str]
    body: Body
    syntax = "symbol($sym_name) $attributes $body"

    @property
    def signature(self) -> FunctionType:
        block = self.body.entry
        return FunctionType([value.type for value in block.args], [value.type for value in block.terminator.operands])

    def verify(self) -> None:
        if len(self.body.blocks) != 1 or not self.signature.inputs or not self.signature.results:
            raise self.error("needs one block, which takes and yields scalars")
        if any(hasattr(type, "shape") for type in (*self.signature.inputs, *self.signature.results)):
            raise self.error(f"works on scalars, not as {self.signature}")
        for op in self.body.entry.ops[:-1]:
            if not (op.constant or "elementwise" in op.traits) or type(op) is Apply:
                raise op.error("cannot be part of a formula")


@linalg.op("apply", pure=True, elementwise=True)
class Apply(Op):
    """A `linalg.formula` at each element of operands of one shape. `cycles` is about what one vector takes."""

    formula: Attr[str] = attr(codec=codecs.SYMBOL)
    scalars: Attr[FunctionType]
    cycles: Attr[int]
    arguments: Operands[Any]
    outputs: Results[Any]
    syntax = "$formula($arguments) $attrs : $signature"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [with_element(operands[0].type, element) for element in attrs["scalars"].results]

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        formula = symbols.get(self.formula)
        if not isinstance(formula, Formula) or formula.signature is not self.scalars:
            raise self.error(f"needs @{self.formula} to be a linalg.formula of the type {self.scalars}")
        types = [value.type for value in (*self.operands, *self.results)]
        if not self.operands or types != [
            with_element(types[0], t) for t in self.scalars.inputs + self.scalars.results
        ]:
            raise self.error(f"needs operands and results of one shape, with the elements of {self.scalars}")


@linalg.op("barrier", pure=True)
class Barrier(Op):
    """Its operand, stored in memory: nothing is folded or fused across it."""

    source: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$source $attrs : $type"


@linalg.op("stage", pure=True)
class Stage(Op):
    """Its operands, computed once and kept: in memory if the dispatch yields them, or else a tile at a time.

    Dimension `shared[i]` is the i-th loop that all stages of the dispatch share. A slice of a stage along those
    loops needs only the same slice of earlier stages.
    """

    sources: Operands[TensorType]
    shared: Attr[tuple[int, ...]] = attr(default=())
    outputs: Results[TensorType]
    syntax = "$sources {{shared $shared}} $attrs : type($outputs)"

    def verify(self) -> None:
        if not self.sources or [v.type for v in self.sources] != [v.type for v in self.outputs]:
            raise self.error("needs a result of the type of each operand")
        if len(set(self.shared) & set(range(self.sources[0].type.rank))) != len(self.shared):
            raise self.error(f"cannot share the dimensions {list(self.shared)} of {self.sources[0].type}")


@linalg.op("dispatch", pure=True, isolated=True)
class Dispatch(Op):
    """Tensor ops that run as one kernel: a list of stages, or one scatter or scan. The body takes the operands.

    `steady` lists the operands that change less often than the dispatch runs, such as weights.
    """

    arguments: Operands[Any]
    steady: Attr[tuple[int, ...]] = attr(default=())
    outputs: Results[TensorType]
    body: Body
    syntax = "($arguments) {{steady $steady}} $attrs -> type($outputs) $body"

    def verify(self) -> None:
        takes, gives = ([value.type for value in values] for values in (self.operands, self.results))
        check_combiner(self, self.body, takes, gives)


@linalg.op("yield", terminator=True)
class Yield(Op):
    """Ends the body of a linalg or linalg_ext op."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"
