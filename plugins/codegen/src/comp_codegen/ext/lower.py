"""The pass `codegen-ext`: sorts, top-k and FFTs, whose operands are in memory, become dispatches."""

from __future__ import annotations

from comp import Context
from comp.ir import Op
from comp_codegen.ext import device_kernels
from comp_codegen.ext.merge_sort import sort_with_comparator
from comp_codegen.job import Library
from comp_linalg.ext import Fft, Sort, TopK


def run(module: Op, context: Context) -> None:
    ops = [op for op in module.walk() if type(op) in (Sort, TopK, Fft)]
    if not ops:
        return
    library = Library(module, context)
    for op in ops:
        match op:
            case Sort() if op.body.blocks:
                sort_with_comparator(op, library)
            case Sort():
                device_kernels.sort_by_keys(op)
            case TopK():
                device_kernels.top_k(op)
            case Fft():
                device_kernels.fft(op)
