"""Folds, dead code, and every plugin's canonical patterns."""

from comp.context import Context
from comp.ir import Op
from comp.rewrite import apply_patterns


def run(root: Op, context: Context, max_iterations: int = 10) -> None:
    apply_patterns(root, context.registry.patterns("canonicalize"), fold=True, max_iterations=max_iterations)
