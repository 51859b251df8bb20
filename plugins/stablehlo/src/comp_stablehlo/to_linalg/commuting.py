"""What is known about the order in which a reduction's body may take its elements.

The specification lets a reduction group its elements freely, but not reorder them. Vectors do reorder, so they are
used only for a body that is proved not to mind.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any

from comp.ir import Block, FloatType, Region, Value
from comp_stablehlo.dialects import stablehlo as hlo

_COMBINERS = (hlo.Add, hlo.Multiply, hlo.Xor, hlo.Maximum, hlo.Minimum, hlo.And, hlo.Or)
_DIRECTIONS = {name.upper(): getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_LOGIC: dict[Any, Callable[..., bool]] = {hlo.And: operator.and_, hlo.Or: operator.or_, hlo.Not: operator.not_}
_EXTREMA = {hlo.Maximum: max, hlo.Minimum: min}
_TRUTH = "truth"

Pair = tuple[float, ...]


class Choice(Enum):
    """For a body that chooses between elements which carry their positions, such as argmax."""

    COMMUTES = "any order gives the same result"
    BY_POSITION = "any order does, if the element with the lower position is always passed first"


def combiners_of(region: Region) -> list[Any] | None:
    """The class of one op for each input, if the region only applies a commutative op to each input's two arguments."""
    block = region.entry
    returned = block.terminator.operands
    ops: list[Any] = [value.owner for value in returned]
    is_plain = len(block.ops) == len(ops) + 1 and all(
        type(op) in _COMBINERS and set(op.operands) == set(block.args[i :: len(ops)]) for i, op in enumerate(ops)
    )
    return [type(op) for op in ops] if is_plain else None


def choice_of(region: Region, position: int) -> Choice | None:
    """For a body over two inputs, of which input `position` numbers the elements.

    A body that only compares and selects sees nothing but how its arguments are ordered, so trying every order of
    three elements proves a law for all elements. Values that compare equal, and NaNs, count as the same.
    """
    block = region.entry
    if not _only_chooses(block):
        return None
    values = (0, 1, 2, math.nan) if isinstance(block.args[1 - position].type.element, FloatType) else (0, 1, 2)
    body = cache(lambda a, b: _evaluate(block, (*a, *b)))

    def by_position(a: Pair, b: Pair) -> Pair:
        return body(b, a) if b[position] < a[position] else body(a, b)

    def ignores_order(combine: Callable[[Pair, Pair], Pair]) -> bool:
        for chosen in itertools.product(values, repeat=3):
            three = [(at, value) if position == 0 else (value, at) for at, value in enumerate(chosen)]
            # Each lane starts from the init, so an element must also bear being met twice.
            results = {combine(combine(combine(a, b), c), a) for a, b, c in itertools.permutations(three)}
            if results != {body(body(*three[:2]), three[2])}:
                return False
        return True

    return Choice.COMMUTES if ignores_order(body) else Choice.BY_POSITION if ignores_order(by_position) else None


def _only_chooses(block: Block) -> bool:
    """Whether each input meets only its own kind, in comparisons and selections."""
    kinds: dict[Value, Any] = {argument: argument.index % 2 for argument in block.args}
    for op in block.ops[:-1]:
        given = [kinds.get(operand) for operand in op.operands]
        if type(op) is hlo.Select and given[0] == _TRUTH:
            given = given[1:]
        elif type(op) not in (*(_LOGIC if _TRUTH in given else _EXTREMA), hlo.Compare):
            return False
        if len(set(given)) != 1 or given[0] is None or getattr(op, "compare_type", None) == "TOTALORDER":
            return False
        kinds[op.results[0]] = _TRUTH if type(op) is hlo.Compare else given[0]
    return [kinds.get(value) for value in block.terminator.operands] == [0, 1]


def _evaluate(block: Block, arguments: Pair) -> Pair:
    """Every NaN is the one object `math.nan`, which equals itself inside a tuple."""
    known: dict[Value, Any] = dict(zip(block.args, arguments, strict=True))
    for op in block.ops[:-1]:
        given = [known[operand] for operand in op.operands]
        if isinstance(op, hlo.Compare):
            result = _DIRECTIONS[op.direction](*given)
        elif isinstance(op, hlo.Select):
            result = given[1] if given[0] else given[2]
        elif type(op) in _EXTREMA:
            result = math.nan if math.nan in given else _EXTREMA[type(op)](given)
        else:
            result = _LOGIC[type(op)](*given)
        known[op.results[0]] = result
    return tuple([known[value] for value in block.terminator.operands])
