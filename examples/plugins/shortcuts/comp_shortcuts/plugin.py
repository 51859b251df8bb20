from pathlib import Path

from comp.hooks import CompileOptionSpec, PassSpec, hookimpl
from comp_codegen.micro_kernels.specs import MicroKernelSpec

HOOK_VERSION = 1
REQUIRES = ("stablehlo", "codegen")


@hookimpl
def comp_compile_options() -> list[CompileOptionSpec]:
    summary = "Whether dividing by a constant must round as a division does."
    return [CompileOptionSpec("division", str, "exact", summary, choices=("exact", "fast"))]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [PassSpec("shortcuts-divide", "Multiply by the reciprocal of a constant.", "comp_shortcuts.divide:run")]


@hookimpl
def comp_micro_kernels() -> list[MicroKernelSpec]:
    """Packed bf16 operands take half the cache that they would as f32. A step is two multiply-adds."""
    return [MicroKernelSpec("bf16-pairs", ("f32",), "comp_shortcuts.pairs:step", holds=("bf16", "bf16"), cycles=2)]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
