"""A module's text, line by line, with the op that starts each line."""

from __future__ import annotations

import re
from typing import Any

from comp.ir import DenseAttr, Location, Op
from comp.text import Printer

Line = tuple[Op | None, str]

_LARGE_CONSTANT = 1024  # bytes
_MARK = re.compile("\0([0-9]+)\0")  # The printer escapes this character wherever a program has it.


class _MarkingPrinter(Printer):
    def __init__(self) -> None:
        super().__init__()
        self.ops: list[Op] = []

    def op(self, op: Op) -> str:
        mark = f"\0{len(self.ops)}\0"
        self.ops.append(op)
        if op.regions or not any(map(_is_large, op.attrs.values())):
            return mark + super().op(op)
        results = f"{self.values(op.results)} = " if op.results else ""
        return f"{mark}{results}{op.op_name}({self.values(op.operands)}) <large data left out> : {self.signature(op)}"


def _is_large(attribute: Any) -> bool:
    if isinstance(attribute, (tuple, dict)):
        return any(map(_is_large, attribute.values() if isinstance(attribute, dict) else attribute))
    data = attribute.data if isinstance(attribute, DenseAttr) else attribute
    return (len(data) if isinstance(data, bytes) else getattr(data, "nbytes", 0)) > _LARGE_CONSTANT


def listing(module: Op) -> list[Line]:
    printer = _MarkingPrinter()
    lines: list[Line] = []
    for line in printer.op(module).split("\n"):
        parts = _MARK.split(line)
        lines.append((printer.ops[int(parts[1])] if len(parts) > 1 else None, "".join(parts[::2])))
    return lines


def source_lines(loc: Location) -> tuple[int, ...]:
    return tuple(sorted({part.line for part in loc.parts})) if loc.parts else (loc.line,)
