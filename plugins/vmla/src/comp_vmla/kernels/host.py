"""Kernels that pass values between buffers, the VM's integers and an entry point's bindings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from comp.errors import Error
from comp_vmla.kernels.elements import cast, width_of
from comp_vmla.kernels.table import Array, Dims, DType, kernel


@kernel
def dim(x: Array, axis: int) -> int:
    if not 0 <= axis < x.ndim:
        raise Error(f"a tensor of rank {x.ndim} has no dimension {axis}")
    return int(x.shape[axis])


@kernel
def extract(x: Array, *indices: int) -> int:
    """An integer element, sign-extended as the VM holds it."""
    if not all(0 <= i < extent for i, extent in zip(indices, x.shape, strict=True)):
        raise Error(f"the index {list(indices)} is outside a tensor of shape {list(x.shape)}")
    value, sign = int(x[indices]), 1 << width_of(x.dtype) - 1
    return value if x.dtype == bool else (value + sign) % (2 * sign) - sign


@kernel
def from_elements(*elements: int, shape: Dims, dtype: DType) -> Array:
    return cast(np.array(elements, np.int64), dtype).reshape(shape)


@dataclass
class Interface:
    """The bindings of one call of an entry point. An array carries its shape, so a binding needs nothing else."""

    inputs: tuple[Any, ...]
    outputs: dict[int, Any] = field(default_factory=dict)


@kernel
def interface_create(*inputs: Any) -> Interface:
    return Interface(inputs)


@kernel
def interface_load(interface: Interface, *, binding: int) -> Any:
    return interface.inputs[binding]


@kernel
def interface_store(interface: Interface, value: Any, *, binding: int) -> None:
    interface.outputs[binding] = value


@kernel
def interface_result(interface: Interface, *, binding: int) -> Any:
    return interface.outputs.pop(binding)
