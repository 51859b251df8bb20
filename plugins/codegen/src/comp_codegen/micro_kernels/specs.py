"""The hook `comp_micro_kernels`, and the micro-kernels that come with the plugin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from comp.hooks import HookSpec, Ref


@dataclass(frozen=True)
class MicroKernelSpec:
    """One step of a contraction's register tile, for elements of the types that `totals` names.

    `step(f, total, row, column)` builds ops with `f.pure`, and returns the next total. Each of the three is one whole
    register of such elements; `row` has the same element in every lane. If `holds` names a narrow type for the rows and
    one for the columns, such as `("i8", "ui8")`, the bits of an element are neighbours along the sum, lowest first.
    A type such as `"i8<=64"` takes only numbers up to that magnitude, which constant weights may prove to be.
    It is offered where the CPU has all the `features`, by LLVM's names, and registers of `vector_bytes` if that is set.
    `cycles` is its time, where a fused multiply-add takes 1; of those that fit, the quickest is used.
    """

    name: str
    totals: tuple[str, ...]
    step: Ref
    holds: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    vector_bytes: int | None = None
    cycles: float = 1

    def takes(self, element: object, holds: tuple[str, ...]) -> bool:
        return str(element) in self.totals and tuple(self.holds) == holds


def read_held(name: str) -> tuple[str, float]:
    """The type that an item of `holds` names, and the largest magnitude that it takes."""
    type, _, largest = name.partition("<=")
    return type, float(largest or "inf")


MICRO_KERNELS = HookSpec("comp_micro_kernels", "The innermost step of matrix products.", MicroKernelSpec)

_STEPS = "comp_codegen.micro_kernels.steps"
_PAIRS = "i16", "i16"
_X86 = [
    ("pairs", "x86_pairs", _PAIRS, 1.5),
    ("small-bytes", "x86_small_bytes", ("ui8", "i8<=64"), 2.2),
    ("nibbles", "x86_nibbles", ("i8", "ui8<=15"), 1.6),
]
_VNNI = [
    ("pairs", "vnni_pairs", _PAIRS),
    ("bytes", "vnni_unsigned_columns", ("i8", "ui8")),
    ("unsigned-rows", "vnni_unsigned_rows", ("ui8", "i8")),
]

BUILT_IN = [
    MicroKernelSpec("fma", ("f32", "f64"), f"{_STEPS}:fma"),
    MicroKernelSpec("multiply-add", ("i8", "i16", "i32", "i64"), f"{_STEPS}:multiply_add", cycles=2),
    *(
        MicroKernelSpec(f"{prefix}-{name}", ("i32",), f"{_STEPS}:{step}", holds, (feature,), vector_bytes, cycles)
        for prefix, feature, vector_bytes in (("sse", "ssse3", 16), ("avx2", "avx2", 32), ("avx512", "avx512bw", 64))
        for name, step, holds, cycles in _X86
    ),
    *(
        MicroKernelSpec(f"{prefix}-{name}", ("i32",), f"{_STEPS}:{step}", holds, (feature,), vector_bytes)
        for prefix, feature, vector_bytes in (("vnni", "avx512vnni", 64), ("avx-vnni", "avxvnni", 32))
        for name, step, holds in _VNNI
    ),
    MicroKernelSpec("neon-bytes", ("i32",), f"{_STEPS}:neon_signed", ("i8", "i8"), ("dotprod",), 16),
    MicroKernelSpec("neon-unsigned", ("i32",), f"{_STEPS}:neon_unsigned", ("ui8", "ui8"), ("dotprod",), 16),
    MicroKernelSpec("avx512-bf16", ("f32",), f"{_STEPS}:x86_bf16", ("bf16", "bf16"), ("avx512bf16",), 64),
]


def available(registry: Any, machine: Any) -> dict[str, MicroKernelSpec]:
    """Those that a machine can run, by name. Other plugins' come first, and so win a tie."""
    features, own = set(machine.features), set(map(id, BUILT_IN))
    return {
        spec.name: spec
        for spec in sorted(registry.specs(MicroKernelSpec).values(), key=lambda spec: id(spec) in own)
        if features.issuperset(spec.features) and spec.vector_bytes in (None, machine.vector_bytes)
    }
