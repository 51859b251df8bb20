from pathlib import Path

from comp.hooks import CompileOptionSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo",)


@hookimpl
def comp_compile_options() -> list[CompileOptionSpec]:
    summary = "Whether dividing by a constant must round as a division does."
    return [CompileOptionSpec("division", str, "exact", summary, choices=("exact", "fast"))]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [PassSpec("shortcuts-divide", "Multiply by the reciprocal of a constant.", "comp_shortcuts.divide:run")]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
