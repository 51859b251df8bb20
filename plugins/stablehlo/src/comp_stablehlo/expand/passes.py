"""The passes of this package."""

from __future__ import annotations

from typing import Any

from comp.ir import Op
from comp.rewrite import PatternSet


def _expand(root: Op, patterns: PatternSet) -> None:
    pass


def expand_chlo(root: Op, context: Any = None) -> None:
    _expand(root, PatternSet())


def expand_complex(root: Op, context: Any = None) -> None:
    _expand(root, PatternSet())


def expand_algorithms(root: Op, context: Any = None) -> None:
    _expand(root, PatternSet())
