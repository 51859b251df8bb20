"""The relocations of position-independent, small-model code, from each architecture's ELF ABI."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple


class Rule(NamedTuple):
    """`encode(target, place)` gives the bits to merge into the `size` bytes at `place`.

    A C library may lie gigabytes away, so code reaches its symbols through a `stub` that jumps there
    or a `slot` that holds the address.
    """

    encode: Callable[[int, int], int]
    through: Literal["stub", "slot", None] = None
    size: int = 4


class Architecture(NamedTuple):
    stub: bytes  # eight bytes of code that jump to the address in the next eight
    rules: dict[int, Rule]


def _absolute(target: int, place: int) -> int:
    return target


def _relative(target: int, place: int) -> int:
    return (target - place) & 0xFFFFFFFF


def _branch(target: int, place: int) -> int:
    return (target - place) >> 2 & 0x3FFFFFF


def _page(target: int, place: int) -> int:
    pages = (target >> 12) - (place >> 12)
    return (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5


def _in_page(scale: int) -> Callable[[int, int], int]:
    return lambda target, place: (target & 0xFFF) >> scale << 10


X86_64 = Architecture(
    bytes.fromhex("ff2502000000cccc"),  # jmp *2(%rip)
    {
        1: Rule(_absolute, size=8),  # 64
        2: Rule(_relative),  # PC32
        4: Rule(_relative, "stub"),  # PLT32
        9: Rule(_relative, "slot"),  # GOTPCREL
        41: Rule(_relative, "slot"),  # GOTPCRELX
        42: Rule(_relative, "slot"),  # REX_GOTPCRELX
    },
)
AARCH64 = Architecture(
    bytes.fromhex("5000005800021fd6"),  # ldr x16, .+8; br x16
    {
        257: Rule(_absolute, size=8),  # ABS64
        261: Rule(_relative),  # PREL32
        275: Rule(_page),  # ADR_PREL_PG_HI21
        277: Rule(_in_page(0)),  # ADD_ABS_LO12_NC
        278: Rule(_in_page(0)),  # LDST8_ABS_LO12_NC
        282: Rule(_branch, "stub"),  # JUMP26
        283: Rule(_branch, "stub"),  # CALL26
        284: Rule(_in_page(1)),  # LDST16_ABS_LO12_NC
        285: Rule(_in_page(2)),  # LDST32_ABS_LO12_NC
        286: Rule(_in_page(3)),  # LDST64_ABS_LO12_NC
        299: Rule(_in_page(4)),  # LDST128_ABS_LO12_NC
        311: Rule(_page, "slot"),  # ADR_GOT_PAGE
        312: Rule(_in_page(3), "slot"),  # LD64_GOT_LO12_NC
    },
)
ARCHITECTURES = {62: X86_64, 183: AARCH64}  # by ELF's e_machine
