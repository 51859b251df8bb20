"""From linalg to tiled, vectorised kernels and their launches."""

from pathlib import Path

from comp.hooks import PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("linalg", "hal")


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "codegen-kernels",
            "Lower each dispatch to a tiled, vectorised kernel and its launch.",
            "comp_codegen.lower:run",
            after=("linalg-fuse",),
            removes=("linalg.dispatch",),
        ),
    ]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
