"""The CPUs that code can be compiled for: the host, and those that `--cpu` names."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from comp.errors import Error
from comp_affine.machine import Machine

X86 = "x86_64-unknown-linux-gnu"
ARM = "aarch64-unknown-linux-gnu"

# Only features that kernels gain from are listed, since a saved program demands all that it was allowed.
V2 = ("popcnt", "sse3", "sse4.1", "sse4.2", "ssse3")
V3 = (*V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")
V4 = (*V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
ICE_LAKE = (*V4, "avx512vbmi", "avx512vbmi2", "avx512vnni", "avx512vpopcntdq")
ZEN_4 = (*ICE_LAKE, "avx512bf16")
ALDER_LAKE = (*V3, "avxvnni")
NEON = ("neon",)
DOT_PRODUCTS = (*NEON, "dotprod")

# name: triple, features, then KiB of level 1 and level 2 data cache per core
NAMED = {
    "x86-64-v2": (X86, V2, 32, 256),
    "x86-64-v3": (X86, V3, 32, 256),
    "x86-64-v4": (X86, V4, 32, 1024),
    "haswell": (X86, V3, 32, 256),
    "skylake": (X86, V3, 32, 256),
    "alderlake": (X86, ALDER_LAKE, 48, 1280),
    "skylake-avx512": (X86, V4, 32, 1024),
    "icelake-server": (X86, ICE_LAKE, 48, 1280),
    "sapphirerapids": (X86, ZEN_4, 48, 2048),
    "znver2": (X86, V3, 32, 512),
    "znver3": (X86, V3, 32, 512),
    "znver4": (X86, ZEN_4, 32, 1024),
    "znver5": (X86, ZEN_4, 48, 1024),
    "aarch64": (ARM, NEON, 32, 512),
    "neoverse-n1": (ARM, DOT_PRODUCTS, 64, 1024),
    "neoverse-v1": (ARM, DOT_PRODUCTS, 64, 1024),
    "neoverse-v2": (ARM, DOT_PRODUCTS, 64, 1024),
}


@cache
def describe(cpu: str | None = None) -> Machine:
    """The CPU of this name; None or `host` for the one that we run on."""
    if cpu is None or cpu == "host":
        return _host()
    if cpu not in NAMED:
        raise Error(f"unknown CPU {cpu!r}", hint=f"choose from host, {', '.join(NAMED)}")
    return _machine("generic" if cpu == "aarch64" else cpu, *NAMED[cpu])


def _machine(cpu: str, triple: str, features: tuple[str, ...], l1_kib: int, l2_kib: int) -> Machine:
    has_masks = "avx512f" in features
    vector_bytes = 64 if has_masks else 32 if "avx2" in features else 16
    registers = 32 if has_masks or triple == ARM else 16
    return Machine(triple, cpu, features, vector_bytes, registers, has_masks, l1_kib << 10, l2_kib << 10)


def _host() -> Machine:
    from llvmlite import binding

    process, cpu = binding.get_process_triple(), binding.get_host_cpu_name()
    present = binding.get_host_cpu_features()
    features: tuple[str, ...]
    if process.startswith("x86_64"):
        levels = [level for level in (ZEN_4, ICE_LAKE, V4, ALDER_LAKE, V3, V2) if all(map(present.get, level))]
        triple, features = X86, levels[0] if levels else ()
    elif process.startswith(("aarch64", "arm64")):
        triple, features = ARM, DOT_PRODUCTS if present.get("dotprod") else NEON
    else:
        raise Error(f"cannot generate code for {process}", hint="use --target vmla, which runs anywhere")
    caches = cache_sizes()
    return _machine(cpu, triple, features, caches.get(1, 32), caches.get(2, 512))


def cache_sizes() -> dict[int, int]:
    """KiB of data cache by level, as far as Linux tells."""
    try:
        return {
            int((folder / "level").read_text()): int((folder / "size").read_text().rstrip("K\n"))
            for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
            if (folder / "type").read_text().strip() != "Instruction"
        }
    except (OSError, ValueError):
        return {}
