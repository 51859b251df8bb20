"""`If`."""

from __future__ import annotations

from typing import Any

from comp.errors import Error
from comp_onnx.convert.table import NotConstant, Subgraph, lowering
from comp_onnx.errors import ValuesNeeded
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor


@lowering.op("If")
def if_(condition: Tensor, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Any, ...]:
    """A branch that cannot be converted for these shapes is an error only in a call that takes it."""
    if condition.known is not None:
        return tuple((then_branch if condition.known.item() else else_branch)())
    yes, no = _rehearsed(then_branch), _rehearsed(else_branch)
    for outcome, other, avoided in ((yes, else_branch, ~condition), (no, then_branch, condition)):
        if isinstance(outcome, Error):
            t.require(avoided, f"If takes a branch that cannot run: {outcome.loc}: {outcome.message}")
            return tuple(other())
    if _form(yes) != _form(no):
        raise NotConstant("has branches of different ranks or types, so it needs to know which is taken", condition)
    made = iter(t.cond(condition, lambda: _flat(then_branch()), lambda: _flat(else_branch())))

    def joined(x: Any, y: Any) -> Any:
        if not isinstance(x, Tensor):
            return x and list(map(joined, x, y))
        result = next(made)
        return Tensor(result.value, [m if m == n else own for m, n, own in zip(x.shape, y.shape, result.shape)])

    return tuple(joined(yes, no))


def _rehearsed(branch: Subgraph) -> Any:
    try:
        with t.rehearsal():
            return branch()
    except ValuesNeeded:
        raise
    except Error as error:
        return error


def _form(value: Any) -> Any:
    return (value.rank, value.element) if isinstance(value, Tensor) else value and list(map(_form, value))


def _flat(value: Any) -> list[Tensor]:
    return [value] if isinstance(value, Tensor) else [each for item in value or () for each in _flat(item)]
