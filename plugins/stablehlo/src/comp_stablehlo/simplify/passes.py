"""The pass `stablehlo-simplify`. Its laws hold bit for bit, and apply to static shapes only."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Op
from comp.passes import cse
from comp.rewrite import PatternSet, apply_patterns
from comp_stablehlo.simplify import elementwise, indexed, tables

patterns = PatternSet(tables.patterns, indexed.patterns, elementwise.patterns)


def run(root: Op, context: Context) -> None:
    if apply_patterns(root, patterns):  # What has become known may now fold, and make more known.
        apply_patterns(root, context.registry.patterns("canonicalize") | patterns, fold=True)
        cse.run(root)
