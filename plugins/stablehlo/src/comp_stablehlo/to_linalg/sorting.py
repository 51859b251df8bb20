"""Sort and top-k. A comparator that orders keys lexicographically becomes a sort of unsigned integers."""

from __future__ import annotations

from typing import Any, NamedTuple

from comp.ir import Block, ComplexType, FloatType, Op, Region, Value, attributes_key, constant_of, i32, i64
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Sort, TopK
from comp_shape.extents import tie
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, is_unsigned
from comp_stablehlo.scalars.tables import lower_elementwise
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.bodies import Body
from comp_stablehlo.to_linalg.movement import read
from comp_stablehlo.to_linalg.translation import Translation, part_types, rules
from comp_std import arith


class _Key(NamedTuple):
    value: Value  # as the comparator computes it for its first element
    descending: bool
    total: bool


class _Comparator:
    """Numbers each value by the function that it is of one side's elements, so that twins have equal numbers."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.functions: dict[Any, int] = {}
        self.known: dict[Value, tuple[int, frozenset[int]]] = {}
        for arg in block.args:
            self._record(arg, arg.index // 2, frozenset([arg.index % 2]))
        for op in block.ops:
            for operand in op.operands:
                if (constant := constant_of(operand)) is not None:
                    self._record(operand, constant, frozenset())
            if (
                isinstance(op, hlo.Elementwise)
                and not op.result.type.rank
                and all(operand in self.known for operand in op.operands)
            ):
                numbers, sides = zip(*map(self.known.__getitem__, op.operands), strict=True)
                function = (type(op), numbers, op.result.type, attributes_key(op.attrs))
                self._record(op.result, function, frozenset().union(*sides))

    def _record(self, value: Value, function: Any, sides: frozenset[int]) -> None:
        self.known[value] = self.functions.setdefault(function, len(self.functions)), sides

    def _compared(self, op: Any) -> _Key | None:
        """The key, if the op compares it between the two sides."""
        if not isinstance(op, hlo.Compare) or op.result not in self.known or type(op.lhs.type.element) is ComplexType:
            return None
        (left, left_sides), (right, right_sides) = self.known[op.lhs], self.known[op.rhs]
        if left != right or len(left_sides) != 1 or left_sides == right_sides:
            return None
        swapped = 1 in left_sides
        return _Key(op.rhs if swapped else op.lhs, (op.direction == "GT") != swapped, op.compare_type == "TOTALORDER")

    def keys(self) -> list[_Key] | None:
        """From `a < b or (a == b and ...)`."""
        keys: list[_Key] = []
        op: Any = self.block.terminator.operands[0].owner
        while True:
            less, tie_break = (x.owner for x in op.operands) if isinstance(op, hlo.Or) else (op, None)
            key = self._compared(less)
            if key is None or less.direction not in ("LT", "GT"):
                return None
            keys.append(key)
            if tie_break is None:
                return keys
            if not isinstance(tie_break, hlo.And):
                return None
            equal: Any = tie_break.lhs.owner
            same, op = self._compared(equal), tie_break.rhs.owner
            if same is None or equal.direction != "EQ" or same.total != key.total:
                return None
            if self.known[same.value] != self.known[key.value]:
                return None

    def evaluate(self, keys: list[_Key], e: Arithmetic, inputs: list[list[Value]]) -> list[Value]:
        """The keys of whole tensors, as unsigned integers."""
        needed = {key.value for key in keys}
        for op in reversed(self.block.ops):
            if needed.intersection(op.results):
                needed.update(op.operands)
        parts: dict[Value, Any] = dict(zip(self.block.args[::2], inputs, strict=True))
        for value in (value for value in self.known if value in needed and value not in parts):
            owner: Op = value.owner  # type: ignore[assignment]
            if (constant := constant_of(value)) is None:
                parts[value] = lower_elementwise(owner, e, [parts[operand] for operand in owner.operands])
            else:
                number = constant.data.tolist()
                numbers = (number.real, number.imag) if isinstance(number, complex) else (number,)
                parts[value] = list(map(e.constant, numbers, part_types(value.type, True)))
        return [
            _unsigned_key(e, parts[key.value][0], key.value.type.element, key.descending, key.total) for key in keys
        ]


def _unsigned_key(e: Arithmetic, value: Value, element: Any, descending: bool, total: bool) -> Value:
    if isinstance(element, FloatType):
        value = e.widen(value)
        value = e.ordered_bits(value if total else e.select(e.compare("oeq", value, 0), 0, value))
    else:
        value = e.convert(value, element, i32 if element.width <= 32 else i64)
    flipped = 0 if is_unsigned(element) else 1 << value.type.element.width - 1
    return e(arith.XOrI, value, ~flipped if descending else flipped)


@rules.pattern
def sort(op: hlo.Sort, t: Translation) -> list[Value]:
    shape = t.shape(op.inputs[0])
    last = op.dimension % len(shape)
    if 0 in shape or shape[last] == 1:
        return t.flat(op.inputs)
    order = [*(dim for dim in range(len(shape)) if dim != last), last]
    shape = [shape[dim] for dim in order]
    inputs = [[build.transpose(t.b, part, order) for part in t.parts(value)] for value in op.inputs]
    payload, comparator = [part for parts in inputs for part in parts], _Comparator(op.comparator.entry)
    if found := comparator.keys():
        keys = comparator.evaluate(found, TensorArithmetic(t.b, shape), inputs)
        types = [value.type for value in (*keys, *payload)]
        new = t.b.create(Sort, [*keys, *payload], (), types=types, regions=[Region()], keys=len(keys))
        results = [tie(t.b, result, shape) for result in new.results[len(keys) :]]
    else:
        body = Body(t, op.comparator, [part.type.element for part in payload for _ in range(2)])
        sides = iter(body.args[::2]), iter(body.args[1::2])  # The region takes both parts of a complex number in a row.
        results = body.finish(body.call([next(side) for parts in inputs for side in sides for _ in parts])).sort(
            payload
        )
    back = [order.index(dim) for dim in range(len(order))]
    return [build.transpose(t.b, result, back) for result in results]


@rules.pattern
def top_k(op: chlo.TopK, t: Translation) -> list[Value]:
    operand, shape = t[op.operand], t.shape(op.operand)
    domain = Domain([*shape[:-1], op.k])
    if 0 in domain.shape:
        return [build.splat(t.b, 0, domain.shape, element) for element in (operand.type.element, i32)]
    keys = _unsigned_key(TensorArithmetic(t.b, shape), operand, op.operand.type.element, descending=False, total=True)
    positions = tie(t.b, t.b.emit(TopK, keys, (), type=domain.type(i32)), domain.shape)
    position = domain.symbol(positions, 0, domain.extent(shape[-1]).high - 1)
    return [read(t, operand, domain, [*domain.indices[:-1], position]), positions]
