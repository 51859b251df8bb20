"""The instruction set. Code is 32-bit words: an opcode, then its operands.

Each operand has a letter:

    d  a register that is written       s  a register that is read
    D  a count, then as many d          S  a count, then as many s
    t  a position in the same routine   b  a width of 1 to 64 bits      w  a width of 8, 16, 32 or 64 bits
    f  a routine      i  an import      g  a global      m  a message

Integer constants take no instruction: they are registers that a new frame already holds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from comp.errors import Error
from comp_vm._interpreter import Opcode

_BINARY = "add sub mul div.s div.u rem.s rem.u and or xor shl shr.s shr.u min.s min.u max.s max.u"
_COMPARISONS = "eq ne lt.s lt.u lte.s lte.u"

OPERANDS = {
    "move": "ds",
    "release": "D",
    "select": "dsss",
    "jump": "t",
    "jump_unless": "st",  # forwards only, so that every loop passes a jump, which polls for cancellation
    "call": "fSD",
    "return": "S",
    "invoke": "iSD",
    "assert": "smS",
    **dict.fromkeys(f"{_BINARY} {_COMPARISONS}".split(), "dssb"),
    "ext.s": "dsb",
    "ext.u": "dsb",
    "checked_add": "dss",
    "checked_mul": "dss",
    "alloc": "ds",
    "offset": "dss",
    "unique": "ds",  # in place
    "copy": "sss",
    "load": "dssw",
    "store": "sssw",
    "global.load": "dg",
    "global.store": "gs",
}
OPCODES = {name: int(Opcode[name.upper().replace(".", "_")]) for name in OPERANDS}
_NAMES = {opcode: name for name, opcode in OPCODES.items()}


def decode(code: Sequence[int], pc: int, end: int) -> Iterator[tuple[int, str, list[Any]]]:
    """The position, name and operands of each instruction from `pc` to `end`. A D or S operand is a list."""
    while pc < end:
        start, name = pc, _NAMES.get(code[pc])
        if name is None:
            raise Error(f"{code[pc]} at {pc} is not an opcode")
        pc += 1
        operands: list[Any] = []
        for letter in OPERANDS[name]:
            is_list = letter in "DS"
            if pc >= end or (is_list and not 0 <= code[pc] < end - pc):
                raise Error(f"the {name} at {start} runs past the end of its routine")
            operands.append(list(code[pc + 1 : pc + 1 + code[pc]]) if is_list else code[pc])
            pc += 1 + code[pc] if is_list else 1
        yield start, name, operands
