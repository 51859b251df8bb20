"""An image, linked to its imports and ready to call. Nothing here imports a compiler pass."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from comp.errors import Error
from comp.files import protected
from comp.hooks import resolve
from comp.program.loading import loading_context, loading_options
from comp_vm import _interpreter, container
from comp_vm._interpreter import Cancellation
from comp_vm.bytecode.image import Image, Import

if TYPE_CHECKING:
    from comp.context import Context

__all__ = ["Cancellation", "ForeignProgram", "Program", "load", "read_saved"]


class Program:
    """Compiled functions, by name. `modules` holds the runtime modules that they import."""

    def __init__(self, image: Image, context: Context) -> None:
        self._describe(image, _Recipe(image, loading_options(context)))
        reasons: list[tuple[None, str]] = []
        for variant in image.variants:
            try:
                return self._load(variant, context)
            except Error as error:
                if len(reasons) == len(image.fallbacks):
                    error.notes += reasons
                    raise
                reasons.append((None, f"of its other code: {error.message}"))

    @staticmethod
    def of_variants(programs: Sequence[Program]) -> Program:
        """One program of several that differ in their machine. The first that loads runs, here and once saved."""
        first, *others = [program.image for program in programs]
        chosen = next((each for each in programs if not isinstance(each, ForeignProgram)), programs[-1])
        chosen._adopt(replace(chosen._recipe, image=replace(first, fallbacks=tuple(others))))
        return chosen

    def _load(self, image: Image, context: Context) -> None:
        self.image = image
        self.modules: dict[str, Any] = {}
        self._exports = _Exports(image)
        machine = _interpreter.Module(
            image, [self._link(declared, context) for declared in image.imports], self.modules
        )
        self._exports.machine = weakref.ref(machine)
        for routine in image.initializers:
            machine.call_routine(routine)
        self.functions = {name: self._exports.function(name) for name in self}
        self._adopt(self._recipe)

    def _adopt(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        for name, function in self.functions.items():
            function.recipe = (operator.getitem, (recipe, name))

    def _describe(self, image: Image, recipe: _Recipe) -> None:
        self.image, self.metadata, self._recipe = image, image.metadata, recipe
        self.inputs = protected()  # the files that the compile read

    @property
    def variants(self) -> tuple[Image, ...]:
        """An image for each machine that it was compiled for. `image` is the one that runs here."""
        return self._recipe.image.variants

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.__reduce__()

    def __getitem__(self, name: str) -> _interpreter.Function:
        if name not in self.functions:
            raise Error(f"the program has no function @{name}", hint=f"it has: {', '.join(self) or 'none'}")
        return self.functions[name]

    def __iter__(self) -> Iterator[str]:
        return (export.name for export in self.image.public)

    def __repr__(self) -> str:
        return f"<comp program: {', '.join(self)}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write, atomically, a file that `comp.load` reads. It may not be one that the compile read."""
        container.write(self._recipe.image, path, self.inputs)

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return container.to_bytes(self._recipe.image)

    @staticmethod
    def from_bytes(saved: bytes) -> Program:
        """Like `comp.load`, for the contents of a file."""
        return _unpickle(saved, {}, may_be_foreign=False)

    def disassemble(self) -> str:
        from comp_vm.bytecode.disassemble import disassemble

        return disassemble(self.image)

    def _link(self, declared: Import, context: Context) -> Any:
        try:
            if declared.signature is not None:
                from comp_vm.custom_calls import CallSite, bind  # Most programs have none, and load sooner without.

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


@dataclass(frozen=True)
class _Recipe:
    """Unpickles as a program. Functions hold this, since holding their program would be a cycle."""

    image: Image
    options: dict[str, Any]
    foreign: Error | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (container.to_bytes(self.image), self.options, self.foreign is not None)


def _unpickle(saved: bytes, options: dict[str, Any], may_be_foreign: bool) -> Program:
    image = container.from_bytes(saved)
    try:
        return Program(image, loading_context(options))
    except Error as error:
        if not may_be_foreign:
            raise
        return ForeignProgram(image, error)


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
        self._describe(image, _Recipe(image, {}, reason))
        self.reason = reason
        self.modules, self.functions = {}, {}

    def __getitem__(self, name: str) -> _interpreter.Function:
        raise self.reason


def read_saved(path: str | PathLike[str]) -> Program:
    """A saved program, for whichever machine, of which nothing is run."""
    return ForeignProgram(container.read(path), Error(f"{path} was read, but not loaded"))


def load(path: str | PathLike[str], context: Context) -> Program:
    return Program(container.read(path), context)
