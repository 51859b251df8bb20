"""The C behind what a program imports: the device's library kernels, and custom calls. All else is refused."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NoReturn

from comp.errors import Error
from comp.hooks import resolve
from comp.program import CustomCall
from comp.registry import Registry
from comp_hal_cpu.device.sources import LIBRARY_KERNELS, TABLE
from comp_vm.bytecode.image import Image, Import
from comp_vm.custom_calls import CSource, NativeCode

_DEVICE = ("cpu.load", "cpu.dispatch", "cpu.copy", "cpu.fill")
_CALLS = Path(__file__).with_name("c") / "calls.h"
_OWN_CALLS = {"rng.next_key": CSource(_CALLS, "next_key"), "comp.absent_call": CSource(_CALLS, "absent_call")}
_KERNEL_PARAMETERS = "const void *a, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel"


class Imports:
    """Gathers what all of a library's programs need. Each source file is compiled once, with only what is used."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._kernels: set[str] = set()
        self._calls: dict[CSource, str] = {}

    def check(self, image: Image) -> None:
        for declared in image.imports:
            try:
                if declared.signature is not None:
                    self._source(declared)
                elif declared.name not in _DEVICE:
                    hint = "compile it for the target cpu, with its usual pipeline"
                    raise Error(f"cannot export a program that imports {declared.name}", hint=hint)
            except Error as error:
                image.locate(declared.first_use, error)
                raise

    def kernels(self, image: Image) -> dict[int, str]:
        """The symbol of the kernel of each import that dispatches one."""
        names = {i: each.config["kernel"] for i, each in enumerate(image.imports) if each.name == "cpu.dispatch"}
        self._kernels |= LIBRARY_KERNELS.intersection(names.values())
        return {i: f"{name}_linked" if name in LIBRARY_KERNELS else name for i, name in names.items()}

    def custom_call(self, declared: Import) -> str:
        """The symbol of its function. That of its state ends in `_state`."""
        return self._calls.setdefault(self._source(declared), f"comp_custom_{len(self._calls)}")

    @property
    def libraries(self) -> list[str]:
        return list(dict.fromkeys(library for source in self._calls for library in source.libraries))

    def sources(self) -> list[str]:
        """C that defines the symbols that were given out."""
        units: dict[Path, list[str]] = defaultdict(list)
        for name in sorted(self._kernels):
            call = f"{name}(a, begin, end, scratch, cancel)"
            units[TABLE].append(f"int32_t {name}_linked({_KERNEL_PARAMETERS}) {{ return {call}; }}")
        for source, symbol in self._calls.items():
            units[source.file] += [
                source.declarations,
                f"int32_t {symbol}(const CompCustomCall *call) {{ return {source.function}(call); }}",
                f"{source.state_type} {symbol}_state = {source.state};",
            ]
        return ["\n".join([f'#include "{file}"', *lines]) for file, lines in units.items()]

    def _source(self, declared: Import) -> CSource:
        assert declared.signature is not None
        if declared.name in _OWN_CALLS:
            return _OWN_CALLS[declared.name]
        spec = self._registry.custom_calls.get(declared.name)
        if spec is None:
            _refuse(declared, "no installed plugin provides")
        if declared.name.startswith("hal."):
            _refuse(declared, "needs a channel between devices", "export the program for one device")
        code = resolve(spec.run)
        if not spec.native and not isinstance(code, NativeCode):
            _refuse(declared, "runs Python", "leave out callbacks, prints and checks that run on the host")
        if spec.native or code.source is None:
            _refuse(declared, "comes without C source", "its plugin can give NativeCode a `source`")
        call = CustomCall(declared.name, declared.config, declared.signature.results)
        return code.source(call, declared.signature.arguments)


def _refuse(declared: Import, why: str, hint: str | None = None) -> NoReturn:
    raise Error(f"cannot export the custom call '{declared.name}', which {why}", hint=hint)
