"""What to do about a value that is needed when compiling, and is known only at run time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from comp.errors import Error
from comp.ir import DYNAMIC, Block, Op, TensorType, Value
from comp_onnx.convert.known import Known
from comp_onnx.convert.support import name_of
from comp_onnx.convert.table import Held
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_std import func

_MAX_CANDIDATES = 100


def inputs_behind(values: Iterable[Value]) -> list[str]:
    """The names of the graph's inputs whose elements these depend on."""
    work, seen, names = list(values), set(), set()
    while work:
        if (value := work.pop()) in seen:
            continue
        seen.add(value)
        owner: Any = value.owner.parent_op if isinstance(value.owner, Block) else value.owner
        if isinstance(owner, func.Func):
            names.add(name_of(owner, value.index))
        elif owner is not None and owner.op_name not in ("onnx.Shape", "onnx.Size"):
            work += [*owner.operands, *owner.captures()]
    return sorted(names)


def axes_from_declared_type(
    op: Op, inputs: Sequence[Any], axes: Tensor, apply: Callable[[Sequence[Held]], list[Any]]
) -> list[Held] | None:
    """The node's outputs, if only one choice of axes gives the declared shape. A call checks that they are those."""
    declared, count = op.results[0].type, axes.size
    if not isinstance(declared, TensorType) or not isinstance(count, int):
        return None
    rank = max(declared.rank, inputs[0].rank)
    if math.comb(rank, count) > _MAX_CANDIDATES:
        return None

    def given(choice: Sequence[int]) -> list[Held]:
        return [Known.of(choice) if each is axes else each for each in inputs]

    def fits(choice: Sequence[int]) -> bool:
        try:
            with t.rehearsal():
                shape = t.declared(apply(given(choice))[0].shape)
        except Error:
            return False
        return len(shape) == declared.rank and all(
            DYNAMIC in pair or len(set(pair)) == 1 for pair in zip(shape, declared.shape)
        )

    fitting = list(filter(fits, itertools.combinations(range(rank), count)))
    if len(fitting) != 1:
        return None
    named = t.wrap_negative(axes.reshape([count, 1]), rank).equals(Known.of(fitting[0]))
    message = f"{op.op_name} needs the axes {list(fitting[0])} to give its declared {declared}"
    t.require(t.reduce_all(t.reduce_any(named, 0)), message)
    return apply(given(fitting[0]))
