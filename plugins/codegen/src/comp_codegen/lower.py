"""The pass `codegen-kernels`: each `linalg.dispatch` becomes kernels and their launches. Equal ones share kernels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from comp import Context
from comp.ir import Op
from comp_codegen.analysis.body import structure
from comp_codegen.analysis.donations import spare_operands
from comp_codegen.analysis.stages import Tiling
from comp_codegen.analysis.updates import Lines, Updates
from comp_codegen.emit.kernels import Kernels
from comp_codegen.emit.scan import emit_scan
from comp_codegen.emit.scatter import emit_scatter
from comp_codegen.emit.stages import emit_stages
from comp_codegen.executable import Library
from comp_codegen.formulas import formulas_of
from comp_codegen.micro_kernels.specs import available
from comp_codegen.schedule import Scheduler
from comp_hal.host import host_functions
from comp_linalg.ops import Dispatch

_EMITTERS: dict[type, Any] = {Tiling: emit_stages, Updates: emit_scatter, Lines: emit_scan}


def run(module: Op, context: Context) -> None:
    dispatches = [op for op in module.walk() if isinstance(op, Dispatch)]
    if dispatches:
        _lower(dispatches, module, context)
    for formula in formulas_of(module).values():
        formula.erase()


def _lower(dispatches: list[Dispatch], module: Op, context: Context) -> None:
    library, scheduler = Library(module, context), Scheduler(module, context)
    micro_kernels = available(context.registry, library.machine)
    lowered: dict[Hashable, Kernels] = {}
    spare = spare_operands(host_functions(module))
    for dispatch in dispatches:
        key = structure(dispatch), spare.get(dispatch, ())
        if key not in lowered:
            # The text may have been edited, or the pipeline may lack `codegen-schedule`.
            body, work = scheduler.schedule(dispatch)
            lowered[key] = Kernels(body, library, micro_kernels, key[1])
            _EMITTERS[type(work)](lowered[key], work)
        lowered[key].replace(dispatch)
