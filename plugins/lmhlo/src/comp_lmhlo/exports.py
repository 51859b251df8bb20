"""The pass `lmhlo-export-functions`. A caller may pass a read-only array for a buffer that is only loaded from."""

from __future__ import annotations

from comp import Context
from comp.ir import UNIT, MemRefType, Op
from comp_affine import ops as affine
from comp_std import func, memref
from comp_std.interface import Interface


def run(module: Op, context: Context) -> None:
    for function in module.regions[0].entry.ops:
        if isinstance(function, func.Func) and function.is_public and not function.is_declaration:
            written = tuple(
                argument.index
                for argument in function.entry.args
                if isinstance(argument.type, MemRefType)
                and not all(isinstance(user, (affine.Load, memref.Load)) for user in argument.uses)
            )
            Interface.update(function, signature=function.function_type, written=written)
            function.attrs.setdefault("iree.module.export", UNIT)
