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
        return self._create(cls, operands, types, attrs, regions, successors)  # type: ignore[no-any-return]

    def emit(
        self,
        cls: Any,
        /,
        *operands: Any,
        type: Type | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        **attrs: Any,
    ) -> Value:
        """Like `create`, for an op with one result, which it returns."""
        op: Op = self._create(cls, operands, None if type is None else (type,), attrs, regions, successors)
        return op.results[0]

    def _create(self, cls: Any, operands: Any, types: Any, fields: Any, regions: Any, successors: Any) -> Any:
        schema, attrs = cls.schema, {}
        for name, value in fields.items():
            if value is not None:
                attrs[schema.renamed.get(name, name)] = value
        if schema.variadic:
            groups, operands, sizes = operands, [], [0] * len(schema.operands)
            for position, given in enumerate(groups):
                if given is not None:
                    group = (given,) if type(given) is Value else tuple(given)
                    operands += group
                    sizes[position : position + 1] = (len(group),)
            if schema.segmented:
                attrs[SEGMENTS] = tuple(sizes)
        if types is None:
            types = cls.result_types(operands, attrs)
        return self.insert(cls(operands, types, attrs, regions, successors, self.loc))

    def inline(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Copy a block's ops here, and return what its terminator would have passed on."""
        mapping: dict[Any, Any] = dict(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            self.insert(op.clone(mapping))
        return [mapping.get(value, value) for value in block.terminator.operands]
