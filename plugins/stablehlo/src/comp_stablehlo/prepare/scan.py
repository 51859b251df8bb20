"""Quick looks at a whole module, by which a pass learns that it has nothing to do."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Op, Value
from comp.rewrite import PatternSet, apply_patterns


def defined_values(ops: Sequence[Op]) -> list[Value]:
    """Every result and block argument of the ops."""
    values = [result for op in ops for result in op.results]
    return values + [arg for op in ops if op.regions for r in op.regions for block in r.blocks for arg in block.args]


def apply_if_needed(root: Op, patterns: PatternSet) -> None:
    if any(map(patterns.for_class, set(map(type, root.walk())))):
        apply_patterns(root, patterns)
