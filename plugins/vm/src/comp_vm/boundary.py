"""The slow way across the call boundary: values that need converting, and the messages for wrong ones."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from comp.errors import Error
from comp_vm.signature import Signature, Slot, describe

_NUMBER_KINDS = {bool: 0, int: 1, float: 2, complex: 3}


def check_arguments(function: str, signature: Signature, values: Sequence[Any]) -> list[np.ndarray]:
    """Each value as an array of its slot's type, still in the caller's layout."""
    if len(values) != len(signature.arguments):
        count = len(signature.arguments)
        raise Error(
            f"@{function} takes {count} argument{'s' * (count != 1)}, got {len(values)}",
            hint=f"its signature is {signature}" if count <= 16 else None,
        )
    arrays = []
    for position, (slot, value) in enumerate(zip(signature.arguments, values, strict=True)):
        try:
            arrays.append(_checked(value, slot))
        except ValueError as problem:
            raise _refusal(function, position, slot, str(problem)) from None
    return arrays


def make_dense(function: str, signature: Signature, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The arrays as kernels need them. A donated one that cannot be overwritten safely is copied."""
    dense = []
    for position, (slot, array) in enumerate(zip(signature.arguments, arrays, strict=True)):
        is_shared = (slot.donated or slot.written) and any(
            np.may_share_memory(array, other) and (slot.donated or np.shares_memory(array, other))
            for i, other in enumerate(arrays)
            if i != position
        )
        if slot.written and is_shared and not slot.donated:
            raise _refusal(function, position, slot, "is written, so it must not overlap another argument")
        flags = array.flags
        usable = flags.c_contiguous and flags.aligned and array.dtype.isnative
        if not usable or (slot.donated and (is_shared or not flags.writeable)):
            try:
                array = np.array(array, slot.dtype, order="C")
            except MemoryError:
                raise _refusal(function, position, slot, "needs a dense copy, and there is no memory for it") from None
        dense.append(array)
    return dense


def update(function: str, targets: Sequence[np.ndarray], results: Sequence[np.ndarray]) -> Any:
    """Gives the targets the contents of the last results, where the program has not, and returns the others."""
    count = len(results) - len(targets)
    pending = [
        (target, new) for target, new in zip(targets, results[count:], strict=True) if not _is_in_place(new, target)
    ]

    def apart(array: np.ndarray) -> np.ndarray:
        return array.copy() if any(np.may_share_memory(array, target) for target, _ in pending) else array

    returned = tuple(map(apart, results[:count]))
    for target, new in [(target, apart(new)) for target, new in pending]:
        if new.shape != target.shape:
            raise Error(f"@{function} would update an argument of {list(target.shape)} with {list(new.shape)}")
        target[...] = new
    return returned[0] if count == 1 else returned


def _is_in_place(new: np.ndarray, target: np.ndarray) -> bool:
    return new.shape == target.shape and new.ctypes.data == target.ctypes.data


def view_as(value: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """What a ref holds, which is an array of as many elements or else raw bytes, as an array of this type."""
    array, count = np.asarray(value), math.prod(shape)
    if array.size != count or array.itemsize != dtype.itemsize:
        array = array.reshape(-1).view(np.uint8)[: count * dtype.itemsize]
        if array.size != count * dtype.itemsize:
            raise Error(f"a buffer of {array.size} bytes cannot hold {describe(dtype, shape)}")
    return (array if array.dtype == dtype else array.view(dtype)).reshape(shape)


def fits(shape: Sequence[int], slot: Slot) -> bool:
    return len(shape) == len(slot.shape) and all(
        want in (None, got) for got, want in zip(shape, slot.shape, strict=True)
    )


def _refusal(function: str, position: int, slot: Slot, problem: str) -> Error:
    return Error(f"argument {position}{f' ({slot.name})' if slot.name else ''} of @{function} {problem}")


def _checked(value: Any, slot: Slot) -> np.ndarray:
    array = _number(value, slot) if type(value) in _NUMBER_KINDS else _array(value, slot)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype != slot.dtype or not fits(array.shape, slot):
        raise ValueError(f"must be {slot}, got {describe(dtype, array.shape)}")
    for axis, bound in enumerate(slot.bounds):
        if bound is not None and array.shape[axis] > bound:
            raise ValueError(f"has the extent {array.shape[axis]} in dimension {axis}, above its bound {bound}")
    if slot.written and not array.flags.writeable:
        raise ValueError("is written, so it must not be read-only")
    return array


def _number(value: Any, slot: Slot) -> np.ndarray:
    """A Python number has no width of its own, so it takes the slot's if it is of that kind or a simpler one."""
    name = slot.dtype.name
    kind = 3 if "complex" in name else 2 if "float" in name else 1 if "int" in name else 0
    if _NUMBER_KINDS[type(value)] > kind or slot.shape or slot.written:
        raise ValueError(f"must be {slot}, got the Python {type(value).__name__} {value}")
    try:
        array = np.asarray(value if kind != 2 else float(value), slot.dtype)
        if kind > 1 or int(array) == value:
            return array
    except (OverflowError, TypeError):
        pass
    raise ValueError(f"must be {slot}, which cannot hold {value}")


def _array(value: Any, slot: Slot) -> np.ndarray:
    if isinstance(value, (np.ndarray, np.generic)):
        return np.asarray(value)
    if (array := _through_integers(value, slot.dtype)) is not None:
        return array
    problem: object = "it is not an array"
    # NumPy's DLPack knows none of ml_dtypes, which the other two protocols can carry.
    readers: Any = (("__dlpack__", np.from_dlpack), ("__array__", np.asarray), ("__array_interface__", np.asarray))
    for read in [read for protocol, read in readers if hasattr(value, protocol)] or [_from_buffer]:
        try:
            return read(value)  # type: ignore[no-any-return]
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            problem = problem if read is _from_buffer else error
    raise ValueError(f"must be {slot}, got a {type(value).__name__}: {problem}")


def _through_integers(value: Any, dtype: np.dtype) -> np.ndarray | None:
    """PyTorch's tensors of the types that only ml_dtypes gives NumPy, such as bf16. Their names are the same."""
    library = sys.modules.get(str(getattr(value, "dtype", "")).partition(".")[0])
    if dtype.isbuiltin == 1 or library is None or value.dtype is not getattr(library, dtype.name, None):
        return None
    return np.from_dlpack(value.view(getattr(library, f"int{8 * dtype.itemsize}"))).view(dtype)


def _from_buffer(value: Any) -> np.ndarray:
    return np.asarray(memoryview(value))
