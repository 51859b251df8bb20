"""The VM's form of tensors at a call boundary: each is a reference, then an index for each dynamic extent."""

from collections.abc import Sequence
from typing import Any

from comp.conversion import TypeConverter
from comp.ir import DYNAMIC, Builder, TensorType, Type, UnrealizedCast, Value, index
from comp_std import arith
from comp_vmla.ops import BUFFER, emit


def with_extents(b: Builder, buffer: Value, type: Type) -> list[Value]:
    """The parts of a value of the old `type`, from what holds it."""
    dims = [d for d, extent in enumerate(type.shape) if extent == DYNAMIC] if isinstance(type, TensorType) else []
    return [buffer, *(emit(b, "dim", buffer, arith.constant(b, d), type=index) for d in dims)]


def _parts(type: Type) -> Sequence[Type] | None:
    return [BUFFER, *[index] * type.shape.count(DYNAMIC)] if isinstance(type, TensorType) else None


def _split(b: Builder, tensor: Value, types: Any) -> list[Value]:
    return with_extents(b, b.emit(UnrealizedCast, [tensor], type=BUFFER), tensor.type)


# A buffer knows its own shape, so it alone gives the tensor back.
FLAT = TypeConverter(_parts, split=_split, join=lambda b, parts, type: b.emit(UnrealizedCast, parts[:1], type=type))
