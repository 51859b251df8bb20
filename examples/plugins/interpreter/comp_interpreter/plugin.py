from pathlib import Path

from comp.hooks import TargetSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo",)


@hookimpl
def comp_targets() -> list[TargetSpec]:
    summary = "Walks the IR of static float programs with NumPy."
    return [TargetSpec("interpreter", summary, pipeline="interpreter", build="comp_interpreter.program:Program")]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
