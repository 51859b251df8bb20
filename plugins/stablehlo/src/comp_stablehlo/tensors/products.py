"""Sums of products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import tensor as core
from comp_stablehlo.tensors.extents import is_static
from comp_stablehlo.tensors.scope import refuse

Pairs = Sequence[tuple[int, int]]


def contract(x: core.Tensor, y: core.Tensor, summed: Pairs, batch: Pairs = (), element: Any = None) -> core.Tensor:
    """Each pair is a dimension of `x` and one of `y`. The result has the batch, the rest of `x`, then that of `y`."""
    left, right = ([t.axis(pair[side]) for pair in (*batch, *summed)] for side, t in enumerate((x, y)))
    for m, n in ((x.shape[i], y.shape[j]) for i, j in zip(left, right, strict=True)):
        if m != n and is_static([m, n]):
            raise refuse(f"cannot multiply {list(x.shape)} and {list(y.shape)}: {m} is not {n}")
    count = len(batch)
    shape = [x.shape[d] for d in left[:count]]
    shape += [n for t, paired in ((x, left), (y, right)) for d, n in enumerate(t.shape) if d not in paired]
    numbers = hlo.DotNumbers(tuple(left[:count]), tuple(right[:count]), tuple(left[count:]), tuple(right[count:]))
    return core.emit(hlo.DotGeneral, x, y, shape=shape, element=element, numbers=numbers)


def matmul(x: core.Tensor, y: core.Tensor, element: Any = None) -> core.Tensor:
    """NumPy's. `element` is the type of the sums, if it is wider than the operands'."""
    if y.rank <= 2 or x.rank == 1:
        return contract(x, y, [(-1, max(y.rank - 2, 0))], element=element)
    batch = core.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (t.broadcast_to(batch + t.shape[-2:]) for t in (x, y))
    return contract(x, y, [(-1, -2)], [(d, d) for d in range(len(batch))], element)
