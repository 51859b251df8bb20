"""Function types of the IR as signatures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from comp.errors import Error
from comp.ir import DTYPES, DYNAMIC, FunctionType, MemRefType, Op, ShapedType, TupleType, Type
from comp_std.interface import Interface
from comp_vm.signature import Signature, Slot

MAX_RANK = 64  # NumPy's


def signature_of(type: FunctionType, interface: Interface, user: Op) -> Signature:
    inputs = list(_leaves(type.inputs))
    names, donated = interface.names, set(interface.donated)
    written = set(range(len(inputs)) if interface.written is None else interface.written)
    arguments = [
        _slot(leaf, user, names[i] if len(names) == len(inputs) else None, i in donated, i in written)
        for i, leaf in enumerate(inputs)
    ]
    results = [_slot(leaf, user) for leaf in _leaves(type.results)]
    if len(interface.result_names) == len(results):
        results = [replace(slot, name=name or None) for slot, name in zip(results, interface.result_names)]
    updated = interface.updated
    if list(updated) != sorted(set(updated) & set(range(len(inputs)))) or len(updated) > len(results):
        raise Error("the updated arguments must be in ascending order, with a result for each", user.loc)
    for position, result in zip(updated, results[len(results) - len(updated) :], strict=True):
        if arguments[position].kind != "tensor" or (arguments[position].dtype, len(arguments[position].shape)) != (
            result.dtype,
            len(result.shape),
        ):
            raise Error(f"argument {position} is {arguments[position]}, and cannot be updated with {result}", user.loc)
        arguments[position] = replace(arguments[position], donated=True, written=True)
    return Signature(tuple(arguments), tuple(results))


def _leaves(types: Iterable[Type]) -> Iterator[Type]:
    for type in types:
        if isinstance(type, TupleType):
            yield from _leaves(type.elements)
        else:
            yield type


def _slot(type: Type, user: Op, name: str | None = None, donated: bool = False, written: bool = False) -> Slot:
    if not isinstance(type, ShapedType) and str(type).endswith(".token"):
        return Slot((0,), np.dtype(np.bool_), name or None)
    element = type.element if isinstance(type, ShapedType) else type
    dtype = DTYPES.get(getattr(element, "storage", element))  # a quantized tensor crosses as its stored integers
    if dtype is None or (isinstance(type, ShapedType) and type.rank > MAX_RANK):
        raise Error(f"a value of type {type} cannot be passed to or from Python", user.loc)
    if not isinstance(type, ShapedType):
        return Slot((), dtype, name or None, kind="scalar" if dtype.kind in "biu" else "tensor")
    shape = _extents(type.shape) if DYNAMIC in type.shape else type.shape
    if isinstance(type, MemRefType):
        return Slot(shape, dtype, name or None, written, "memref")
    return Slot(shape, dtype, name or None, donated=donated, bounds=_extents(getattr(type.encoding, "bounds", ())))


def _extents(shape: Iterable[int]) -> tuple[int | None, ...]:
    return tuple([None if extent == DYNAMIC else extent for extent in shape])
