"""LMHLO input, lowered straight to loop nests."""

from pathlib import Path

from comp.hooks import DialectSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "affine")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("lmhlo", load="comp_lmhlo.ops:lmhlo")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "lmhlo-legalize-to-affine",
            "Rewrite elementwise ops and matrix products on buffers as affine loop nests.",
            "comp_lmhlo.to_affine:run",
        ),
        PassSpec(
            "lmhlo-export-functions",
            "Export public functions, noting which buffers they write.",
            "comp_lmhlo.exports:run",
            after=("lmhlo-legalize-to-affine",),
        ),
        PassSpec(
            "lmhlo-verify-legalized",
            "Refuse each LMHLO op that is left, with the reason.",
            "comp_lmhlo.legality:run",
            removes=("lmhlo",),
        ),
    ]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
