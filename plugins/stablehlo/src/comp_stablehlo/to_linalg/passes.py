"""The passes of this package. Importing the modules of rules fills the table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.conversion import refusal
from comp.ir import Builder, Op, TensorType, UnrealizedCast, Value, enclosing_table
from comp_shape.extents import extents, tie
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.passes import expand_chlo, expand_complex
from comp_stablehlo.to_linalg import concatenate, convolution, elementwise, fft, indexing, select_and_scatter, sorting  # noqa: F401
from comp_stablehlo.to_linalg.boundaries import translate_function
from comp_stablehlo.to_linalg.reduction import cumulative
from comp_stablehlo.to_linalg.translation import Translation, part_types
from comp_std import func

_EXT_OPS = frozenset((hlo.Sort, hlo.Scatter, hlo.Fft, chlo.TopK))
_INPUT_DIALECTS = frozenset(("stablehlo", "chlo", "vhlo", "check", "shape"))


def to_linalg_ext(function: Op, context: Any = None) -> None:
    for op in function.walk():
        if op.block and (type(op) in _EXT_OPS or (type(op) is hlo.ReduceWindow and cumulative(op))):
            expand_chlo(op)
            expand_complex(op)
            _lower_in_place(op)


def _lower_in_place(op: Op) -> None:
    """Casts stand between it and its neighbours, where the types of its parts differ from theirs."""
    b = Builder.before(op)

    def cast(values: Sequence[Value], types: Sequence[Any]) -> Sequence[Value]:
        if [value.type for value in values] == list(types):
            return values
        results = b.create(UnrealizedCast, values, types=types).results
        is_dynamic = isinstance(types[0], TensorType) and not types[0].is_static and len(values) == 1
        return [tie(b, result, extents(values[0], b)) for result in results] if is_dynamic else results

    t = Translation(b, lambda value: cast([value], part_types(value.type)))
    t.op(op)
    op.replace_with([cast(t.parts(result), [result.type])[0] for result in op.results])


def to_linalg(module: Op, context: Any = None) -> None:
    for op in module.regions[0].entry.ops:
        if isinstance(op, func.Func):
            translate_function(op)


def verify_lowered(module: Op, context: Any = None) -> None:
    left = [op for op in module.walk() if op.dialect.name in _INPUT_DIALECTS and not op.terminator]
    if left:
        is_nested = enclosing_table(left[0]) is not module
        hint = "only the outermost module's functions are compiled; remove the module around this one"
        raise refusal("these ops cannot be compiled", left, hint if is_nested else None)
