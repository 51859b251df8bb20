"""Branches, loops and checks. A body takes what is carried, and reads everything else from around it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import i1
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor
from comp_torch.rules.table import Out, check, family, rule

family(
    {
        "item": t.as_extent,
        "_local_scalar_dense": lambda x: x.reshape(()),
        "cond": lambda condition, *, bodies: t.cond(t.scalar(condition), *bodies),
        "_assert_async _assert_scalar": lambda holds, message="an assertion is false": check(
            t.scalar(holds).to(i1), f"fails: {message}"
        ),
    }
)


@rule("sym_constrain_range")
def constrain_range(size: Extent, *, min: int | None = None, max: int | None = None) -> None:
    if min is not None:
        t.require(t.scalar(size) >= min, f"the program was traced for sizes of at least {min}, got {{0}}", size)
    if max is not None:
        t.require(t.scalar(size) <= max, f"the program was traced for sizes of at most {max}, got {{0}}", size)


@rule("while_loop")
def while_loop(carried: list[Tensor], *, bodies: Sequence[Any]) -> list[Tensor]:
    test, step = bodies
    return t.while_loop(lambda *state: test(*state)[0].reshape(()).to(i1), step, carried)


@rule("scan")
def scan(carried: list[Tensor], sequences: list[Tensor], *, bodies: Sequence[Any], outs: list[Out]) -> list[Tensor]:
    """The body takes what is carried and a row of each sequence. It gives what is carried on, and rows to stack."""
    count = len(carried)

    def step(turn: Tensor, *state: Tensor) -> list[Tensor]:
        results = bodies[0](*state[:count], *(t.row_at(x, turn) for x in sequences))
        rows = zip(state[count:], results[count:], strict=True)
        return [*results[:count], *(t.overwrite(stack, row[None], [turn, *[0] * row.rank]) for stack, row in rows)]

    stacks = [t.full(out.shape, 0, out.element) for out in outs[count:]]
    return t.for_loop(sequences[0].shape[0], step, [*carried, *stacks])
