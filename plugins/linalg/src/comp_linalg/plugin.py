"""Tensor programs as index arithmetic, and their fusion into dispatches."""

from comp.hooks import DialectSpec, Option, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "affine")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [
        DialectSpec("linalg", "comp_linalg.ops:linalg"),
        DialectSpec("linalg_ext", "comp_linalg.ext:linalg_ext"),
        DialectSpec("matrix", "comp_linalg.matrices:matrix"),
    ]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "linalg-simplify",
            "Fold views of constants, empty work, and updates that cover most of their target.",
            "comp_linalg.simplify:run",
            per_function=True,
        ),
        PassSpec(
            "linalg-sink-views",
            "Repeat a view that stretches its source in each loop or branch that reads it, so that it is not stored.",
            "comp_linalg.sinking:run",
            per_function=True,
        ),
        PassSpec(
            "linalg-shape-reductions",
            "Find contractions, and split long reductions, scans and scatters so that threads can share them.",
            "comp_linalg.reductions:run",
            per_function=True,
        ),
        PassSpec(
            "linalg-fuse",
            "Decide which tensors are stored, and gather the rest into dispatches.",
            "comp_linalg.fusion:run",
            options=(
                Option("recompute", True, "Compute cheap values inside their users instead of storing them."),
                Option("max-stages", 12, "The most stored values that one dispatch computes."),
            ),
            per_function=True,
        ),
    ]
