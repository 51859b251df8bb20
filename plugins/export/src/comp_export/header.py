"""A library's header, and the functions that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from string import Template

from comp_export.c_text import comment
from comp_export.names import Names
from comp_vm.bytecode.image import Export
from comp_vm.signature import Slot

_TEMPLATE = Path(__file__).with_name("header.h.template")
_C_TYPES = {
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bool": "uint8_t, 0 or 1",
    "float32": "float",
    "float64": "double",
    "complex64": "pairs of float",
    "complex128": "pairs of double",
}


def header_text(names: Names, exports: Sequence[Export], notes: Sequence[str]) -> str:
    symbols = names.symbols(export.name for export in exports)
    return Template(_TEMPLATE.read_text()).substitute(
        prefix=names.prefix,
        guard=f"COMP_{names.prefix.upper()}_H",
        library=comment(names.library.name),
        notes="".join(f"\n * {comment(note)}" for note in notes),
        functions="\n".join(_declaration(names.prefix, symbols[export.name], export) for export in exports),
    )


def _declaration(prefix: str, symbol: str, export: Export) -> str:
    lists = {"arguments": export.signature.arguments, "results": export.signature.returned}
    rows = [(f"{name}[{i}]", *_described(slot)) for name, slots in lists.items() for i, slot in enumerate(slots)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [f"/* @{comment(export.name)}"]
    lines += [f" *   {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]
    lines += [" */", f"int {symbol}(const {prefix}_tensor *arguments, {prefix}_tensor *results);"]
    counts = ", ".join(f"{symbol.upper()}_{name.upper()} = {len(slots)}" for name, slots in lists.items())
    return "\n".join([*lines, f"enum {{ {counts} }};\n"])


def _described(slot: Slot) -> tuple[str, str, str]:
    remarks = [comment(slot.name)] if slot.name else []
    remarks += ["written in place"] if slot.written else ["donated"] * slot.donated
    remarks += [f"dimension {axis} is at most {bound}" for axis, bound in enumerate(slot.bounds) if bound is not None]
    return str(slot), _C_TYPES.get(slot.dtype.name, f"bits in uint{8 * slot.dtype.itemsize}_t"), "; ".join(remarks)


def entry_points(names: Names, exports: Sequence[Export], programs: Sequence[str]) -> tuple[str, list[str]]:
    """The C that defines the header's functions over the runtime's, and their symbols."""
    symbols = names.symbols(export.name for export in exports).values()
    functions = {
        **{s: f"int {s}(const Tensor *a, Tensor *r) {{ return comp_call({i}, a, r); }}" for i, s in enumerate(symbols)},
        f"{names.prefix}_free": f"void {names.prefix}_free(Tensor *result) {{ comp_free(result); }}",
        f"{names.prefix}_error": f"const char *{names.prefix}_error(void) {{ return comp_error(); }}",
    }
    lines = [
        '#include "entries.h"',
        *[f"extern const Program {program};" for program in programs],
        f"const Program *const comp_programs[] = {{{''.join(f'&{program}, ' for program in programs)}0}};",
        *[f'__attribute__((visibility("default"))) {definition}' for definition in functions.values()],
    ]
    return "\n".join(lines), list(functions)
