"""The pass `linalg-fuse`: which values are kept (`roots`), which share loops (`groups`), and the ops (`outline`)."""

from __future__ import annotations

from comp import Context
from comp.ir import Op
from comp_linalg import sinking
from comp_linalg.fusion.groups import form_groups
from comp_linalg.fusion.layout import choose_layouts
from comp_linalg.fusion.outline import outline
from comp_linalg.fusion.roots import find_roots
from comp_linalg.ties import bypass_ties, is_fusible
from comp_linalg.variance import Variance


def run(function: Op, context: Context, recompute: bool, max_stages: int) -> None:
    sinking.run(function)  # Whatever the pipeline, no view may be stored larger than its source.
    variance = Variance(function)
    for block in variance.blocks:
        if not any(map(is_fusible, block.ops)):
            continue
        indexer = bypass_ties(block)
        roots = find_roots(block, indexer, variance, recompute)
        choose_layouts(roots)
        outline(block, indexer, variance, roots, form_groups(block, roots, max_stages))
