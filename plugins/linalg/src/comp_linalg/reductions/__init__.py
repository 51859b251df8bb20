"""The pass `linalg-shape-reductions`: gives each reduction the form in which it runs best.

A long reduction with few results is cut into parts, so that threads can share it; so are a long scan, and a scatter of
many updates into few bins. A sum of products in which both factors are reused becomes a `linalg.contract`. A tensor
of very short rows that is read many times is transposed.
"""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Op
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.ops import Reduce
from comp_linalg.reductions.bins import privatise
from comp_linalg.reductions.contract import contract, in_fixed_order
from comp_linalg.reductions.scans import split_scan
from comp_linalg.reductions.short_rows import transpose_short_rows
from comp_linalg.reductions.split import split
from comp_linalg.ties import bypass_ties
from comp_linalg.variance import Variance

_IN_PARTS: dict[type, Any] = {Scatter: privatise, Scan: split_scan}


def run(function: Op, context: Context) -> None:
    costs = CostModel.of(function)
    for op in [op for op in function.walk() if type(op) in _IN_PARTS]:
        _IN_PARTS[type(op)](op, costs)
    reductions = [op for op in function.walk() if type(op) is Reduce]
    if not reductions:
        return
    for op in reductions:
        split(op, costs)
    variance = Variance(function)
    for block, level in variance.blocks.items():
        reductions = [op for op in block.ops if type(op) is Reduce]
        if not reductions:
            continue
        indexer = bypass_ties(block)
        fixed = in_fixed_order(block.ops)
        for op in reductions:
            contract(op, indexer, costs, variance, level, fixed)
        transpose_short_rows(block.ops, indexer, costs)
