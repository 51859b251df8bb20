"""What the trace of an exported program assumed of its sizes, as checks in each call."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Graph, Node
from torch.utils._sympy.printers import PythonPrinter

from comp.errors import Error
from comp_torch.fx.nodes import example
from comp_torch.fx.sizes import formula_of
from comp_torch.fx.stride_questions import StrideQuestions
from comp_torch.fx.writer import Writer

_LEAST_TRACED_SIZE = 2  # PyTorch traces for sizes from here on, and lets its programs take 0 and 1 too.


def restore_guards(program: ExportedProgram) -> None:
    """A file has them only as Python code. Run on the symbolic examples, that code records them again."""
    shapes = _shape_environment(program.graph)
    if shapes is None:
        return
    # Loading gives a range to a derived size too, which PyTorch's own decomposing then trips over.
    for derived in [formula for formula in shapes.var_to_range if not formula.is_Symbol]:
        del shapes.var_to_range[derived]
    if not shapes.guards and getattr(program, "_guards_code", None):
        module = program.module()
        if hasattr(module, "_guards_fn"):
            module._guards_fn(*map(example, module.graph.find_nodes(op="placeholder")))
        else:
            _warn_unchecked(" and ".join(program._guards_code))


def check_sizes(program: ExportedProgram, inputs: Mapping[str, Node], writer: Writer) -> None:
    for symbol, limits in program.range_constraints.items():
        least = int(limits.lower) if limits.lower.is_Integer and limits.lower > _LEAST_TRACED_SIZE else None
        writer.bound(symbol, least, int(limits.upper) if limits.upper.is_Integer else None)
    shapes = _shape_environment(program.graph)
    if shapes is None or not shapes.guards:
        return
    sizes = [pair for name, node in inputs.items() for pair in _named_sizes(name, example(node))]
    names = {formula_of(size): sympy.Symbol(name, integer=True) for name, size in reversed(sizes)}
    strides = StrideQuestions(program.graph)
    for guard in dict.fromkeys(shapes.replace(guard.expr) for guard in shapes.guards):
        if guard.free_symbols and writer.sizes.knows_formula(guard) and not strides.include(guard):
            spelt = PythonPrinter().doprint(guard.xreplace(names))
            try:
                writer.sizes.check(guard, f"the program was traced for {spelt}")
            except Error:
                _warn_unchecked(spelt)


def _shape_environment(graph: Graph) -> Any:
    sizes = [size for node in graph.find_nodes(op="placeholder") for _, size in _named_sizes(node.name, example(node))]
    return sizes[0].node.shape_env if sizes else None


def _named_sizes(name: str, like: Any) -> list[tuple[str, torch.SymInt]]:
    if isinstance(like, torch.Tensor):
        return [(f"{name}.shape[{d}]", size) for d, size in enumerate(like.shape) if isinstance(size, torch.SymInt)]
    return [(name, like)] if isinstance(like, torch.SymInt) else []


def _warn_unchecked(condition: str) -> None:
    warnings.warn(f"the program was traced for {condition}, which comp cannot check in its calls", stacklevel=2)
