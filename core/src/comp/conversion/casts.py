"""The casts that stand between two type systems until both sides are converted."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Builder, Op, Type, UnrealizedCast, Value


def cast_to_parts(b: Builder, value: Value, types: Sequence[Type]) -> Sequence[Value]:
    owner = value.owner
    if type(owner) is UnrealizedCast and len(owner.results) == 1 and [x.type for x in owner.operands] == list(types):
        return owner.operands
    return b.create(UnrealizedCast, [value], types=types).results if types else ()


def cast_from_parts(b: Builder, parts: Sequence[Value], type: Type) -> Value:
    return b.emit(UnrealizedCast, parts, type=type)


def cancel_casts(casts: Sequence[Op]) -> None:
    """Bypass each chain of casts that ends in the types that it began with, and erase the casts left unused."""
    for cast in casts:
        wanted = [result.type for result in cast.results]
        link = cast
        while [operand.type for operand in link.operands] != wanted:
            earlier = link.operands[0].owner if link.operands else None
            if type(earlier) is not UnrealizedCast or earlier.results != link.operands:
                break
            link = earlier
        else:
            cast.replace_with(link.operands)
    for cast in reversed(casts):
        if cast.block is not None and not any(result.uses for result in cast.results):
            cast.erase()
