"""How a conversion changes types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from comp.conversion.casts import cast_from_parts, cast_to_parts
from comp.ir import Builder, DictAttr, FunctionType, Op, Type, Value
from comp.ir.fields import SEGMENTS


class TypeConverter:
    """Maps each type to its parts. The first rule that returns one type or several decides; with none, a type stays.

    `split(b, value, types)` emits the parts of an old value, and `join(b, parts, type)` an old value from its parts.
    By default both are casts.
    """

    def __init__(
        self,
        *rules: Callable[[Any], Type | Sequence[Type] | None],
        split: Callable[[Builder, Value, Any], Sequence[Value]] = cast_to_parts,
        join: Callable[[Builder, Sequence[Value], Any], Value] = cast_from_parts,
    ) -> None:
        self.split, self.join = split, join
        self._rules = rules
        self._parts: dict[Type, tuple[Any, ...]] = {}

    def parts(self, type: Type) -> tuple[Any, ...]:
        if (parts := self._parts.get(type)) is None:
            found: Type | Sequence[Type]
            if isinstance(type, FunctionType):
                found = FunctionType(self.flat(type.inputs), self.flat(type.results))
            else:
                found = next((new for rule in self._rules if (new := rule(type)) is not None), type)
            parts = self._parts[type] = (found,) if isinstance(found, Type) else tuple(found)
        return parts

    def flat(self, types: Iterable[Type]) -> list[Any]:
        return [part for type in types for part in self.parts(type)]

    def convert(self, type: Type) -> Type:
        """The new type, where there is just one."""
        (part,) = self.parts(type)
        return part  # type: ignore[no-any-return]

    def grouped(self, values: Iterable[Value], parts: Sequence[Value]) -> list[Sequence[Value]]:
        """For each of the old values, its share of the parts."""
        groups, end = [], 0
        for value in values:
            start, end = end, end + len(self.parts(value.type))
            groups.append(parts[start:end])
        return groups

    def attributes(self, op: Op) -> dict[str, Any]:
        """Those of an op whose operands and signature give way to their parts."""
        attrs: dict[str, Any] = {
            key: self.convert(x) if isinstance(x, FunctionType) else x for key, x in op.attrs.items()
        }
        if SEGMENTS in attrs:
            counts = iter([len(self.parts(operand.type)) for operand in op.operands])
            attrs[SEGMENTS] = tuple([sum([next(counts) for _ in range(size)]) for size in attrs[SEGMENTS]])
        if isinstance(signature := op.attrs.get("function_type"), FunctionType):
            for key, types in (("arg_attrs", signature.inputs), ("res_attrs", signature.results)):
                if attrs.get(key):  # What describes a whole value may not hold for its parts.
                    pairs = zip(attrs[key], map(len, map(self.parts, types)), strict=True)
                    attrs[key] = tuple(
                        [own if count == 1 else DictAttr() for own, count in pairs for _ in range(count)]
                    )
        return attrs

    def is_legal(self, type: Type) -> bool:
        return self.parts(type) == (type,)

    def is_legal_op(self, op: Op) -> bool:
        """Whether `retype` has nothing to do for it."""
        arguments = [argument for region in op.regions for block in region.blocks for argument in block.args]
        types = [value.type for value in (*op.operands, *op.results, *arguments)]
        return all(map(self.is_legal, types + [x for x in op.attrs.values() if isinstance(x, FunctionType)]))
