"""Dialect conversion: patterns that run until the IR is legal, while types change underneath them.

Patterns are those of `comp.rewrite`, and nothing is rolled back. An op keeps its original operands and types until
its own turn, so a pattern reads the old types from the op and gets the new values from its builder:

    @patterns.pattern
    def lower_negate(op: Negate, b: ConversionBuilder) -> Value:
        return b.emit(BufferNegate, b.converted(op.operand), size=op.operand.type.size, type=BUFFER)

Where the two type systems meet, the driver puts a cast, and at the end it removes those that cancel.
Ops that only pass values along (functions, calls, returns, branches, loops) take the pattern `retype`:

    patterns.on(Func, Call, Return)(retype)
    target = ConversionTarget("the VMLA dialect", illegal=["stablehlo"], legal_if={"func": types.is_legal_op})
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from comp.errors import Error
from comp.ir import Block, Builder, FunctionType, Op, Type, UnrealizedCast, Value
from comp.rewrite import Pattern, PatternSet, Rewriter

OpKind = str | type[Op]
"""A dialect's name, an op's full name, or a class of ops."""

_LISTED_OPS = 50


class ConversionTarget:
    """What may be left after a conversion. The most specific entry for an op decides.

    Legal ops are never rewritten. Ops that no entry names are rewritten where a pattern applies, and may stay
    unless the conversion is `full`. `name` completes the message "conversion to ... failed".
    """

    def __init__(
        self,
        name: str,
        *,
        legal: Iterable[OpKind] = (),
        illegal: Iterable[OpKind] = (),
        legal_if: Mapping[Any, Callable[[Any], bool]] | None = None,
        full: bool = False,
    ) -> None:
        self.name = name
        self.full = full
        self._rules: dict[Any, Any] = dict.fromkeys(legal, True) | dict.fromkeys(illegal, False) | dict(legal_if or {})
        self._by_class: dict[type[Op], Any] = {UnrealizedCast: True}

    def rule(self, cls: type[Op]) -> bool | Callable[[Any], bool] | None:
        if cls not in self._by_class:
            keys = (cls.op_name, *cls.__mro__, cls.dialect.name)
            self._by_class[cls] = next((self._rules[key] for key in keys if key in self._rules), None)
        return self._by_class[cls]

    def may_stay(self, op: Op) -> bool:
        rule = self.rule(type(op))
        if rule is None:
            return not self.full
        return rule if isinstance(rule, bool) else rule(op)


class TypeConverter:
    """Maps each type to one other. The first rule that returns a type decides; with none, a type stays."""

    def __init__(self, *rules: Callable[[Any], Type | None]) -> None:
        self._rules = rules
        self._converted: dict[Type, Type] = {}

    def convert(self, type: Type) -> Type:
        found = self._converted.get(type)
        if found is None:
            if isinstance(type, FunctionType):
                found = FunctionType(map(self.convert, type.inputs), map(self.convert, type.results))
            else:
                found = next((new for rule in self._rules if (new := rule(type)) is not None), type)
            self._converted[type] = found
        return found

    def is_legal(self, type: Type) -> bool:
        return self.convert(type) is type

    def is_legal_op(self, op: Op) -> bool:
        """Whether `retype` has nothing to do for it."""
        values = (*op.operands, *op.results, *_block_arguments(op))
        signatures = [value for value in op.attrs.values() if isinstance(value, FunctionType)]
        return all(self.is_legal(value.type) for value in values) and all(map(self.is_legal, signatures))


class ConversionBuilder(Builder):
    """The builder that a conversion's patterns get."""

    __slots__ = ("types",)

    def __init__(self, types: TypeConverter) -> None:
        super().__init__(Block())
        self.types = types

    def converted(self, value: Value) -> Value:
        """What stands for `value` in the new type system."""
        wanted = self.types.convert(value.type)
        if wanted is value.type:
            return value
        owner = value.owner
        if type(owner) is UnrealizedCast and len(owner.operands) == 1 and owner.operands[0].type is wanted:
            return owner.operands[0]
        return self.create(UnrealizedCast, [value], types=[wanted]).results[0]

    def all_converted(self, values: Iterable[Value]) -> list[Value]:
        return [self.converted(value) for value in values]


def retype(op: Op, b: ConversionBuilder) -> bool | None:
    """The pattern that converts, in place, an op's operands, results, block arguments and function types."""
    if b.types.is_legal_op(op):
        return None
    op.set_operands(b.all_converted(op.operands))
    for key, attribute in op.attrs.items():
        if isinstance(attribute, FunctionType):
            op.attrs[key] = b.types.convert(attribute)
    for value in (*op.results, *_block_arguments(op)):
        old, value.type = value.type, b.types.convert(value.type)
        if old is not value.type and value.uses:
            users = list(value.uses)
            place = b.at(value.block, value.block.first if isinstance(value.owner, Block) else op.next)
            value.replace_uses(place.create(UnrealizedCast, [value], types=[old]).results[0], users)
    return True


def _block_arguments(op: Op) -> list[Value]:
    return [argument for region in op.regions for block in region.blocks for argument in block.args]


class _Converter(Rewriter):
    def __init__(self, target: ConversionTarget, patterns: PatternSet, types: TypeConverter, fold: bool) -> None:
        super().__init__(patterns, ConversionBuilder(types), fold)
        self.target = target

    def patterns_for(self, cls: type[Op]) -> tuple[Pattern, ...]:
        rule = self.target.rule(cls)
        patterns = () if rule is True else super().patterns_for(cls)
        return tuple(_unless(rule, pattern) for pattern in patterns) if callable(rule) else patterns

    def replace(self, result: Value, value: Value) -> None:
        if value.type is not result.type and result.uses:
            assert isinstance(result.owner, Op)
            b = self.builder.at(result.owner.block, result.owner)
            value = b.create(UnrealizedCast, [value], types=[result.type]).results[0]
        result.replace_uses(value)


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


def refusal(message: str, ops: Sequence[Op], hint: str | None = None) -> Error:
    """One error for many ops that should be gone, each with its source line."""
    names = ", ".join(dict.fromkeys(op.op_name for op in ops))
    notes: list[Any] = [(op.loc, f"{op.op_name} is left") for op in ops[:_LISTED_OPS]]
    if len(ops) > _LISTED_OPS:
        notes.append((None, f"and {len(ops) - _LISTED_OPS} more"))
    return Error(f"{message}: {names}", ops[0].loc, notes=notes, hint=hint)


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
