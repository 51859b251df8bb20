from pathlib import Path

from comp.hooks import DialectSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo", "linalg")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("grid", "comp_grid.ops:grid")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [PassSpec("grid-to-linalg", "Lower grid ops to linalg.", "comp_grid.lower:run", removes=("grid",))]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
