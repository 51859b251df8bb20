"""Collects the kernels and subroutines of a module's executable."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from comp import Context
from comp.hooks import resolve
from comp.ir import Location, Op
from comp_affine.machine import Machine
from comp_codegen.analysis.body import block_structure
from comp_codegen.formulas import call_formulas, formulas_of
from comp_codegen.kernel import Function, Values
from comp_codegen.observers import KernelObserverSpec
from comp_hal.host import executable_of
from comp_std.func import Func


class Library:
    """The functions of a module's executable."""

    def __init__(self, module: Op, context: Context) -> None:
        self.machine = Machine.of(module)
        self.formulas = formulas_of(module)
        self._block = executable_of(module).body.entry
        self._count = len(self._block.ops)
        self._context = context
        self._observers = [resolve(spec.observe) for spec in context.registry.specs(KernelObserverSpec).values()]
        self._subroutines: dict[Hashable, str] = {}
        self._kernels: dict[Hashable, dict[Hashable, Func]] = {}  # by their outline, and then by all that they do

    def name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}_{self._count}"

    def add(self, function: Op) -> None:
        call_formulas(function, self)
        self._insert(function)

    def _insert(self, function: Op) -> None:
        self._block.insert(function)
        for observe in self._observers:
            observe(function, self._context)

    def share(self, function: Func) -> Func:
        """Add a kernel, or give the equal one that came before. Dispatches that differ may still compute alike."""
        call_formulas(function, self)
        alike = self._kernels.setdefault((function.function_type, len(function.entry.ops), *function.attrs), {})
        if None in alike:  # The first of an outline is looked at closely only once there is a second.
            first = alike.pop(None)
            alike[block_structure(first.entry, {})] = first
        found = alike.setdefault(block_structure(function.entry, {}) if alike else None, function)
        if found is function:
            self._insert(function)
        return found

    def subroutine(self, prefix: str, key: Hashable, loc: Location, build: Callable[[Function], Values | None]) -> str:
        """The name of a function that kernels share. It is built when first asked for."""
        if key not in self._subroutines:
            f = Function(self.machine, loc)
            results = build(f) or ()
            self._subroutines[key] = self.name(prefix)
            self.add(f.finish(self._subroutines[key], results, sym_visibility="private"))
        return self._subroutines[key]
