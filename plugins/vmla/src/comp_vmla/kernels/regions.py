"""Kernels that make the bodies which reduce, sort and their like are given."""

from collections.abc import Callable, Sequence

import numpy as np

from comp_vmla.kernels.table import KERNELS, Array, Body, DType, kernel

Function = Callable[..., Sequence[Array]]


@kernel
def combiner(*, op: str) -> Body:
    """A region that is one associative, commutative op."""
    return Body(lambda x, y: [KERNELS[op](x, y)], op)


@kernel
def whole_array_body(function: Function, *captured: Array) -> Body:
    """A region of elementwise ops, which treat whole arrays as they would scalars."""
    return Body(lambda *arrays: function(*arrays, *captured))


@kernel
def scalar_body(function: Function, *captured: Array, dtypes: Sequence[DType]) -> Body:
    """Any other region, such as one with a loop: it runs once for each element."""

    def apply(*arrays: Array) -> list[Array]:
        arrays = np.broadcast_arrays(*arrays)
        results = [np.empty(arrays[0].shape, dtype) for dtype in dtypes]
        for index in np.ndindex(arrays[0].shape):
            for result, element in zip(results, function(*(x[(*index, ...)] for x in arrays), *captured), strict=True):
                result[index] = element
        return results

    return Body(apply)
