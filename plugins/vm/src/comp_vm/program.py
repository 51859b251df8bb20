"""An image, linked to its imports and ready to call. Nothing here imports a compiler pass."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from os import PathLike
from typing import TYPE_CHECKING, Any

from comp.errors import Error
from comp.hooks import resolve
from comp_vm import _interpreter, container
from comp_vm._interpreter import Cancellation
from comp_vm.bytecode.image import Image, Import
from comp_vm.custom_calls import CallSite, bind

if TYPE_CHECKING:
    from comp.context import Context

__all__ = ["Cancellation", "ForeignProgram", "Program", "load"]


class Program:
    """Compiled functions, by name. `modules` holds the runtime modules that they import."""

    def __init__(self, image: Image, context: Context) -> None:
        self.image = image
        self.metadata = image.metadata
        self.modules: dict[str, Any] = {}
        self._exports = _Exports(image)
        machine = _interpreter.Module(
            image, [self._link(declared, context) for declared in image.imports], self.modules
        )
        self._exports.machine = weakref.ref(machine)
        for routine in image.initializers:
            machine.call_routine(routine)
        self.functions = {name: self._exports.function(name) for name in self}

    def __getitem__(self, name: str) -> _interpreter.Function:
        if name not in self.functions:
            raise Error(f"the program has no function @{name}", hint=f"it has: {', '.join(self) or 'none'}")
        return self.functions[name]

    def __iter__(self) -> Iterator[str]:
        return (export.name for export in self.image.exports if "hidden" not in export.reflection)

    def __repr__(self) -> str:
        return f"<comp program: {', '.join(self)}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write, atomically, a file that `comp.load` reads."""
        container.write(self.image, path)

    def disassemble(self) -> str:
        from comp_vm.bytecode.disassemble import disassemble

        return disassemble(self.image)

    def _link(self, declared: Import, context: Context) -> Any:
        try:
            if declared.signature is not None:
                site = CallSite(
                    declared.name, declared.config, declared.signature.results, context, self._exports.function
                )
                return bind(site, declared.signature)
            name, _, function = declared.name.partition(".")
            if name not in self.modules:
                if name not in context.registry.runtime_modules:
                    raise Error(f"the program imports {declared.name}, and no installed plugin has the module '{name}'")
                self.modules[name] = resolve(context.registry.runtime_modules[name].load)()
            return self.modules[name].resolve(function, declared.config)
        except Error as error:
            self.image.locate(declared.first_use, error)
            raise


class _Exports:
    """Finds functions for custom calls too. The machine holds those, so a strong reference would be a cycle."""

    machine: weakref.ref[Any]

    def __init__(self, image: Image) -> None:
        self.by_name = {export.name: export for export in image.exports}

    def function(self, name: str) -> _interpreter.Function:
        return _interpreter.Function(self.machine(), self.by_name[name])  # type: ignore[arg-type]


class ForeignProgram(Program):
    """A program for another machine. It can be saved, and asking for a function says why it cannot run here."""

    def __init__(self, image: Image, reason: Error) -> None:
        self.image, self.metadata, self.reason = image, image.metadata, reason
        self.modules, self.functions = {}, {}

    def __getitem__(self, name: str) -> _interpreter.Function:
        raise self.reason


def load(path: str | PathLike[str], context: Context) -> Program:
    return Program(container.read(path), context)
