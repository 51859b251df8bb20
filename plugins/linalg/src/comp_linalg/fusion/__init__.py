"""The pass `linalg-fuse`. `borders` prepares a block, and `outline` writes its dispatches. In between nothing changes:
`roots` decides which values are stored, `layout` in what order, and `groups` which of them share loops.
"""

from __future__ import annotations

from comp import Context
from comp.ir import Op
from comp_linalg import sinking
from comp_linalg.costs import CostModel
from comp_linalg.fusion.borders import settle_borders
from comp_linalg.fusion.groups import form_groups
from comp_linalg.fusion.layout import choose_layouts
from comp_linalg.fusion.outline import outline
from comp_linalg.fusion.roots import find_roots
from comp_linalg.ties import bypass_ties, is_fusible
from comp_linalg.variance import Variance


def run(function: Op, context: Context, recompute: bool, max_stages: int) -> None:
    sinking.run(function)  # Whatever the pipeline, no view may be stored larger than its source.
    variance, costs = Variance(function), CostModel.of(function)
    for block in variance.blocks:
        if not any(map(is_fusible, block.ops)):
            continue
        indexer = bypass_ties(block)
        settle_borders(block, indexer, variance)
        roots = find_roots(block, indexer, costs, variance, recompute)
        choose_layouts(roots)
        outline(block, indexer, variance, roots, form_groups(block, roots, costs, max_stages))
