"""Creates ops at an insertion point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from comp.ir.core import Block, Op, Region, Value
from comp.ir.fields import SEGMENTS
from comp.ir.location import UNKNOWN, Location
from comp.ir.types import Type

AnyOp = TypeVar("AnyOp", bound=Op)


class Builder:
    """New ops go into `block`, before `anchor` or at the end, and get the location `loc`.

    If `created` is a list, it learns each of them.
    """

    __slots__ = ("anchor", "block", "created", "loc")

    def __init__(self, block: Block, anchor: Op | None = None, loc: Location = UNKNOWN) -> None:
        self.block = block
        self.anchor = anchor
        self.loc = loc
        self.created: list[Op] | None = None

    @staticmethod
    def before(op: Op) -> Builder:
        return Builder(op.block, op, op.loc)

    @staticmethod
    def after(op: Op) -> Builder:
        return Builder(op.block, op.next, op.loc)

    def at(self, block: Block, anchor: Op | None = None) -> Builder:
        """A builder for another place, with this one's location and `created` list."""
        other = Builder(block, anchor, self.loc)
        other.created = self.created
        return other

    def insert(self, op: AnyOp) -> AnyOp:
        self.block.insert(op, self.anchor)
        if self.created is not None:
            self.created.append(op)
        return op

    def create(
        self,
        cls: type[AnyOp],
        /,
        *operands: Any,
        types: Sequence[Type] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        **attrs: Any,
    ) -> AnyOp:
        """Give a value for each operand field (a sequence for `Operands`), and attributes by their fields' names."""
        schema = cls.schema
        if attrs:
            renamed = schema.renamed
            attrs = {renamed.get(name, name): value for name, value in attrs.items() if value is not None}
        if schema.variadic:
            groups = [() if given is None else (given,) if type(given) is Value else tuple(given) for given in operands]
            operands = tuple([value for group in groups for value in group])
            if schema.segmented:
                attrs[SEGMENTS] = tuple(map(len, groups)) + (0,) * (len(schema.operands) - len(groups))
        if types is None:
            types = cls.result_types(operands, attrs)
        return self.insert(cls(operands, types, attrs, regions, successors, self.loc))

    def emit(self, cls: Any, /, *operands: Any, type: Type | None = None, **attrs: Any) -> Value:
        """Like `create`, for an op with one result, which it returns."""
        types = None if type is None else (type,)
        if attrs or cls.schema.variadic:
            return self.create(cls, *operands, types=types, **attrs).results[0]  # type: ignore[no-any-return]
        op = cls(operands, types or cls.result_types(operands, attrs), attrs, (), (), self.loc)
        return self.insert(op).results[0]  # type: ignore[no-any-return]

    def inline(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Copy a block's ops here, and return what its terminator would have passed on."""
        mapping: dict[Any, Any] = dict(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            self.insert(op.clone(mapping))
        return [mapping.get(value, value) for value in block.terminator.operands]
