"""Tells PyTorch's questions about strides from the model's own conditions, with which it records them.

They mean nothing to a program of comp's, and would refuse sizes that it takes. Only their form gives them away.
"""

from __future__ import annotations

from itertools import permutations
from typing import Any

import sympy
import torch
from torch.fx import Graph
from torch.utils import _pytree as pytree
from torch.utils._sympy.functions import IsNonOverlappingAndDenseIndicator, Max, Mod, PythonMod

from comp_torch.fx.nodes import example, memory_order
from comp_torch.fx.sizes import formula_of


class StrideQuestions:
    def __init__(self, graph: Graph) -> None:
        leaves = pytree.tree_leaves([example(node) for node in graph.nodes])
        tensors = [x for x in leaves if isinstance(x, torch.Tensor) and x.layout == torch.strided]
        extents = {formula_of(size) for x in tensors for size in x.shape}
        self._factors = {factor for extent in extents for factor, _ in sympy.factor_list(_unclamped(extent))[1]}
        self._gaps = {gap for x in tensors if not memory_order(x)[1] for gap in _gaps(x) if gap.free_symbols}

    def include(self, guard: Any) -> bool:
        """Whether it only says that some extent is not 0 or 1, or that a slice is not the whole of its rows."""
        if guard.has(IsNonOverlappingAndDenseIndicator):
            return True
        if not guard.is_Relational or not all(side.is_integer for side in guard.args):
            return False
        left, right = map(_unclamped, guard.args)
        match guard.rel_op:
            case "<" | ">":
                return self._is_multiple(_unclamped(guard.gts), _unclamped(guard.lts))
            case "<=" | ">=":
                return guard.lts in (1, 2) and self._is_multiple(_unclamped(guard.gts), 1)
            case "!=" if right == 0 and isinstance(left, (Mod, PythonMod)):
                return self._is_multiple(left.args[1], left.args[0])
            case "!=":
                closes_gap = any(_quotient(gap, left - right) is not None for gap in self._gaps)
                return closes_gap or self._is_multiple(left, right) or self._is_multiple(right, left)
        return False

    def _is_multiple(self, whole: Any, part: Any) -> bool:
        """By a product of extents. A part of 0 counts as 1."""
        quotient = _quotient(whole, part or 1)
        if quotient is None or not quotient.free_symbols:
            return False
        number, factors = sympy.factor_list(quotient)
        return number > 0 and all(factor in self._factors for factor, _ in factors)


def _quotient(whole: Any, part: Any) -> Any:
    """None unless it is exact."""
    quotient = sympy.cancel(whole / part)
    return quotient if sympy.denom(sympy.together(quotient)) == 1 else None


def _unclamped(formula: Any) -> Any:
    """A stride counts an extent of 0 as 1."""
    return formula.replace(Max, lambda *parts: Max(*[part for part in parts if part != 1]))


def _gaps(x: torch.Tensor) -> list[Any]:
    """How much each stride is longer than the span of each other dimension."""
    steps = [(formula_of(size), formula_of(stride)) for size, stride in zip(x.shape, x.stride(), strict=True)]
    return [_unclamped(outer - size * inner) for (_, outer), (size, inner) in permutations(steps, 2) if outer and inner]
