"""Regions, branches, loops and checks, and the way from a tensor's elements to the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import DYNAMIC, UNIT, Block, Region, TensorType, Value, i1, i64
from comp_shape.extents import WHEN_TAKEN
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.tensors import extents as ex
from comp_stablehlo.tensors.extents import Extent
from comp_stablehlo.tensors.scope import builder, inside, refuse
from comp_stablehlo.tensors.tensor import Tensor, scalar
from comp_std import arith, cf, tensor

Body = Callable[..., Tensor | Sequence[Tensor]]
Pattern = Sequence["Extent | None"]
"""A shape in which None stands for an extent that is not known."""


def _trace(body: Body, types: Sequence[TensorType], shapes: Sequence[Any]) -> tuple[Region, list[Tensor]]:
    with inside(Block(types)) as b:
        given = body(*map(_fitting, b.block.args, shapes))
        results = [given] if isinstance(given, Tensor) else list(given)
        b.create(hlo.Return, [result.value for result in results])
    return Region([b.block]), results


def scalar_region(body: Body, elements: Sequence[Any]) -> Region:
    """A function of scalars, as reductions, sorts and scatters hold one."""
    return _trace(body, [hlo.scalar(element) for element in elements], [()] * len(elements))[0]


def as_extent(x: Tensor) -> Extent:
    """The one element of an integer tensor, on the host."""
    if (known := x.known) is not None:
        return int(known.item())
    return ex.from_index(building.element_at(builder(), x.reshape(()).to(i64).value))


def require(condition: Tensor | bool, message: str, *shown: Extent | Tensor) -> None:
    """A call fails unless the one element of `condition` is true. `{0}`, `{1}`, ... stand for the integers `shown`."""
    if condition is True:
        return
    numbers = [as_extent(x) if isinstance(x, Tensor) else x for x in shown]
    if condition is False:
        raise refuse(message.format(*numbers))
    truth = builder().emit(tensor.Extract, condition.reshape(()).value, [])
    builder().create(cf.Assert, truth, [ex.as_index(number) for number in numbers], message=message)


def require_equal(x: Extent, y: Extent, message: str) -> None:
    """`{0}` and `{1}` stand for the two. The compiler then treats them as one."""
    if x == y or ex.is_static([x, y]):
        require(x == y, message, x, y)
    else:
        _compare_on_host("eq", x, y, message, (x, y))


def require_at_least(x: Extent, y: Extent, message: str, *shown: Extent) -> None:
    if ex.is_static([x, y, *shown]) or ex.never_negative(x - y):
        require(ex.never_negative(x - y), message, *shown)
    else:
        _compare_on_host("sge", x, y, message, shown)
        ex.assume_not_negative(x - y)


def _compare_on_host(predicate: str, x: Extent, y: Extent, message: str, shown: Sequence[Extent]) -> None:
    truth = builder().emit(arith.CmpI, ex.as_index(x), ex.as_index(y), predicate=predicate)
    builder().create(cf.Assert, truth, [ex.as_index(number) for number in shown], message=message)


def unknown_like(x: Tensor, shape: Pattern | None = None) -> Tensor:
    """For a `rehearsal`: a tensor of which nothing is known but its element type and shape."""
    shape = x.shape if shape is None else shape
    return _fitting(Block([_type_of(shape, x.element)]).args[0], shape)


def _type_of(pattern: Pattern, element: Any) -> TensorType:
    return TensorType([n if isinstance(n, int) else DYNAMIC for n in pattern], element)


def _fitting(value: Value, pattern: Pattern) -> Tensor:
    return Tensor(value, [own if n is None else n for n, own in zip(pattern, ex.measured(value), strict=True)])


def cond(condition: Tensor, yes: Callable[[], Sequence[Tensor]], no: Callable[[], Sequence[Tensor]]) -> list[Tensor]:
    """The results of one of two functions, whose extents may differ. Only the one that runs has its shapes checked."""
    (first, these), (second, those) = _trace(yes, (), ()), _trace(no, (), ())
    if [(x.rank, x.element) for x in these] != [(x.rank, x.element) for x in those]:
        raise refuse(f"one branch gives {[x.value.type for x in these]}, the other {[x.value.type for x in those]}")
    types = []
    for x, y in zip(these, those, strict=True):
        extents = zip(x.value.type.shape, y.value.type.shape, strict=True)
        types.append(TensorType([m if m == n else DYNAMIC for m, n in extents], x.element))
    made = builder().create(hlo.If, condition.reshape(()).to(i1).value, types=types, regions=[first, second])
    made.attrs[WHEN_TAKEN] = UNIT
    return [Tensor(result) for result in made.results]


def while_loop(test: Body, step: Body, state: Sequence[Tensor], shapes: Sequence[Pattern] = ()) -> list[Tensor]:
    """`while test(*state): state = step(*state)`. Only the extents that are None in `shapes` may change."""
    shapes = shapes or [x.shape for x in state]
    types = [_type_of(shape, x.element) for shape, x in zip(shapes, state, strict=True)]
    regions = [_trace(body, types, shapes)[0] for body in (test, step)]
    initial = [building.cast(builder(), x.value, type) for x, type in zip(state, types, strict=True)]
    return list(map(_fitting, builder().create(hlo.While, initial, types=types, regions=regions).results, shapes))


def for_loop(count: Extent | Tensor, step: Body, state: Sequence[Tensor]) -> list[Tensor]:
    """`for i in range(count): state = step(i, *state)`, where `i` is a tensor of one i64."""

    def advance(i: Tensor, *state: Tensor) -> list[Tensor]:
        given = step(i, *state)
        return [i + 1, *([given] if isinstance(given, Tensor) else given)]

    limit = scalar(count, i64)
    return while_loop(lambda i, *_: i < limit, advance, [scalar(0), *state])[1:]
