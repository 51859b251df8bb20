"""Puts a library together.

for each CPU:  kernels + host code + tables  ->  an object with one symbol, its `Program`
those + the runtime + imports + entry points ->  an object with only the header's symbols
that + the weights                           ->  libNAME.so or libNAME.a
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from comp.errors import Error
from comp.files import StrPath, check_output, replacing, reporting
from comp.program import Program
from comp.registry import Registry, default_registry
from comp_export.header import entry_points, header_text
from comp_export.host import host_module
from comp_export.imports import Imports
from comp_export.names import Names
from comp_export.tables import tables
from comp_export.toolchain import Toolchain
from comp_export.weights import LINKER_SCRIPT, Weights
from comp_hal_cpu.device.sources import code_of
from comp_llvm import describe, generate
from comp_vm import program as vm
from comp_vm.bytecode.image import Image

_BASELINES = {"x86_64": "x86-64-v2", "aarch64": "aarch64"}


@dataclass(frozen=True)
class Exported:
    """The files that were written. `notes` tell what else the library needs."""

    library: Path
    header: Path
    notes: tuple[str, ...]


def export(
    program: Program, path: StrPath, *, registry: Registry | None = None, cpu: str | Sequence[str] | None = None
) -> Exported:
    """Write a program of the target `cpu` as `libNAME.so` or `libNAME.a`, and `NAME.h` beside it.

    A program without kernels suits every machine. For such a one, `cpu` tells which architecture is meant.
    """
    names = Names.of(Path(path))
    if not isinstance(program, vm.Program):
        raise Error("only a compiled program of the target cpu can be exported")
    for output in (names.library, names.header):
        check_output(output, program.inputs)
    images, imports = program.variants, Imports(registry or default_registry())
    if not images[0].public:
        raise Error("the program has no public function to export")
    for image in images:
        imports.check(image)

    with reporting("write", names.library), tempfile.TemporaryDirectory(prefix="comp-export-") as folder:
        tools = Toolchain(Path(folder), _architecture(images, cpu))
        built = _link(names, _objects(names, images, imports, tools), imports.libraries, tools)
        notes = [f"It links the system's {' and '.join(imports.libraries)}."] if imports.libraries else []
        if names.is_static:
            notes.append(f"Link it with {' '.join(map(_option, imports.libraries))} -lm -pthread.".replace("  ", " "))
        text = header_text(names, images[0].public, [*_machines(images), *notes])
        with replacing(names.header) as header, replacing(names.library) as library:
            header.write_text(text)
            shutil.copyfile(built, library)
    return Exported(names.library, names.header, tuple(notes if imports.libraries else ()))


def _architecture(images: Sequence[Image], cpu: str | Sequence[str] | None) -> str | None:
    named = [cpu] if isinstance(cpu, str) else cpu or ()
    found = {code.architecture for code in map(code_of, images) if code}
    found = found or {describe(name).triple.partition("-")[0] for name in named}
    if len(found) > 1:
        message = f"one library cannot hold code for both {' and '.join(sorted(found))}"
        raise Error(message, hint="export one for each architecture")
    return found.pop() if found else None


def _machines(images: Sequence[Image]) -> list[str]:
    machines = [code.machine for code in map(code_of, images) if code]
    return [f"It holds code for {', '.join(machines)}."] if machines else []


def _objects(names: Names, images: Sequence[Image], imports: Imports, tools: Toolchain) -> list[Path]:
    """The library's code, and its weights."""
    if tools.architecture not in _BASELINES:
        raise Error(f"cannot generate code for {tools.architecture}")
    programs = [f"comp_program_{i}" for i in range(len(images))]
    entries, public = entry_points(names, images[0].public, programs)
    with ThreadPoolExecutor() as threads, tools.file(".bin").open("wb") as file:
        weights = Weights(f"{names.prefix}_weights", file)
        texts = [tables(image, symbol, imports, weights) for image, symbol in zip(images, programs)]
        kernels = list(map(imports.kernels, images))
        parts = [threads.submit(tools.compile, text) for text in (*imports.sources(), '#include "library.h"')]
        parts += [threads.submit(_program, *each, tools) for each in zip(images, programs, texts, kernels)]
        parts.append(threads.submit(tools.compile_tables, entries))
        constants = tools.assemble(weights.assembly())
        # libgcc has the routines that LLVM calls where the CPU has no instruction.
        return [tools.join([*[part.result() for part in parts], "-lgcc"], public), constants]


def _program(image: Image, symbol: str, text: str, kernels: dict[int, str], tools: Toolchain) -> Path:
    machine = replace(describe(_BASELINES[tools.architecture]), features=())
    host, code = generate(host_module(image, kernels, machine.triple), machine), code_of(image)
    objects = [tools.file(".o", data) for data in (host, *(code.objects if code else ()))]
    return tools.join([tools.compile_tables(text), *objects], [symbol])


def _option(library: str) -> str:
    return f"-l:{library}"


def _link(names: Names, objects: Sequence[Path], libraries: Sequence[str], tools: Toolchain) -> Path:
    if names.is_static:
        return tools.archive(objects)
    for library in libraries:
        if not tools.has_library(_option(library)):
            hint = "install the system's package of it, or name its folder in LDFLAGS"
            raise Error(f"the program needs {library}, which the linker cannot find", hint=hint)
    script = [] if tools.architecture == "x86_64" else ["-T", str(tools.file(".ld", LINKER_SCRIPT.encode()))]
    return tools.link(objects, names.library.name, [*script, *map(_option, libraries)])
