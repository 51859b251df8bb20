"""What the trace of an exported program assumed of its sizes, as checks in each call."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils import _pytree as pytree
from torch.utils._sympy.functions import IsNonOverlappingAndDenseIndicator
from torch.utils._sympy.printers import PythonPrinter

from comp_torch.fx.nodes import example
from comp_torch.fx.sizes import formula_of
from comp_torch.fx.writer import Writer

_LEAST_TRACED_SIZE = 2  # PyTorch traces for sizes from here on, and lets its programs take 0 and 1 too.


def restore_guards(program: ExportedProgram) -> None:
    """A file has them only as Python code. Run on the symbolic examples, that code records them again."""
    if getattr(program, "_guards_code", None) and program.example_inputs:
        module = program.module()
        module._guards_fn(*map(example, module.graph.find_nodes(op="placeholder")))


def check_sizes(program: ExportedProgram, inputs: Mapping[str, Node], writer: Writer) -> None:
    for symbol, limits in program.range_constraints.items():
        least = int(limits.lower) if limits.lower.is_Integer and limits.lower > _LEAST_TRACED_SIZE else None
        writer.bound(symbol, least, int(limits.upper) if limits.upper.is_Integer else None)
    sizes = {name: size for label, node in inputs.items() for name, size in _named_sizes(label, example(node)).items()}
    if not sizes:
        return
    shapes = next(iter(sizes.values())).node.shape_env
    names = {formula_of(size): sympy.Symbol(name, integer=True) for name, size in reversed(sizes.items())}
    examples = pytree.tree_leaves([example(node) for node in program.graph.nodes])
    extents = dict.fromkeys(formula_of(size) for like in examples for size in _named_sizes("", like).values())

    @cache
    def has_a_one(symbols: frozenset[Any]) -> Any:
        own = [extent for extent in extents if extent.free_symbols and extent.free_symbols <= symbols]
        return sympy.Or(*[sympy.Eq(extent, 1, evaluate=False) for extent in own], evaluate=False) if own else False

    for guard in dict.fromkeys(shapes.replace(guard.expr) for guard in shapes.guards):
        if guard.free_symbols and writer.sizes.can_compute(guard) and not guard.has(IsNonOverlappingAndDenseIndicator):
            # Most inequalities only say that some extent is not 1, which PyTorch asks in order to choose strides.
            excuse = False if isinstance(guard, sympy.Eq) else has_a_one(frozenset(guard.free_symbols))
            spelt = PythonPrinter().doprint(guard.xreplace(names))
            writer.sizes.check(sympy.Or(guard, excuse, evaluate=False), f"the program was traced for {spelt}")


def _named_sizes(name: str, like: Any) -> dict[str, torch.SymInt]:
    if isinstance(like, torch.Tensor):
        return {f"{name}.shape[{d}]": size for d, size in enumerate(like.shape) if isinstance(size, torch.SymInt)}
    return {name: like} if isinstance(like, torch.SymInt) else {}
