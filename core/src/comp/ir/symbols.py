"""Ops with a `sym_name`, and the references to them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from comp.errors import Error
from comp.ir.attributes import DictAttr, SymbolRef
from comp.ir.core import Op


def symbols(table: Op) -> dict[str, Op]:
    """The named ops directly inside `table`. Keep the result: it takes a pass over them."""
    found: dict[str, Op] = {}
    for block in table.regions[0].blocks:
        for op in block.ops:
            name = op.attrs.get("sym_name")
            if name is not None and found.setdefault(name, op) is not op:
                raise Error(f"@{name} is defined twice", op.loc, notes=[(found[name].loc, "it is first defined here")])
    return found


def enclosing_table(op: Op) -> Op | None:
    parent = op.parent_op
    while parent is not None and not parent.symbol_table:
        parent = parent.parent_op
    return parent


def references(op: Op) -> Iterator[str]:
    """The names of the symbols that the op's own attributes refer to."""
    declared = op.schema.attrs
    for key, value in op.attrs.items():
        yield from _references_in(declared[key].codec.encode(value) if key in declared else value)


def _references_in(attribute: Any) -> Iterator[str]:
    if isinstance(attribute, SymbolRef):
        yield attribute.name
    elif isinstance(attribute, (tuple, DictAttr)):
        for item in attribute.values() if isinstance(attribute, DictAttr) else attribute:
            yield from _references_in(item)
