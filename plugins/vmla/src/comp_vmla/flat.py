"""The VM's form of tensors at a call boundary: each is a reference, then an index for each dynamic extent."""

from collections.abc import Iterable, Sequence

from comp.ir import DYNAMIC, Builder, FunctionType, TensorType, Type, UnrealizedCast, Value, index
from comp_std import arith
from comp_vmla.ops import BUFFER, emit


def _dynamic_dims(type: Type) -> list[int]:
    return [d for d, extent in enumerate(type.shape) if extent == DYNAMIC] if isinstance(type, TensorType) else []


def held_as(type: Type) -> Type:
    return BUFFER if isinstance(type, TensorType) else type


def seen_as(b: Builder, value: Value, type: Type) -> Value:
    """A tensor as a buffer, or the reverse, through a cast that the conversion will cancel."""
    return value if value.type is type else b.emit(UnrealizedCast, [value], type=type)


def flat_types(types: Iterable[Type]) -> list[Type]:
    return [part for type in types for part in (held_as(type), *[index] * len(_dynamic_dims(type)))]


def flat_signature(signature: FunctionType) -> FunctionType:
    return FunctionType(flat_types(signature.inputs), flat_types(signature.results))


def with_extents(b: Builder, values: Sequence[Value], types: Iterable[Type]) -> list[Value]:
    """The flat form of buffers that hold tensors of these types."""
    flat = []
    for value, type in zip(values, types, strict=True):
        flat += [value, *(emit(b, "dim", value, arith.constant(b, d), type=index) for d in _dynamic_dims(type))]
    return flat


def without_extents(flat: Sequence[Value], types: Iterable[Type]) -> list[Value]:
    """The buffers alone: they know their own shapes."""
    values, position = [], 0
    for type in types:
        values.append(flat[position])
        position += 1 + len(_dynamic_dims(type))
    return values
