"""A dialect: a named collection of ops, types and attributes."""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from comp.ir.core import Op, Value
from comp.ir.fields import Schema
from comp.ir.types import Type

if TYPE_CHECKING:
    from comp.ir.builder import Builder

OpClass = TypeVar("OpClass", bound=type[Op])
AnyClass = TypeVar("AnyClass", bound=type)


class Dialect:
    """`ops`, `types` and `attributes` go by their names without the dialect's prefix.

    `make_constant(builder, constant, type)` builds the op for a constant that one of its ops folded to.
    """

    def __init__(self, name: str, summary: str = "") -> None:
        self.name = name
        self.summary = summary
        self.ops: dict[str, builtins.type[Op]] = {}
        self.types: dict[str, Any] = {}
        self.attributes: dict[str, Any] = {}
        self.make_constant: Callable[[Builder, Any, Type], Value] | None = None

    def op(self, name: str, **traits: bool) -> Callable[[OpClass], OpClass]:
        """Declare an op. Traits are inherited, and any name may be one."""

        def declare(declared: OpClass) -> OpClass:
            held = frozenset(trait for trait in (*declared.traits, *traits) if traits.get(trait, True))
            schema, accessors = _schema_of(declared, "same_sizes" in held)
            members: dict[str, Any] = {
                **{key: value for key, value in vars(declared).items() if key not in ("__dict__", "__weakref__")},
                **accessors,
                **{trait: trait in held for trait in (*held, *traits) if hasattr(Op, trait)},
                "__slots__": (),
                "__qualname__": declared.__qualname__,
                "op_name": f"{self.name}.{name}",
                "dialect": self,
                "schema": schema,
                "traits": held,
            }
            # Slots can only be given to a new class.
            slotted: Any = type(declared.__name__, declared.__bases__, members)
            _rebind_super(members, declared, slotted)
            self.ops[name] = slotted
            return slotted  # type: ignore[no-any-return]

        return declare

    def derive(
        self, base: OpClass, name: str, doc: str, members: dict[str, Any] | None = None, **traits: bool
    ) -> OpClass:
        """Declare one op of a family: a subclass of `base` with the class attributes `members`."""
        body = {"__doc__": doc, "__module__": base.__module__, **(members or {})}
        declared: Any = type(name.title().replace("_", "").replace(".", ""), (base,), body)
        return self.op(name, **traits)(declared)  # type: ignore[no-any-return]

    def attribute(self, name: str) -> Callable[[AnyClass], AnyClass]:
        """Declare the class of `#dialect.name<...>`; it has `parse` and `__str__`."""
        return lambda declared: self.attributes.setdefault(name, declared)

    def type(self, name: str) -> Callable[[AnyClass], AnyClass]:
        """Declare the class of `!dialect.name<...>`; it has `parse` and `__str__`."""
        return lambda declared: self.types.setdefault(name, declared)

    def __repr__(self) -> str:
        return f"<dialect {self.name}>"


_schemas: dict[Any, tuple[Schema, dict[str, property]]] = {}


def _schema_of(declared: Any, same_sizes: bool) -> tuple[Schema, dict[str, property]]:
    """The ops of a family declare no fields of their own, and share one schema. Most ops are such."""
    key = declared if inspect.get_annotations(declared) else declared.__bases__, same_sizes
    if key not in _schemas:
        schema = Schema.read(declared, same_sizes)
        _schemas[key] = schema, {name: schema.accessor(field) for name, field in schema.fields.items()}
    return _schemas[key]


def _rebind_super(members: dict[str, Any], old: Any, new: Any) -> None:
    for member in members.values():
        function = getattr(member, "__func__", None) or getattr(member, "fget", member)
        code = getattr(function, "__code__", None)
        if code and "__class__" in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index("__class__")]
            if cell.cell_contents is old:
                cell.cell_contents = new
