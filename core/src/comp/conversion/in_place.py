"""A conversion that rewrites ops where they stand. Each keeps its old operands and types until its own turn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from comp.conversion.casts import cancel_casts
from comp.conversion.target import ConversionTarget, refusal
from comp.conversion.types import TypeConverter
from comp.ir import Block, Builder, Op, UnrealizedCast, Value
from comp.rewrite import Pattern, PatternSet, Rewriter


class ConversionBuilder(Builder):
    """The builder that a conversion's patterns get."""

    __slots__ = ("types",)

    def __init__(self, types: TypeConverter, before: Op | None = None) -> None:
        super().__init__(*((before.block, before, before.loc) if before else (Block(),)))
        self.types = types

    def parts(self, value: Value) -> Sequence[Value]:
        """What stands for `value` in the new type system."""
        wanted = self.types.parts(value.type)
        return (value,) if wanted == (value.type,) else self.types.split(self, value, wanted)

    def converted(self, value: Value) -> Value:
        """The same, for a value of one part."""
        (part,) = self.parts(value)
        return part

    def all_converted(self, values: Iterable[Value]) -> list[Value]:
        return [part for value in values for part in self.parts(value)]


def retype(op: Op, b: ConversionBuilder) -> bool | None:
    """The pattern that converts, in place, an op's operands, results, block arguments and function types."""
    if b.types.is_legal_op(op):
        return None
    op.attrs = b.types.attributes(op)
    op.set_operands(b.all_converted(op.operands))
    if op.results:
        op.results = tuple(_redefined(op.results, b.types, b.at(op.block, op.next)))
    for block in (block for region in op.regions for block in region.blocks):
        block.args = _redefined(block.args, b.types, b.at(block, block.first))
    return True


def _redefined(values: Iterable[Value], types: TypeConverter, b: Builder) -> list[Value]:
    """The parts of results or arguments. Their users get the old values back, joined from those."""
    flat: list[Value] = []
    for value in values:
        if types.is_legal(value.type):
            flat.append(value)
            continue
        parts = [Value(type, value.owner, 0) for type in types.parts(value.type)]
        if parts:
            parts[0].name = value.name
        if value.uses:
            value.replace_uses(types.join(b, parts, value.type))
        flat += parts
    for position, value in enumerate(flat):
        value.index = position
    return flat


class _Converter(Rewriter):
    def __init__(self, target: ConversionTarget, patterns: PatternSet, types: TypeConverter, fold: bool) -> None:
        super().__init__(patterns, ConversionBuilder(types), fold)
        self.target, self.types = target, types

    def patterns_for(self, cls: type[Op]) -> tuple[Pattern, ...]:
        rule = self.target.rule(cls)
        patterns = () if rule is True else super().patterns_for(cls)
        return tuple(_unless(rule, pattern) for pattern in patterns) if callable(rule) else patterns

    def replacements(self, op: Op, values: Sequence[Value]) -> Sequence[Value]:
        groups: Sequence[Sequence[Value]] = [(value,) for value in values]
        if [value.type for value in values] == self.types.flat([result.type for result in op.results]):
            groups = self.types.grouped(op.results, values)
        return [self._joined(op, result, parts) for result, parts in zip(op.results, groups, strict=True)]

    def _joined(self, op: Op, result: Value, parts: Sequence[Value]) -> Value:
        if len(parts) == 1 and parts[0].type is result.type:
            return parts[0]
        return self.types.join(self.builder.at(op.block, op), parts, result.type) if result.uses else result


def _unless(is_legal: Callable[[Op], bool], pattern: Pattern) -> Pattern:
    return lambda op, b: None if is_legal(op) else pattern(op, b)


def convert(
    root: Op, target: ConversionTarget, patterns: PatternSet, types: TypeConverter | None = None, *, fold: bool = False
) -> None:
    """Rewrite the ops inside `root` until they are legal, or raise an error that names all that are not."""
    _Converter(target, patterns, types or TypeConverter(), fold).run(root, max_iterations=10)
    ops = root.walk()[1:]
    cancel_casts([op for op in ops if type(op) is UnrealizedCast])
    if left := [op for op in ops if op.block is not None and not target.may_stay(op)]:
        raise refusal(f"conversion to {target.name} failed", left)
