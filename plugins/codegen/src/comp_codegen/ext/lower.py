"""The pass `codegen-ext`: ops on operands in memory, such as sorts, FFTs and factorisations, become dispatches."""

from __future__ import annotations

from comp import Context
from comp.hooks import resolve
from comp.ir import Op
from comp_codegen.executable import Library
from comp_codegen.ext.merge_sort import sort_with_comparator
from comp_codegen.ext.specs import LibraryKernelSpec
from comp_codegen.matrices.lower import lower_matrices
from comp_linalg.ext import Concatenate, Fft, Sort, TopK
from comp_linalg.matrices import MatrixOp

_FROM_DEVICE = Concatenate, Sort, TopK, Fft


def run(module: Op, context: Context) -> None:
    kernels = list(reversed(context.registry.specs(LibraryKernelSpec).values()))
    names = {kind.op_name for kind in _FROM_DEVICE} | {kernel.op for kernel in kernels}
    ops = [op for op in module.walk() if op.op_name in names or isinstance(op, MatrixOp)]
    if not ops:
        return
    library = Library(module, context)
    for op in ops:
        for kernel in kernels:
            if kernel.op == op.op_name and op.block:
                resolve(kernel.launch)(op)
        if op.block and isinstance(op, Sort) and op.body.blocks:
            sort_with_comparator(op, library)
        elif op.block and isinstance(op, _FROM_DEVICE):
            raise op.error("has no kernel on any installed device", hint="`comp plugins` lists the library kernels")
    lower_matrices([op for op in ops if op.block and isinstance(op, MatrixOp)], library)
