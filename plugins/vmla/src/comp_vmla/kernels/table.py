"""The table of kernels, and the types in which kernels are written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Dims = Sequence[int]
Kernel = Callable[..., Any]
K = TypeVar("K", bound=Kernel)

KERNELS: dict[str, Kernel] = {}


def kernel(function: K) -> K:
    """Enter a function in the table under its name, less any trailing underscore."""
    KERNELS[function.__name__.rstrip("_")] = function
    return function


@dataclass(frozen=True)
class Body:
    """The region of an op such as reduce, as a function that maps arrays to arrays, element by element."""

    apply: Callable[..., Sequence[Array]]
    combiner: str | None = None
    """The kernel that the region consists of, if it is just one associative, commutative op."""

    def __call__(self, *arrays: Array) -> list[Array]:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        # A result that depends on constants alone comes back as a scalar.
        return [np.broadcast_to(result, shape) for result in self.apply(*arrays)]
