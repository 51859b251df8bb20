"""The SSA graph: values, ops, blocks and regions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from comp.errors import Error
from comp.ir.collector import erased_ops
from comp.ir.location import UNKNOWN, Location
from comp.ir.types import Type
from comp.ir.wide import WIDE, RenamedOperands

if TYPE_CHECKING:
    from comp.ir.declare import Dialect
    from comp.ir.fields import Schema

T = TypeVar("T")


class Value(Generic[T]):
    """An op's result or a block's argument. `uses` counts the operands of each user; `name` is a hint for printing."""

    __slots__ = ("index", "name", "owner", "type", "uses")

    def __init__(self, type: T, owner: Op | Block, index: int) -> None:
        self.type = type
        self.owner = owner
        self.index = index
        self.uses: dict[Op, int] = {}
        self.name: str | None = None

    @property
    def block(self) -> Block:
        owner = self.owner
        return owner if isinstance(owner, Block) else owner.block

    @property
    def loc(self) -> Location:
        owner = self.owner
        op = owner.parent_op if isinstance(owner, Block) else owner
        return op.loc if op else UNKNOWN

    def replace_uses(self, new: Value, users: Iterable[Op] | None = None) -> None:
        """Make every user, or only `users`, read `new` instead."""
        if new is self:
            return
        for user in list(self.uses if users is None else users):
            new.uses[user] = new.uses.get(user, 0) + self.uses.pop(user)
            if len(user.operands) > WIDE:
                user.operands = RenamedOperands(user, self, new)  # type: ignore[assignment]
            else:
                user.operands = tuple([new if operand is self else operand for operand in user.operands])

    def __repr__(self) -> str:
        return f"<%{self.name or self.index} : {self.type} of {self.owner!r}>"


def _values(types: Iterable[Type], owner: Op | Block) -> tuple[Value, ...]:
    return tuple([Value(type, owner, position) for position, type in enumerate(types)]) if types else ()


class Op:
    """The base of all ops; `Dialect.op` turns a subclass's annotations into its fields.

    `attrs` is keyed by MLIR's names. Change `operands` through `set_operands` only, which keeps the use lists.
    """

    __slots__ = ("attrs", "block", "loc", "next", "operands", "prev", "regions", "results", "successors")

    op_name: ClassVar[str]
    dialect: ClassVar[Dialect]
    schema: ClassVar[Schema]
    syntax: ClassVar[str | None] = None
    traits: ClassVar[frozenset[str]] = frozenset()
    # The traits that the kernel itself reads. Any other is a string in `traits`.
    pure: ClassVar[bool] = False  # no effect of its own; the ops in its regions may have some
    terminator: ClassVar[bool] = False
    isolated: ClassVar[bool] = False  # its regions see no value from outside
    commutes: ClassVar[bool] = False
    constant: ClassVar[bool] = False  # its field `value` is its result
    symbol_table: ClassVar[bool] = False

    def __init__(
        self,
        operands: Iterable[Value] = (),
        types: Sequence[Type] = (),
        attrs: dict[str, Any] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        loc: Location = UNKNOWN,
    ) -> None:
        self.operands: tuple[Value, ...] = tuple(operands)
        for operand in self.operands:
            uses = operand.uses
            uses[self] = uses[self] + 1 if self in uses else 1
        self.results: tuple[Value, ...] = (Value(types[0], self, 0),) if len(types) == 1 else _values(types, self)
        self.attrs: dict[str, Any] = {} if attrs is None else attrs
        self.regions: tuple[Region, ...] = ()
        if regions:
            self.regions = tuple(regions)
            for region in self.regions:
                region.op = self
        self.successors: tuple[Block, ...] = tuple(successors)
        self.loc = loc
        self.block: Block = None  # type: ignore[assignment]  # None only while detached
        self.prev: Op | None = None
        self.next: Op | None = None

    def verify(self) -> None:
        """Raise `self.error(...)` if a constraint is broken. Counts and field types are already checked."""

    def fold(self) -> Any:
        """Without changing the IR: a value or a constant that equals the result (a list for several), or None."""
        return None

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        """The types that a builder uses when given none: by default, that of the first operand."""
        return [operands[0].type] * len(cls.schema.results) if cls.schema.results else ()

    def error(self, message: str, *, note: tuple[Location, str] | None = None, hint: str | None = None) -> Error:
        return Error(f"{self.op_name} {message}", self.loc, notes=[note] if note else (), hint=hint)

    def expect_result(self, expected: Type, index: int = 0) -> None:
        if self.results[index].type is not expected:
            raise self.error(f"gives {expected}, but its result is declared as {self.results[index].type}")

    @property
    def parent_op(self) -> Op | None:
        return self.block.parent_op if self.block else None

    @property
    def is_effect_free(self) -> bool:
        """Whether it may be dropped, merged or moved."""
        if not self.regions:
            return self.pure
        return self.pure and all(op.pure or op.terminator for op in self.walk())

    def set_operands(self, operands: Iterable[Value]) -> None:
        fresh = tuple(operands)
        for operand in self.operands:
            operand.uses.pop(self, None)
        self.operands = fresh
        for operand in fresh:
            operand.uses[self] = operand.uses.get(self, 0) + 1

    def set_operand(self, position: int, value: Value) -> None:
        operands = list(self.operands)
        operands[position] = value
        self.set_operands(operands)

    def detach(self) -> Self:
        """Take it out of its block, keeping its operands and uses."""
        block, before, after = self.block, self.prev, self.next
        if block is not None:
            if before is None:
                block.first = after
            else:
                before.next = after
            if after is None:
                block.last = before
            else:
                after.prev = before
            self.block = self.prev = self.next = None  # type: ignore[assignment]
        return self

    def erase(self) -> None:
        """Remove it for good. An erased op has no `block`, and neither have the ops inside it.

        Its results and regions last until the pass ends.
        """
        self.detach()
        ops = self.walk() if self.regions else (self,)
        if (erased := erased_ops.get()) is not None:
            erased += ops
        for op in ops:
            for operand in op.operands:
                operand.uses.pop(op, None)
            op.operands = ()
            op.block = None  # type: ignore[assignment]

    def replace_with(self, values: Sequence[Value]) -> None:
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses(value)
        self.erase()

    def move_before(self, anchor: Op) -> None:
        anchor.block.insert(self.detach(), anchor)

    def clone(self, mapping: dict[Any, Any]) -> Self:
        """A detached deep copy. `mapping` says which values and blocks to swap, and learns the new ones."""
        copy = type(self)(
            [mapping.get(operand, operand) for operand in self.operands],
            [result.type for result in self.results],
            self.attrs.copy(),
            [region.clone(mapping) for region in self.regions] if self.regions else (),
            [mapping.get(block, block) for block in self.successors] if self.successors else (),
            self.loc,
        )
        mapping.update(zip(self.results, copy.results, strict=True))
        return copy

    def walk(self) -> list[Op]:
        """It and every op inside it, parents first. The list is a snapshot: the IR may change meanwhile."""
        return self._gather([self]) if self.regions else [self]

    def _gather(self, found: list[Op]) -> list[Op]:
        for region in self.regions:
            for block in region.blocks:
                op = block.first
                while op is not None:
                    found.append(op)
                    if op.regions:
                        op._gather(found)
                    op = op.next
        return found

    def captures(self) -> list[Value]:
        """The values from outside that the ops in its regions read."""
        inside = self.walk()[1:]
        blocks = {block for op in (self, *inside) for region in op.regions for block in region.blocks}
        return list(dict.fromkeys(v for op in inside for v in op.operands if v.block not in blocks))

    def __str__(self) -> str:
        from comp.text import print_op

        return print_op(self)

    def __repr__(self) -> str:
        return f"<{self.op_name} at {self.loc}>"


class Block:
    """Arguments and a doubly linked list of ops."""

    __slots__ = ("args", "first", "last", "region")

    def __init__(self, types: Iterable[Type] = ()) -> None:
        self.args: list[Value] = list(_values(types, self))
        self.first: Op | None = None
        self.last: Op | None = None
        self.region: Region | None = None

    @property
    def parent_op(self) -> Op | None:
        return self.region.op if self.region else None

    @property
    def terminator(self) -> Op:
        assert self.last is not None
        return self.last

    @property
    def ops(self) -> list[Op]:
        """A snapshot of the ops, in order."""
        ops, op = [], self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    def __iter__(self) -> Iterator[Op]:
        return iter(self.ops)

    def insert(self, op: Op, before: Op | None = None) -> None:
        """Put a detached op before another, or at the end."""
        previous = self.last if before is None else before.prev
        op.block, op.prev, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.prev = op

    def add_argument(self, type: Type) -> Value:
        self.args.append(Value(type, self, len(self.args)))
        return self.args[-1]

    def erase_arguments(self, positions: Iterable[int]) -> None:
        dropped = set(positions)
        self.args = [arg for arg in self.args if arg.index not in dropped]
        for position, arg in enumerate(self.args):
            arg.index = position


class Region:
    """The blocks of an op; the first is the entry."""

    __slots__ = ("blocks", "op")

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.op: Op | None = None
        self.blocks: list[Block] = []
        for block in blocks:
            self.append(block)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def append(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block

    def take(self) -> Region:
        """A new region with these blocks, for another op; this one is left empty."""
        blocks, self.blocks = self.blocks, []
        return Region(blocks)

    def clone(self, mapping: dict[Any, Any]) -> Region:
        copy = Region(Block([arg.type for arg in block.args]) for block in self.blocks)
        for block, twin in zip(self.blocks, copy.blocks, strict=True):
            mapping[block] = twin
            mapping.update(zip(block.args, twin.args, strict=True))
        for block in self.blocks:
            for op in block.ops:
                mapping[block].insert(op.clone(mapping))
        if len(copy.blocks) > 1:  # A block may read a value of one that is listed after it.
            for op in (inner for block in copy.blocks for outer in block.ops for inner in outer.walk()):
                op.set_operands([mapping.get(operand, operand) for operand in op.operands])
        return copy
