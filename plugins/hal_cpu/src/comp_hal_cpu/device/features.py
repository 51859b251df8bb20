"""Refuses code for a CPU other than the one that we run on, without asking LLVM."""

from __future__ import annotations

import platform
from collections.abc import Iterable

from comp.errors import Error

from .system import has_feature

_EAX, _EBX, _ECX = 0, 1, 2
_SUBLEAF_1 = 1 << 8
_AT_HWCAP = 16
_YMM, _ZMM = 0x06, 0xE6  # the state that the operating system must save, by XCR0's bits

# LLVM's name: CPUID's leaf, register and bit, then the registers that it needs
X86_FEATURES = {
    "sse3": (1, _ECX, 0, 0),
    "ssse3": (1, _ECX, 9, 0),
    "fma": (1, _ECX, 12, _YMM),
    "sse4.1": (1, _ECX, 19, 0),
    "sse4.2": (1, _ECX, 20, 0),
    "movbe": (1, _ECX, 22, 0),
    "popcnt": (1, _ECX, 23, 0),
    "avx": (1, _ECX, 28, _YMM),
    "f16c": (1, _ECX, 29, _YMM),
    "bmi": (7, _EBX, 3, 0),
    "avx2": (7, _EBX, 5, _YMM),
    "bmi2": (7, _EBX, 8, 0),
    "avx512f": (7, _EBX, 16, _ZMM),
    "avx512dq": (7, _EBX, 17, _ZMM),
    "avx512cd": (7, _EBX, 28, _ZMM),
    "avx512bw": (7, _EBX, 30, _ZMM),
    "avx512vl": (7, _EBX, 31, _ZMM),
    "avx512vbmi": (7, _ECX, 1, _ZMM),
    "avx512vbmi2": (7, _ECX, 6, _ZMM),
    "avx512vnni": (7, _ECX, 11, _ZMM),
    "avx512vpopcntdq": (7, _ECX, 14, _ZMM),
    "avxvnni": (7 | _SUBLEAF_1, _EAX, 4, _YMM),
    "avx512bf16": (7 | _SUBLEAF_1, _EAX, 5, _ZMM),
    "lzcnt": (0x80000001, _ECX, 5, 0),
}
# The same, with an entry of the auxiliary vector for a leaf
ARM_FEATURES = {"neon": (_AT_HWCAP, 0, 1, 0), "dotprod": (_AT_HWCAP, 0, 20, 0)}


_OWN = X86_FEATURES if platform.machine() == "x86_64" else ARM_FEATURES
HOST_FEATURES = frozenset(name for name, place in _OWN.items() if has_feature(*place))


def require(architecture: str, features: Iterable[str]) -> None:
    hint = "compile it again on this machine, or with a --cpu that this one matches"
    if architecture != platform.machine():
        raise Error(f"the program is compiled for {architecture}, and this machine is {platform.machine()}", hint=hint)
    if missing := [feature for feature in features if feature not in HOST_FEATURES]:
        raise Error(f"the program needs CPU features that this machine lacks: {', '.join(missing)}", hint=hint)
