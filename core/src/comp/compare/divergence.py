"""Finds the first op at which two ways to compile a program disagree.

The function is cut after its n-th op, and made to return the values that are live there. A binary search finds the
first cut at which the two sides differ. Everything before a cut is compiled as usual, so faults that need several
ops, such as a wrong fusion, still show.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from comp.compare.mismatch import first_mismatch
from comp.driver.job import Job
from comp.ir import DTYPES, FunctionType, IntegerType, Module, Op, TensorType, Value, symbols
from comp.passes import inline
from comp.program import as_tuple
from comp.rewrite import erase_dead


@dataclass(frozen=True)
class Divergence:
    op: Op
    mismatch: str


@dataclass(frozen=True)
class Comparison:
    """Two jobs, on one function and one set of arguments."""

    jobs: tuple[Job, Job]
    function: str
    arguments: Sequence[np.ndarray]
    rtol: float | None = None
    atol: float | None = None

    def mismatch(self, module: Module) -> str | None:
        left, right = (self._outputs(job, module) for job in self.jobs)
        if len(left) != len(right):
            return f"{len(left)} results against {len(right)}"
        mismatches = (first_mismatch(*pair, self.rtol, self.atol) for pair in zip(left, right, strict=True))
        return next(filter(None, mismatches), None)

    def _outputs(self, job: Job, module: Module) -> list[Any]:
        entry = job.compile(module)[self.function]
        arguments = [array.copy() for array in self.arguments]
        results = as_tuple(entry(*arguments))
        return [*results, *(array for array, spec in zip(arguments, entry.parameters, strict=True) if spec.written)]

    def first_divergence(self, module: Module) -> Divergence | None:
        whole = self.mismatch(module)
        if whole is None:
            return None
        flat = module.clone({})
        inline.run(flat)
        erase_dead(flat)
        function = symbols(flat).get(self.function, flat)
        if function is flat or len(function.regions[0].blocks) != 1:
            return Divergence(function, whole)
        *ops, terminator = function.regions[0].entry.ops
        mismatch_at = cache(lambda count: self.mismatch(_cut(flat, self.function, count)))
        culprit = bisect_left(range(len(ops)), True, key=lambda position: mismatch_at(position + 1) is not None)
        if culprit == len(ops):
            return Divergence(terminator, whole)
        return Divergence(ops[culprit], mismatch_at(culprit + 1) or whole)


def _cut(module: Module, name: str, count: int) -> Module:
    copy = module.clone({})
    function = symbols(copy)[name]
    *ops, terminator = function.regions[0].entry.ops
    later = {inner for op in (*ops[count:], terminator) for inner in op.walk()}
    live = [r for op in reversed(ops[:count]) for r in op.results if _can_return(r) and not later.isdisjoint(r.uses)]
    terminator.set_operands(live)
    for op in reversed(ops[count:]):
        op.erase()
    function.attrs["function_type"] = FunctionType(function.attrs["function_type"].inputs, [v.type for v in live])
    function.attrs.pop("res_attrs", None)
    return copy


def _can_return(value: Value) -> bool:
    type = value.type
    return type.element in DTYPES if isinstance(type, TensorType) else isinstance(type, IntegerType)
